#include "tests/support/reading.h"

#include <stdio.h>
#include <sys/param.h>

#include "decoder/reader/dumps/trace_build.h"
#include "schema/checksum.h"
#include "schema/ring_format.h"
#include "tests/support/suite.h"

bool append(void *array, const void *bytes, size_t size)
{
    byte_array *to = array;
    REQUIRE(ARRAY_RESERVE(to, to->count + size + 1) && to->items);
    memcpy(to->items + to->count, bytes, size);
    to->count += size;
    return true;
}

struct found summarise(const struct record *record)
{
    const struct trace_lane *lane = record->lane;
    const struct ut_layout *layout = record->layout;
    const uint64_t facts[] = {(uint64_t)record->time_ns,
                              record->caller,
                              record->tid,
                              record->buffer_type,
                              record->length,
                              ut_hash(record->payload, record->size),
                              ut_hash(lane->info.object.name, UT_NAME_SIZE),
                              layout ? ut_hash(layout->name, strlen(layout->name)) : 0,
                              lane->process->identity.pid};
    return (struct found){lane->process->identity.ring_id, lane->info.id, record->sequence,
                          MAX(howmany(record->size, lane->info.object.payload_size), 1U),
                          ut_hash(facts, sizeof facts)};
}

int by_identity(const void *left, const void *right)
{
    const struct found *a = left, *b = right;
    if (a->ring_id != b->ring_id)
        return COMPARE(a->ring_id, b->ring_id);
    return a->lane_id != b->lane_id ? COMPARE(a->lane_id, b->lane_id) : COMPARE(a->sequence, b->sequence);
}

struct reading read_bytes(const uint8_t *bytes, size_t size, bool is_ring)
{
    struct reading reading = {0};
    struct diag diag = {0};
    struct trace *trace = trace_create(&diag);
    REQUIRE(trace);
    if (is_ring)
        trace_add_ring_bytes(trace, "input", bytes, size, UT_REASON_RING_FILE, false);
    else
        trace_add_dump_bytes(trace, "input", bytes, size);
    if (trace_finish(trace)) {
        struct merge *merge = merge_open(trace, trace->lanes.items, trace->lanes.count);
        REQUIRE(merge);
        for (const struct record *record; (record = merge_next(merge));)
            REQUIRE(ARRAY_PUSH(&reading.records, summarise(record)));
        merge_close(merge);
    }
    trace_free(trace);
    ARRAY_SORT(&reading.records, by_identity);
    reading.status = diag_status(&diag);
    return reading;
}

struct sample describe_sample(byte_array bytes, bool is_ring)
{
    struct sample sample = {.bytes = bytes, .whole = read_bytes(bytes.items, bytes.count, is_ring)};
    REQUIRE(sample.whole.status == EXIT_WHOLE && sample.whole.records.count > 0);
    for (struct block block = {0}; !is_ring && block.end < bytes.count;) {
        block.start = block.end;
        memcpy(&block.header, bytes.items + block.start, sizeof block.header);
        block.end += sizeof block.header + block.header.stored_size;
        REQUIRE(ARRAY_PUSH(&sample.blocks, block));
    }
    return sample;
}

struct sample load_sample(const char *name)
{
    char path[PATH_MAX], buffer[4096];
    snprintf(path, sizeof path, "%s/tests/formats/%s", getenv("UTRACE_SRC"), name);
    FILE *file = fopen(path, "rb");
    REQUIRE(file);
    byte_array bytes = {0};
    for (size_t size; (size = fread(buffer, 1, sizeof buffer, file)) > 0;)
        append(&bytes, buffer, size);
    fclose(file);
    REQUIRE(bytes.items);
    return describe_sample(bytes, strstr(name, UT_RING_SUFFIX) != NULL);
}

void release_sample(struct sample *sample)
{
    free(sample->bytes.items);
    free(sample->blocks.items);
    free(sample->whole.records.items);
}
