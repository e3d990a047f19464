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
        implied &= field->declared_offset ==
                   (arrangement == UT_ARRANGEMENT_AUTO ? UT_NO_OFFSET : ut_placer_offset(placer, alignment));
        ut_placer_add(placer, field->offset[UT_READING_PACKED], field->element_size * field->count,
                      alignment);
    }
    return implied;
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
