#include "decoder/reader/input/schema_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct destination {
    const char *name;
    struct diag *diag;
};

static void report(void *context, struct ut_place place, const char *message)
{
    const struct destination *to = context;
    if (place.line == 0)
        diag_error(to->diag, "%s: %s", to->name, message);
    else
        diag_error(to->diag, "%s:%u:%u: %s", to->name, place.line, place.column, message);
}

struct ut_schema *schema_file_parse(const char *name, const void *text, size_t size, struct diag *diag)
{
    struct destination destination = {name, diag};
    return ut_schema_read(text, size, &(struct ut_problems){.report = report, .context = &destination});
}

struct ut_schema *schema_file_read(const char *path, struct diag *diag)
{
    /* Only the pages that the file fills are touched. One byte more shows that it is too large. */
    char *text = malloc(UT_SCHEMA_FILE_MAX + 1);
    if (!text) {
        diag_no_memory(diag);
        return NULL;
    }
    const bool is_stdin = strcmp(path, "-") == 0;
    FILE *file = is_stdin ? stdin : fopen(path, "rbe");
    const size_t size = file ? fread(text, 1, UT_SCHEMA_FILE_MAX + 1, file) : 0;
    struct ut_schema *schema = NULL;
    if (!file || ferror(file))
        diag_error(diag, "%s: cannot read: %s", path, strerror(errno));
    else
        schema = schema_file_parse(is_stdin ? "stdin" : path, text, size, diag);
    if (file && !is_stdin)
        fclose(file);
    free(text);
    return schema;
}
