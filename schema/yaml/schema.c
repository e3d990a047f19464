#include "schema/yaml/schema.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "schema/checksum.h"
#include "schema/layout_codec.h"
#include "schema/yaml/document.h"

bool ut_schema_place(const struct ut_schema_struct *placed, enum ut_arrangement arrangement,
                     struct ut_placer *placer)
{
    *placer = (struct ut_placer){.packed = arrangement == UT_ARRANGEMENT_PACKED};
    bool implied = true;
    for (uint32_t i = 0; i < placed->layout->field_count; i++) {
        const struct ut_field *field = &placed->layout->fields[i];
        const uint32_t alignment = ut_schema_field_alignment(placed, i);
        const struct ut_bit_range range = ut_field_range(field, UT_READING_PACKED);
        if (field->declared_offset == UT_NO_OFFSET || arrangement == UT_ARRANGEMENT_AUTO)
            implied &= field->declared_offset == UT_NO_OFFSET && arrangement == UT_ARRANGEMENT_AUTO;
        else
            implied &= range.start == ut_placer_start(placer, alignment, field->bits);
        ut_placer_add(placer, range, alignment, field->bits);
    }
    return implied;
}

/* Null if `text` starts with none. */
static const char *after_identifier(const char *text)
{
    const size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
    return length > 0 && (text[0] < '0' || text[0] > '9') ? text + length : NULL;
}

bool ut_schema_is_identifier(const char *text)
{
    const char *end = after_identifier(text);
    return end && *end == '\0';
}

bool ut_schema_is_c_type(const char *text)
{
    if (strncmp(text, "struct ", 7) == 0 || strncmp(text, "union ", 6) == 0 ||
        strncmp(text, "class ", 6) == 0) {
        text = strchr(text, ' ');
        text += strspn(text, " ");
    }
    while ((text = after_identifier(text)) && strncmp(text, "::", 2) == 0)
        text += 2;
    return text && *text == '\0';
}

const char *ut_schema_spell(const struct ut_schema_constant *constant, ut_number_text text)
{
    if (constant->is_negative)
        snprintf(text, sizeof(ut_number_text), "%" PRId64, (int64_t)constant->value);
    else
        snprintf(text, sizeof(ut_number_text), constant->is_bits ? "0x%" PRIx64 : "%" PRIu64,
                 constant->value);
    return text;
}

uint8_t *ut_schema_encode(const struct ut_layout *layout, size_t *size)
{
    *size = ut_layout_encode(layout, NULL, 0);
    uint8_t *bytes = malloc(*size);
    if (bytes)
        ut_layout_encode(layout, bytes, *size);
    return bytes;
}

bool ut_schema_fingerprint(const struct ut_layout *layout, uint32_t *fingerprint)
{
    size_t size;
    uint8_t *bytes = ut_schema_encode(layout, &size);
    if (!bytes)
        return false;
    *fingerprint = ut_checksum(bytes, size);
    free(bytes);
    return true;
}

void ut_schema_claim(char claim[UT_SCHEMA_CLAIM_SIZE], const char *name, const uint32_t *fingerprint)
{
    if (fingerprint)
        snprintf(claim, UT_SCHEMA_CLAIM_SIZE, "%x:%s", *fingerprint, name);
    else
        snprintf(claim, UT_SCHEMA_CLAIM_SIZE, ":%s", name);
}

void ut_schema_free(struct ut_schema *schema)
{
    if (!schema)
        return;
    for (size_t i = 0; i < schema->struct_count; i++)
        ut_layout_free((struct ut_layout *)schema->structs[i].layout);
    ut_document_free(schema->document);
    free(schema);
}
