#include "decoder/reader/query/name_list.h"

#include <string.h>

static bool holds(const struct name_list *list, const char *name, size_t size)
{
    for (const char *item = list->text; item; item = strstr(item, ", ") ? strstr(item, ", ") + 2 : NULL) {
        if (strncmp(item, name, size) == 0 && (item[size] == ',' || item[size] == '\0'))
            return true;
    }
    return false;
}

void name_list_add(struct name_list *list, const char *name)
{
    const size_t size = strlen(name);
    if (list->is_full || size == 0 || holds(list, name, size))
        return;
    list->is_full = list->size + size + sizeof ", , ..." > sizeof list->text;
    char *end = stpcpy(list->text + list->size, list->size > 0 ? ", " : "");
    list->size = (size_t)(stpcpy(end, list->is_full ? "..." : name) - list->text);
}

bool refuse_unknown_field(const char *option, const char *name, const struct ut_layout *const *layouts,
                          size_t layout_count, struct diag *diag)
{
    struct name_list names = {0};
    for (size_t i = 0; i < layout_count; i++) {
        for (uint32_t j = 0; j < layouts[i]->field_count; j++)
            name_list_add(&names, layouts[i]->fields[j].name);
    }
    return diag_error(diag, "%s: no struct has a field '%s'%s%s", option, name,
                      names.size > 0 ? "; the fields are " : "", names.text);
}
