/* Cuts and damages dumps everywhere, and compares what is read with what the whole dump gives. */
#include <stdio.h>
#include <sys/param.h>

#include "decoder/reader/dumps/dump_block.h"
#include "decoder/reader/dumps/lane_cursor.h"
#include "decoder/reader/dumps/trace_build.h"
#include "schema/checksum.h"
#include "tests/support/reading.h"
#include "tests/support/suite.h"

enum {
    MADE_PAYLOAD_SIZE = 24,
};

/* A lane of track events of one to three slots, in blocks of `block_slots`, so that records cross blocks. */
static struct sample make_sample(uint32_t slot_count, uint32_t block_slots)
{
    static struct ut_dump_writer writer;
    byte_array bytes = {0}, block = {0};
    const struct ut_process process = {.ring_id = 5, .pid = 5};
    const struct ut_anchor anchor = {1, 1000, 1000, 1000, 5000};
    const struct ut_lane_info lane = {
        .id = 1, .object = {.payload_size = MADE_PAYLOAD_SIZE, .encoding = UT_ENCODING_TRACK_EVENT}};
    ut_dump_writer_start(&writer, 5, append, &bytes);
    uint64_t seed = 1;
    for (int half = 0; half < 2; half++) {
        ut_dump_writer_entry(&writer, UT_ENTRY_PROCESS, 0, &process, sizeof process);
        ut_dump_writer_entry(&writer, UT_ENTRY_ANCHORS, 0, &anchor, sizeof anchor);
        ut_dump_writer_entry(&writer, UT_ENTRY_LANE, 0, &lane, sizeof lane);
        for (uint32_t slot = 0, left = 0; half == 0 && slot < slot_count; slot++) {
            const uint32_t origin = left > 0 ? UT_ORIGIN_CONTINUATION : 0;
            left = left > 0 ? left : 1 + random_below(&seed, 3 * MADE_PAYLOAD_SIZE);
            const uint64_t payload[] = {random_next(&seed), slot, random_next(&seed)};
            append(&block, &(struct ut_record_header){1000 + slot, 0, origin, left},
                   sizeof(struct ut_record_header));
            append(&block, payload, MIN(left, sizeof payload));
            left -= MIN(left, MADE_PAYLOAD_SIZE);
            if ((slot + 1) % block_slots == 0) {
                ut_dump_writer_records(&writer, 1, slot + 1 - block_slots, block_slots, block.items,
                                       block.count);
                block.count = 0;
            }
        }
    }
    ut_dump_writer_entry(&writer, UT_ENTRY_END, 0, &(struct ut_dump_end){0}, sizeof(struct ut_dump_end));
    REQUIRE(ut_dump_writer_finish(&writer) && bytes.items);
    free(block.items);
    return describe_sample(bytes, false);
}

static bool needs_bytes(const struct sample *sample, const struct found *record, size_t from, size_t to)
{
    for (size_t i = 0; i < sample->blocks.count; i++) {
        const struct block *block = &sample->blocks.items[i];
        const struct ut_block_header *header = &block->header;
        if (block->start < to && from < block->end && header->kind == UT_BLOCK_RECORDS &&
            header->lane_id == record->lane_id && header->first_sequence < record->sequence + record->slots &&
            record->sequence < header->first_sequence + header->record_count)
            return true;
    }
    return false;
}

/* Adds the records that do not lie in blocks which touch the bytes from `from` up to `to`. */
static void expect_intact(struct reading *expected, const struct sample *sample, size_t from, size_t to)
{
    const bool is_described = from >= sample->blocks.items[0].end || to < sample->bytes.count;
    for (size_t i = 0; i < sample->whole.records.count; i++) {
        const struct found *record = &sample->whole.records.items[i];
        if ((is_described || from == to) && (from == to || !needs_bytes(sample, record, from, to)))
            REQUIRE(ARRAY_PUSH(&expected->records, *record));
    }
}

/* Takes over `expected`. */
static void check(const byte_array *input, struct reading expected, const char *what, size_t where)
{
    ARRAY_SORT(&expected.records, by_identity);
    const struct reading got = read_bytes(input->items, input->count, false);
    const bool agree = got.records.count == expected.records.count && got.status != EXIT_WHOLE &&
                       (got.records.count == 0 || (got.status == EXIT_SALVAGED &&
                                                   memcmp(got.records.items, expected.records.items,
                                                          got.records.count * sizeof(struct found)) == 0));
    if (!agree)
        fprintf(stderr, "%s at %zu: status %d and %zu records, of %zu\n", what, where, got.status,
                got.records.count, expected.records.count);
    free(got.records.items);
    free(expected.records.items);
    REQUIRE(agree);
}

static void for_each_dump(void (*test)(const struct sample *))
{
    struct sample samples[] = {load_sample("dump-1.utrace"), make_sample(40, 4)};
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        test(&samples[i]);
        release_sample(&samples[i]);
    }
}

static void cut_everywhere(const struct sample *sample)
{
    for (byte_array input = sample->bytes; input.count-- > 0;) {
        struct reading expected = {0};
        expect_intact(&expected, sample, input.count, sample->bytes.count);
        check(&input, expected, "cut", input.count);
    }
}

static void a_dump_cut_at_any_offset_yields_the_blocks_before(void)
{
    for_each_dump(cut_everywhere);
}

