#include "schema/yaml/placer.h"

static uint32_t unpadded_alignment(const struct ut_placer *placer)
{
    return placer->packed || placer->misaligned || placer->widest_alignment == 0 ? 1
                                                                                 : placer->widest_alignment;
}

uint32_t ut_placer_offset(const struct ut_placer *placer, uint32_t alignment)
{
    return placer->packed ? placer->next : ut_round_up(placer->next, alignment);
}

void ut_placer_add(struct ut_placer *placer, uint32_t offset, uint32_t size, uint32_t alignment)
{
    placer->next = offset + size;
    placer->misaligned |= offset % alignment != 0;
    if (placer->next > placer->end)
        placer->end = placer->next;
    if (alignment > placer->widest_alignment)
        placer->widest_alignment = alignment;
}

uint32_t ut_placer_size(const struct ut_placer *placer)
{
    return ut_round_up(placer->end, unpadded_alignment(placer));
}

uint32_t ut_placer_alignment(const struct ut_placer *placer, uint32_t size)
{
    return size % unpadded_alignment(placer) == 0 ? unpadded_alignment(placer) : 1;
}

const struct ut_field *ut_overlapped_field(const struct ut_layout *layout, uint32_t index)
{
    const struct ut_field *field = &layout->fields[index];
    const uint32_t start = field->offset[UT_READING_PACKED];
    const uint32_t end = start + field->element_size * field->count;
    for (const struct ut_field *other = layout->fields; other < field; other++) {
        const uint32_t other_start = other->offset[UT_READING_PACKED];
        if (other_start < end && start < other_start + other->element_size * other->count)
            return other;
    }
    return NULL;
}
