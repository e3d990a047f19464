/* The declarations of a schema's spans, in a generated header. */
#include <ctype.h>

#include "schema/cgen/c_writer.h"

/* A span may use a struct of another header, but a name close to one of this file's is a slip. */
static bool check_struct(const struct ut_schema *schema, const struct ut_schema_span *span, const char *name,
                         const char *path, struct diag *diag)
{
    struct ut_guess guess = {.word = name};
    for (size_t i = 0; i < schema->struct_count; i++) {
        const char *label = schema->structs[i].layout->name;
        if (strcmp(label, name) == 0)
            return true;
        if (strcmp(label, span->declared.begin) != 0 && strcmp(label, span->declared.end) != 0)
            ut_guess_consider(&guess, label, schema->structs[i].key);
    }
    if (guess.best)
        return diag_error(diag, "%s:%u:%u: span '%s': there is no struct '%s'; did you mean '%.80s'?", path,
                          span->place.line, span->place.column, span->declared.name, name, guess.best);
    if (schema->struct_count > 0)
        diag_warning(
            diag, "%s:%u:%u: span '%s': struct '%s' is not in this file, and must be recorded by other means",
            path, span->place.line, span->place.column, span->declared.name, name);
    return true;
}

bool c_spans_check(const struct ut_schema *schema, const char *path, struct diag *diag)
{
    bool good = true;
    for (size_t i = 0; i < schema->span_count; i++) {
        const struct ut_schema_span *span = &schema->spans[i];
        good &= check_struct(schema, span, span->declared.begin, path, diag) &&
                check_struct(schema, span, span->declared.end, path, diag);
    }
    return good;
}

static void write_argument(struct output *output, const char *text)
{
    output_string(output, ", \"");
    for (const unsigned char *next = (const unsigned char *)text; *next; next++)
        output_format(output, *next < 0x80 && (isalnum(*next) || strchr("_.[] -", *next)) ? "%c" : "\\%03o",
                      *next);
    output_char(output, '"');
}

static bool begins_in(const struct ut_span_declaration *span, const struct ut_schema_object *object)
{
    for (size_t type = 0; type < UT_BUFFER_TYPES; type++)
        if (object->structs[type] && strcmp(object->structs[type]->layout->name, span->begin) == 0)
            return true;
    return false;
}

void c_spans_write(const struct c_writer *writer, const struct ut_schema_object *object)
{
    for (size_t i = 0; i < writer->schema->span_count; i++) {
        const struct ut_span_declaration *span = &writer->schema->spans[i].declared;
        if (object && !begins_in(span, object))
            continue;
        const char *const texts[] = {span->name, span->begin,   span->end,
                                     span->key,  span->address, span->size};
        output_format(writer->output, "    UTRACE_IF_PRESENT_(UtraceDeclare%sSpan",
                      *span->address ? "Range" : "");
        for (size_t j = 0; j < COUNT_OF(texts) - (*span->address ? 0 : 2); j++)
            write_argument(writer->output, texts[j]);
        output_string(writer->output, ");\n");
    }
}
