#include "schema/yaml/placer.h"

static uint32_t unpadded_alignment(const struct ut_placer *placer)
{
    return placer->packed || placer->misaligned || placer->widest_alignment == 0 ? 1
                                                                                 : placer->widest_alignment;
}

/* In both processors' ABIs a bit-field starts anywhere, if it then lies within one aligned unit of its type.
 */
static uint32_t natural_start(uint32_t bit, uint32_t alignment, uint32_t bits)
{
    return bits != 0 && bit % (8 * alignment) + bits <= 8 * alignment ? bit : ut_round_up(bit, 8 * alignment);
}

uint32_t ut_placer_start(const struct ut_placer *placer, uint32_t alignment, uint32_t bits)
{
    if (placer->packed)
        return bits != 0 ? placer->next_bit : ut_round_up(placer->next_bit, 8);
    return natural_start(placer->next_bit, alignment, bits);
}

void ut_placer_add(struct ut_placer *placer, struct ut_bit_range range, uint32_t alignment, uint32_t bits)
{
    placer->next_bit = range.end;
    placer->misaligned |= natural_start(range.start, alignment, bits) != range.start;
    if (range.end > placer->end_bit)
        placer->end_bit = range.end;
    if (alignment > placer->widest_alignment)
        placer->widest_alignment = alignment;
}

uint32_t ut_placer_size(const struct ut_placer *placer)
{
    return ut_round_up(placer->end_bit, 8 * unpadded_alignment(placer)) / 8;
}

uint32_t ut_placer_alignment(const struct ut_placer *placer, uint32_t size)
{
    return size % unpadded_alignment(placer) == 0 ? unpadded_alignment(placer) : 1;
}

const struct ut_field *ut_overlapped_field(const struct ut_layout *layout, uint32_t index)
{
    const struct ut_field *field = &layout->fields[index];
    const struct ut_bit_range range = ut_field_range(field, UT_READING_PACKED);
    for (const struct ut_field *other = layout->fields; other < field; other++) {
        const struct ut_bit_range taken = ut_field_range(other, UT_READING_PACKED);
        if (taken.start < range.end && range.start < taken.end)
            return other;
    }
    return NULL;
}
