#include "decoder/export/common/column_names.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "decoder/reader/query/record_type.h"

const char *column_names_add(struct column_names *names, const char *name)
{
    const size_t size = strlen(name) + strlen(names->prefix) + sizeof "#4294967295";
    char *draft = malloc(size);
    if (!draft)
        return NULL;
    snprintf(draft, size, ",%s,", name);
    const char *prefix = !strchr(name, ',') && strcasestr(names->taken, draft) ? names->prefix : "";
    const int length = snprintf(draft, size, "%s%s", prefix, name);
    for (char *at = draft; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    uint32_t number = unique_name_add(&names->folded, draft);
    if (number != TABLE_NONE) {
        snprintf(draft, size, "%s%s%s", prefix, name,
                 (const char *)table_key(&names->folded, number, NULL) + length);
        number = table_add(&names->given, draft, strlen(draft));
    }
    free(draft);
    return number == TABLE_NONE ? NULL : table_key(&names->given, number, NULL);
}

void column_names_release(struct column_names *names)
{
    table_release(&names->folded);
    table_release(&names->given);
}
