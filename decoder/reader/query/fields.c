#include "decoder/reader/query/fields.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "decoder/support/escape.h"

bool field_labels(const struct ut_layout *layout, struct table *labels)
{
    for (uint32_t i = 0; i < layout->field_count; i++) {
        if (field_label_add(labels, layout->fields[i].name) == TABLE_NONE)
            return false;
    }
    return true;
}

struct field_ref field_ref_of(const struct ut_field *field, const struct field_ref *outer)
{
    struct field_ref ref = {.field = field, .count = field->count, .is_array = field->is_array};
    for (enum ut_reading reading = 0; reading < UT_READINGS; reading++)
        ref.offset[reading] = field->offset[reading] + (outer ? outer->offset[reading] : 0);
    return ref;
}

/* Narrows the ref to the element that `[N]` names, and returns what follows, or null. */
static const char *subscript(struct field_ref *ref, const char *text)
{
    if (!ref->is_array || !isdigit((unsigned char)text[1]))
        return NULL;
    char *end;
    const unsigned long index = strtoul(text + 1, &end, 10);
    if (*end != ']' || index >= ref->count)
        return NULL;
    for (enum ut_reading reading = 0; reading < UT_READINGS; reading++)
        ref->offset[reading] += (uint32_t)index * ref->field->element_size;
    ref->count = 1;
    ref->is_array = false;
    return end + 1;
}

/* A name may itself hold dots and brackets, so the longest label that starts the path wins. */
static const struct ut_field *first_field(const struct ut_layout *layout, const char **path)
{
    struct table labels = {0};
    uint32_t number = TABLE_NONE;
    size_t length = field_labels(layout, &labels) ? strlen(*path) : 0;
    for (; length > 0; length--) {
        if (strchr(".[", (*path)[length]) && (number = table_find(&labels, *path, length)) != TABLE_NONE)
            break;
    }
    table_release(&labels);
    *path += length;
    return number == TABLE_NONE ? NULL : &layout->fields[number];
}

bool field_find(const struct ut_layout *layout, const char *path, struct field_ref *ref)
{
    for (const struct field_ref *outer = NULL;; outer = ref, path++) {
        const struct ut_field *field = first_field(layout, &path);
        if (!field)
            return false;
        *ref = field_ref_of(field, outer);
        if (*path == '[' && !(path = subscript(ref, path)))
            return false;
        if (*path != '.' || !field->nested || ref->is_array)
            return *path == '\0';
        layout = field->nested;
    }
}

const uint8_t *field_bytes(const struct field_ref *ref, const struct record *record, uint32_t *count)
{
    bool guessed;
    const uint32_t offset = ref->offset[ut_layout_reading(record_layout(record), record->length, &guessed)];
    const uint32_t size = ref->field->element_size;
    const uint32_t held = offset < record->size ? record->size - offset : 0;
    *count = held >= size * ref->count ? ref->count : held / size;
    return *count > 0 ? record->payload + offset : NULL;
}

bool record_is_text(const struct record *record, uint32_t *length)
{
    *length = record->size;
    while (*length > 0 && record->payload[*length - 1] == '\0')
        --*length;
    /* A cut may have split the last character. */
    const uint32_t spare = record->length > record->size ? 3 : 0;
    for (uint32_t whole = *length; whole > 0 && *length - whole <= spare; whole--) {
        if (is_plain_text(record->payload, whole))
            return true;
        if (record->payload[whole - 1] < 0x80)
            break;
    }
    return false;
}
