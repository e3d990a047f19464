/* Cuts and garbles a ring file, and compares what is read with what the whole file gives. */
#include "runtime/snapshot/ring_view.h"
#include "tests/support/reading.h"
#include "tests/support/suite.h"

/* Returns how many records it gave. */
static size_t check_ring(const struct sample *sample, const uint8_t *bytes, size_t size, size_t unnoticed_max)
{
    const struct reading got = read_bytes(bytes, size, true);
    for (size_t i = 0; i < got.records.count; i++) {
        const struct found *original = bsearch(&got.records.items[i], sample->whole.records.items,
                                               sample->whole.records.count, sizeof *original, by_identity);
        REQUIRE(original && original->digest == got.records.items[i].digest);
    }
    REQUIRE(got.status != EXIT_WHOLE || got.records.count + unnoticed_max >= sample->whole.records.count);
    free(got.records.items);
    return got.records.count;
}

static void a_cut_ring_file_yields_the_slots_before(void)
{
    struct sample sample = load_sample("ring-1.ring");
    size_t before = 0;
    for (size_t size = 1; size <= sample.bytes.count; size += size < 64 ? 1 : 32) {
        uint8_t *exact = malloc(size);
        REQUIRE(exact);
        const size_t count = check_ring(&sample, memcpy(exact, sample.bytes.items, size), size, 0);
        /* A slot is longer than the step. */
        REQUIRE(count >= before && count <= before + 1);
        before = count;
        free(exact);
    }
    CU_ASSERT_EQUAL(before, sample.whole.records.count);
    release_sample(&sample);
}

static void garble_word(const struct sample *sample, size_t offset, size_t size, size_t loss_max,
                        uint64_t *seed)
{
    uint8_t *word = sample->bytes.items + offset;
    uint64_t original;
    memcpy(&original, word, size);
    for (int round = 0; round < 8; round++) {
        const uint64_t garbage = round == 0 ? 0 : random_next(seed) & ~(uint64_t)UT_EXTENT_VOLATILE;
        memcpy(word, &garbage, size);
        /* A state of 0 is what a slot has whose writer was killed before it could mark it. */
        const size_t count =
            check_ring(sample, sample->bytes.items, sample->bytes.count, round == 0 ? loss_max : 0);
        REQUIRE(count + loss_max >= sample->whole.records.count);
    }
    memcpy(word, &original, size);
}

static void a_garbled_word_of_a_ring_file_costs_at_most_its_slot(void)
{
    struct sample sample = load_sample("ring-1.ring");
    struct ut_ring_view view;
    REQUIRE(!ut_ring_view_init(&view, sample.bytes.items, sample.bytes.count, false));
    uint64_t seed = 3;
    for (struct ut_extent extent = {0}; ut_ring_view_next_extent(&view, &extent);) {
        struct ut_lane_info info;
        if (ut_ring_view_lane(&view, &extent, &info) != UT_LANE_READ)
            continue;
        const size_t start = (size_t)(extent.bytes - view.base);
        garble_word(&sample, view.geometry.extents_offset + extent.unit * sizeof(uint32_t), 4, 0, &seed);
        garble_word(&sample, start + offsetof(struct ut_lane, claimed), 8, 0, &seed);
        for (size_t slot = 0; slot < info.slot_count; slot++)
            garble_word(&sample, start + sizeof(struct ut_lane) + slot * info.slot_size, 8, 1, &seed);
    }
    release_sample(&sample);
}

/* What links a lane's pieces, and what says which records they hold. */
static void garbled_links_of_a_grown_lane_show_no_wrong_record(void)
{
    struct sample sample = load_sample("ring-2.ring");
    struct ut_ring_view view;
    REQUIRE(!ut_ring_view_init(&view, sample.bytes.items, sample.bytes.count, false));
    uint64_t seed = 4;
    for (struct ut_extent extent = {0}; ut_ring_view_next_extent(&view, &extent);) {
        const bool is_lane = ut_extent_is_lane(extent.word);
        if (ut_extent_state(extent.word) == UT_EXTENT_CATALOG ||
            (is_lane && ((const struct ut_lane *)extent.bytes)->claimed < 100))
            continue;
        const size_t start =
            (size_t)(extent.bytes - view.base) + (is_lane ? offsetof(struct ut_lane, shape) : 0);
        const size_t words = is_lane ? 5 : ut_extent_state(extent.word) == UT_EXTENT_KEPT ? 1 : 7;
        for (uint8_t *word = sample.bytes.items + start; word < sample.bytes.items + start + 4 * words;
             word += 4) {
            uint32_t original;
            memcpy(&original, word, sizeof original);
            const uint32_t garbage[] = {0, original + 1, extent.unit, UINT32_MAX,
                                        (uint32_t)random_next(&seed)};
            for (size_t i = 0; i < COUNT_OF(garbage); i++) {
                memcpy(word, &garbage[i], sizeof original);
                REQUIRE(check_ring(&sample, sample.bytes.items, sample.bytes.count, 150) + 150 >=
                        sample.whole.records.count);
            }
            memcpy(word, &original, sizeof original);
        }
    }
    for (size_t size = 1000; size < sample.bytes.count; size += 1000) {
        uint8_t *exact = malloc(size);
        REQUIRE(exact);
        check_ring(&sample, memcpy(exact, sample.bytes.items, size), size, 0);
        free(exact);
    }
    release_sample(&sample);
}

int main(void)
{
    CU_TestInfo tests[] = {
        TEST(a_cut_ring_file_yields_the_slots_before),
        TEST(a_garbled_word_of_a_ring_file_costs_at_most_its_slot),
        TEST(garbled_links_of_a_grown_lane_show_no_wrong_record),
        CU_TEST_INFO_NULL,
    };
    return suite_run("ring damage", tests);
}