static void change_every_byte(const struct sample *sample)
{
    uint64_t seed = 2;
    for (size_t at = 0; at < sample->bytes.count; at++) {
        const uint8_t original = sample->bytes.items[at];
        sample->bytes.items[at] ^= (uint8_t)(1 + random_below(&seed, UINT8_MAX));
        struct reading expected = {0};
        expect_intact(&expected, sample, at, at + 1);
        check(&sample->bytes, expected, "change", at);
        sample->bytes.items[at] = original;
    }
}

static void a_changed_byte_costs_at_most_its_block(void)
{
    for_each_dump(change_every_byte);
}

static void cut_before_another(const struct sample *sample)
{
    struct sample other = load_sample("pack-1.utrace");
    byte_array input = {0};
    for (size_t size = 1; size < sample->bytes.count; size++) {
        /* The next dump's first byte would make good the cut. */
        if (sample->bytes.items[size] == other.bytes.items[0])
            continue;
        input.count = 0;
        append(&input, sample->bytes.items, size);
        append(&input, other.bytes.items, other.bytes.count);
        struct reading expected = {0};
        expect_intact(&expected, sample, size, sample->bytes.count);
        expect_intact(&expected, &other, 0, 0);
        check(&input, expected, "cut", size);
    }
    free(input.items);
    release_sample(&other);
}

static void a_cut_dump_costs_the_next_nothing(void)
{
    for_each_dump(cut_before_another);
}

/* The cut block claims exactly the first block of the next dump, which holds all that is left of that one. */
static void a_cut_block_that_ends_on_a_later_header_is_noticed(void)
{
    struct sample cut = make_sample(400, 200), other = make_sample(4, 4);
    for (size_t i = 0; i < other.blocks.count; i++) {
        struct block *block = &other.blocks.items[i];
        block->header.dump_id++;
        block->header.header_checksum =
            ut_checksum(&block->header, offsetof(struct ut_block_header, header_checksum));
        memcpy(other.bytes.items + block->start, &block->header, sizeof block->header);
    }
    byte_array input = {0};
    append(&input, cut.bytes.items, cut.blocks.items[1].end - other.blocks.items[2].start);
    append(&input, other.bytes.items, other.bytes.count);
    struct reading expected = {0};
    expect_intact(&expected, &other, 0, 0);
    check(&input, expected, "cut", 0);
    free(input.items);
    release_sample(&cut);
    release_sample(&other);
}

static void replace_each_block(const struct sample *sample)
{
    static const uint8_t zeros[70000];
    static const size_t sizes[] = {0, 1, 63, 64, 449, 512, sizeof zeros};
    byte_array input = {0};
    for (size_t i = 0; i < sample->blocks.count; i++) {
        const struct block *block = &sample->blocks.items[i];
        const size_t gaps[][2] = {{block->start, block->start},
                                  {block->end, block->end},
                                  {block->start, block->end},
                                  {block->start + 70, block->end - 3}};
        for (size_t k = 0; k < COUNT_OF(gaps) * COUNT_OF(sizes); k++) {
            const size_t from = gaps[k % COUNT_OF(gaps)][0], to = gaps[k % COUNT_OF(gaps)][1];
            const size_t size = sizes[k / COUNT_OF(gaps)];
            if (from == to && size == 0)
                continue;
            input.count = 0;
            append(&input, sample->bytes.items, from);
            append(&input, zeros, size);
            append(&input, sample->bytes.items + to, sample->bytes.count - to);
            struct reading expected = {0};
            expect_intact(&expected, sample, from, to);
            check(&input, expected, "zeros", from);
        }
    }
    free(input.items);
}

static void zeros_between_or_in_place_of_blocks_cost_no_others(void)
{
    for_each_dump(replace_each_block);
}

static void small_windows_give_the_same_records(void)
{
    struct sample sample = make_sample(6000, 2000);
    struct diag diag = {0};
    struct trace *trace = trace_create(&diag);
    REQUIRE(trace);
    trace_add_dump_bytes(trace, "input", sample.bytes.items, sample.bytes.count);
    REQUIRE(trace_finish(trace));
    static struct lane_reading buffers;
    buffers.trace = trace;
    for (uint32_t limit = 0; limit < 200000; limit = 3 * limit + 1) {
        struct lane_cursor cursor;
        lane_cursor_start(&cursor, trace->lanes.items[0], limit);
        for (size_t i = 0; i < sample.whole.records.count; i++) {
            REQUIRE(lane_cursor_advance(&cursor, &buffers));
            REQUIRE(summarise(&cursor.record).digest == sample.whole.records.items[i].digest);
        }
        CU_ASSERT_FALSE(lane_cursor_advance(&cursor, &buffers));
        lane_cursor_release(&cursor);
    }
    CU_ASSERT_EQUAL(diag_status(&diag), EXIT_WHOLE);
    trace_free(trace);
    release_sample(&sample);
}

int main(void)
{
    CU_TestInfo tests[] = {
        TEST(a_dump_cut_at_any_offset_yields_the_blocks_before),
        TEST(a_changed_byte_costs_at_most_its_block),
        TEST(a_cut_dump_costs_the_next_nothing),
        TEST(a_cut_block_that_ends_on_a_later_header_is_noticed),
        TEST(zeros_between_or_in_place_of_blocks_cost_no_others),
        TEST(small_windows_give_the_same_records),
        CU_TEST_INFO_NULL,
    };
    return suite_run("dump damage", tests);
}
