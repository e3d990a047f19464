#include "decoder/reader/dumps/dump_entries.h"

#include <inttypes.h>

#include "decoder/reader/dumps/kept_records.h"

/* A later release may have made the structure longer. */
static bool take_struct(void *to, size_t size, const uint8_t *body, uint32_t body_size)
{
    if (body_size < size)
        return false;
    memcpy(to, body, size);
    return true;
}

static bool take_lane(struct trace *trace, struct dump_draft *draft, const uint8_t *body, uint32_t size,
                      bool with_counts)
{
    struct ut_lane_info info;
    if (!take_struct(&info, sizeof info, body, size) || info.object.payload_size > UT_PAYLOAD_MAX)
        return false;
    struct draft_lane *lane = table_put(&draft->lanes, &info.id, sizeof info.id);
    if (!lane)
        return trace_no_memory(trace);
    if (lane->counted && with_counts) {
        draft->dump.damaged = true;
        diag_damage(trace->diag, "%s: two lanes have the id %" PRIu64 ", so their records hide each other",
                    draft->dump.path, info.id);
    }
    ut_lane_terminate_strings(&info);
    lane->info = info;
    lane->described = true;
    if (with_counts)
        lane->counted =
            take_struct(&lane->counts, sizeof lane->counts, body + sizeof info, size - (uint32_t)sizeof info);
    return !with_counts || lane->counted;
}

static bool take_anchors(struct trace *trace, struct dump_draft *draft, const uint8_t *body, uint32_t size)
{
    for (uint32_t at = 0; at + sizeof(struct ut_anchor) <= size; at += sizeof(struct ut_anchor)) {
        struct ut_anchor anchor;
        memcpy(&anchor, body + at, sizeof anchor);
        if (!clock_map_add(&draft->clock, &anchor))
            return trace_no_memory(trace);
    }
    return true;
}

static bool take_catalog_entry(struct trace *trace, struct dump_draft *draft,
                               const struct ut_entry_header *header, const uint8_t *body)
{
    struct table *bodies = &trace->index->bodies;
    const uint32_t number = table_add(bodies, body, header->size);
    if (number == TABLE_NONE)
        return trace_no_memory(trace);
    const struct trace_entry entry = {header->id, header->kind, header->size, number,
                                      table_key(bodies, number, NULL)};
    return catalog_add(&draft->entries, &entry) || trace_no_memory(trace);
}

/* False if it is malformed. */
static bool take_entry(struct trace *trace, struct dump_draft *draft, const struct ut_entry_header *header,
                       const uint8_t *body)
{
    switch (header->kind) {
    case UT_ENTRY_PROCESS:
        if (!take_struct(&draft->process, sizeof draft->process, body, header->size))
            return false;
        ut_process_terminate_strings(&draft->process);
        return draft->has_process = true;
    case UT_ENTRY_CAUSE:
        return take_struct(&draft->dump.cause, sizeof draft->dump.cause, body, header->size);
    case UT_ENTRY_STATUS:
        return take_struct(&draft->dump.status, sizeof draft->dump.status, body, header->size);
    case UT_ENTRY_ANCHORS: /* Other ids are devices' clocks. */
        return header->id != 0 || take_anchors(trace, draft, body, header->size);
    case UT_ENTRY_LANE:
    case UT_ENTRY_LANE_END:
        return take_lane(trace, draft, body, header->size, header->kind == UT_ENTRY_LANE_END);
    case UT_ENTRY_END:
        draft->has_end = take_struct(&draft->dump.end, sizeof draft->dump.end, body, header->size);
        return draft->has_end;
    case UT_ENTRY_KEPT:
        return kept_take_entry(trace, draft, body, header->size);
    case UT_ENTRY_CALL_SITE:
    case UT_ENTRY_THREAD:
    case UT_ENTRY_STACK:
    case UT_ENTRY_FRAMES:
    case UT_ENTRY_KIND:
    case UT_ENTRY_SPAN:
    case UT_ENTRY_DEVICE_CLOCK:
    case UT_ENTRY_MEMBERSHIP:
    case UT_ENTRY_LAYOUT ... UT_ENTRY_TRACK:
        return take_catalog_entry(trace, draft, header, body);
    default:
        trace_warn_of_unknown_kind(trace, draft->dump.path, "an entry", header->kind);
        return true;
    }
}

bool dump_take_entries(struct trace *trace, struct dump_draft *draft, const uint8_t *bytes, uint32_t size)
{
    bool well_formed = true;
    for (uint32_t at = 0; at < size && !trace->index->failed;) {
        struct ut_entry_header header;
        if (!take_struct(&header, sizeof header, bytes + at, size - at) ||
            ut_entry_span(header.size) > size - at)
            return false;
        well_formed &= take_entry(trace, draft, &header, bytes + at + sizeof header);
        at += (uint32_t)ut_entry_span(header.size);
    }
    return well_formed || trace->index->failed;
}
