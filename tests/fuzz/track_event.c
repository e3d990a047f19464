/*
 * The track event parser, spans, device time, the Perfetto exporter and explain. The input is wrapped in a
 * dump with valid checksums. It is a run of pieces: an action byte, a length byte and that many bytes, which
 * become a catalog entry or a record.
 */
#include <stdlib.h>
#include <string.h>

#include "decoder/export/perfetto/export.h"
#include "decoder/reader/dumps/trace_build.h"
#include "runtime/snapshot/dump_writer.h"
#include "schema/span_format.h"
#include "tests/fuzz/explain_trace.h"

enum {
    STRUCT_LANE = 3,
    LANES = 3,
    /* Bits 0-1 of an action are the lane, or 0 for the catalog; bits 2-4 the buffer type or the entry's kind.
     */
    ACTION_AFTER_GAP = 1 << 5,
    ACTION_SAME_TIME = 1 << 6,
};

static ARRAY_OF(char) dump;
static struct ut_dump_writer writer;

static bool collect(void *context, const void *bytes, size_t size)
{
    (void)context;
    if (!ARRAY_RESERVE(&dump, dump.count + size))
        return false;
    memcpy(dump.items + dump.count, bytes, size);
    dump.count += size;
    return true;
}

static struct ut_lane_info lane_info(uint32_t id)
{
    struct ut_lane_info info = {.id = id, .tid = id, .slot_count = 1024, .slot_size = 288};
    info.object =
        (struct ut_object_info){.handle = 1, .name = "object", .layout_ids = {1, 2}, .payload_size = 256};
    info.object.encoding = id == STRUCT_LANE ? UT_ENCODING_STRUCT : UT_ENCODING_TRACK_EVENT;
    return info;
}

static void describe_process(void)
{
    const struct ut_process process = {.ring_id = 1, .pid = 1, .name = "fuzz"};
    const struct ut_cause cause = {.reason = UT_REASON_RING_FILE, .liveness = UT_LIVENESS_DEAD};
    const struct ut_status status = {0};
    const struct ut_anchor anchors[] = {{1, 1000, 1000, 900, 5000}, {2, 2000, 2000, 1900, 6000}};
    ut_dump_writer_entry(&writer, UT_ENTRY_PROCESS, 0, &process, sizeof process);
    ut_dump_writer_entry(&writer, UT_ENTRY_CAUSE, 0, &cause, sizeof cause);
    ut_dump_writer_entry(&writer, UT_ENTRY_STATUS, 0, &status, sizeof status);
    ut_dump_writer_entry(&writer, UT_ENTRY_ANCHORS, 0, anchors, sizeof anchors);
    for (uint32_t id = 1; id <= LANES; id++) {
        const struct ut_lane_info info = lane_info(id);
        ut_dump_writer_entry(&writer, UT_ENTRY_LANE, 0, &info, sizeof info);
    }
}

static void add_entry(enum ut_entry_kind kind, uint32_t id, const uint8_t *body, uint32_t size)
{
    static struct ut_device_clock clock;
    memcpy(&clock, body, size);
    for (size_t i = 0; kind == UT_ENTRY_DEVICE_CLOCK && i < size / sizeof *clock.pairs; i++)
        clock.pairs[i].check = ut_clock_pair_check(&clock.pairs[i]);
    ut_dump_writer_entry(&writer, kind, id, &clock, size);
}

static void wrap(const uint8_t *data, size_t size)
{
    static const enum ut_entry_kind kinds[] = {UT_ENTRY_STRING, UT_ENTRY_TRACK, UT_ENTRY_LAYOUT,
                                               UT_ENTRY_SPAN, UT_ENTRY_DEVICE_CLOCK};
    uint64_t sequences[LANES + 1] = {0};
    uint64_t counter = 1000;
    uint32_t last_id = 0;
    describe_process();
    for (size_t at = 0; at + 2 <= size && at + 2 + data[at + 1] <= size; at += 2 + (size_t)data[at + 1]) {
        const uint32_t action = data[at], length = data[at + 1], lane = action & 3, type = action >> 2 & 7;
        if (lane == 0) {
            add_entry(kinds[type % COUNT_OF(kinds)], ++last_id, data + at + 2, length);
            continue;
        }
        counter += !(action & ACTION_SAME_TIME);
        sequences[lane] += (action & ACTION_AFTER_GAP) != 0;
        struct {
            struct ut_record_header header;
            uint8_t payload[UINT8_MAX];
        } record = {.header = {counter, 0, lane | type << UT_ORIGIN_TYPE_SHIFT, length}};
        memcpy(record.payload, data + at + 2, length);
        ut_dump_writer_records(&writer, lane, sequences[lane]++, 1, &record, sizeof record.header + length);
    }
    ut_dump_writer_entry(&writer, UT_ENTRY_END, 0, &(struct ut_dump_end){0}, sizeof(struct ut_dump_end));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    dump.count = 0;
    ut_dump_writer_start(&writer, 1, collect, NULL);
    wrap(data, size);
    ut_dump_writer_finish(&writer);

    struct diag diag = {0};
    struct trace *trace = trace_create(&diag);
    trace_add_dump_bytes(trace, "input", dump.items, dump.count);
    struct output output;
    if (!trace_finish(trace) || !output_open(&output, "/dev/null", &diag))
        abort();
    perfetto_export(trace, &(struct filter){0}, &output);
    explain_trace(trace, &output);
    if (diag.errors > 0)
        abort();
    output_close(&output, &diag);
    trace_free(trace);
    return 0;
}
