/* The table of ftrace events, and a hiprofiler trace that is cut or damaged at every byte. */
#include <nettle/sha2.h>
#include <stdio.h>

#include "decoder/export/ftrace/bodies.h"
#include "decoder/reader/htrace/events.h"
#include "tests/support/suite.h"

static void every_kind_is_found_in_every_set(void)
{
    static const size_t variants[] = {
        [FTRACE_EVENTS_BASE] = 0, [FTRACE_EVENTS_LATER] = 3, [FTRACE_EVENTS_LINUX_6_6] = 3 + 65};
    for (enum ftrace_event_set set = FTRACE_EVENTS_BASE; set <= FTRACE_EVENTS_LINUX_6_6; set++) {
        size_t found = 0, varied = 0;
        for (uint32_t number = 0; number < 2 * FTRACE_KIND_LAST; number++) {
            const struct ftrace_kind *kind = ftrace_kind_find(number, set);
            found += kind != NULL;
            varied += kind && kind->first_set != FTRACE_EVENTS_BASE;
            CU_ASSERT(!kind || (number >= FTRACE_KIND_FIRST && number <= FTRACE_KIND_LAST));
        }
        CU_ASSERT_EQUAL(found, 410);
        CU_ASSERT_EQUAL(varied, variants[set]);
    }
}

static size_t count_of(const char *text, char character)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == character;
    return count;
}

/* Guards the rows against a misspelt type, field or conversion, and against the plan's fixed sizes. */
static void check_row(const struct ftrace_kind *kind, bool plain, struct output *output)
{
    struct body_plan *plan = body_plan_create(kind, plain);
    REQUIRE(plan);
    output->next = output->buffer;
    body_write(plan, (struct wire_reader){0}, &(struct htrace){0}, output);
    output_char(output, '\0');
    free(plan);
    const char *text = output->buffer;
    if (plain) {
        CU_ASSERT(strncmp(text, kind->name, strlen(kind->name)) == 0);
        CU_ASSERT_EQUAL(count_of(text, '='), count_of(kind->fields, ' ') + 1);
        CU_ASSERT_EQUAL(count_of(text, ':'), 1);
    } else {
        CU_ASSERT_EQUAL(count_of(text, '='), count_of(kind->kernel_template, '='));
        CU_ASSERT_PTR_NULL(strpbrk(text, "{}"));
    }
}

static void every_row_compiles(void)
{
    struct diag diag = {0};
    struct output output;
    REQUIRE(output_open(&output, "text", &diag));
    for (enum ftrace_event_set set = FTRACE_EVENTS_BASE; set <= FTRACE_EVENTS_LINUX_6_6; set++) {
        for (uint32_t number = FTRACE_KIND_FIRST; number <= FTRACE_KIND_LAST; number++) {
            const struct ftrace_kind *kind = ftrace_kind_find(number, set);
            if (kind)
                check_row(kind, true, &output);
            if (kind && kind->kernel_template)
                check_row(kind, false, &output);
        }
    }
    CU_ASSERT(output_close(&output, &diag));
}

/* A record with two cpu_frequency events of pid 7 on CPU 1. Their times go in place of the question marks. */
#define EVENT "\x12\x0c\x08?\x92\x03\x02\x20\x07\x9a\x7d\x02\x10\x01"
static const char record_pattern[] = "\x31\0\0\0\x0a\x0d"
                                     "ftrace-plugin\x1a\x20\x12\x1e\x08\x01" EVENT EVENT;

enum {
    RECORDS = 4,
    RECORD_SIZE = sizeof record_pattern - 1,
    EVENT_SIZE = sizeof EVENT - 1,
    ALL_EVENTS = (1 << 2 * RECORDS) - 1,
};

struct __attribute__((packed)) sample {
    struct htrace_header header;
    uint8_t records[RECORDS][RECORD_SIZE];
};

/* Its events have the times 0, 1, 2... */
static struct sample make_sample(void)
{
    struct sample sample = {.header = {.length = sizeof sample, .version = 0x10000, .pieces = 2 * RECORDS}};
    memcpy(sample.header.magic, HTRACE_MAGIC, HTRACE_MAGIC_SIZE);
    for (int time = 0; time < 2 * RECORDS; time++) {
        if (time % 2 == 0)
            memcpy(sample.records[time / 2], record_pattern, RECORD_SIZE);
        *(uint8_t *)memchr(sample.records[time / 2], '?', RECORD_SIZE) = (uint8_t)time;
    }
    struct sha256_ctx hash;
    sha256_init(&hash);
    sha256_update(&hash, sizeof sample.records, (const uint8_t *)sample.records);
    sha256_digest(&hash, SHA256_DIGEST_SIZE, sample.header.digest);
    return sample;
}

/* Returns a bit for the time of each event that reads as it was written. */
static uint64_t read_events(struct stores *stores, const struct sample *sample, size_t size,
                            struct diag *diag)
{
    *diag = (struct diag){0};
    const uint32_t store = stores_add_spooled(stores, "sample");
    REQUIRE(store != STORE_NONE && stores_append(stores, sample, size));
    struct htrace *file = htrace_open(stores, store, diag);
    REQUIRE(file);
    uint64_t times = 0, count = 0;
    for (uint32_t cpu = 0; cpu < file->cpus.count; cpu++) {
        if (file->cpus.items[cpu].events == 0)
            continue;
        struct htrace_cursor cursor;
        for (htrace_cursor_start(&cursor, file, cpu); htrace_cursor_advance(&cursor); count++) {
            const struct htrace_event *event = &cursor.event;
            if (cpu == 1 && event->pid == 7 && event->kind == 2003 && event->time_ns < 64)
                times |= UINT64_C(1) << event->time_ns;
        }
        htrace_cursor_release(&cursor);
    }
    CU_ASSERT_EQUAL(count, file->events);
    htrace_free(file);
    return times;
}

static void a_cut_keeps_every_whole_event(void)
{
    const struct sample sample = make_sample();
    struct diag diag;
    struct stores *stores = stores_create(&diag);
    REQUIRE(stores);
    for (size_t size = HTRACE_MAGIC_SIZE; size <= sizeof sample; size++) {
        const size_t body = size > sizeof sample.header ? size - sizeof sample.header : 0;
        const size_t whole = 2 * (body / RECORD_SIZE) + (body % RECORD_SIZE >= RECORD_SIZE - EVENT_SIZE);
        CU_ASSERT_EQUAL(read_events(stores, &sample, size, &diag), (UINT64_C(1) << whole) - 1);
        CU_ASSERT_EQUAL(diag_status(&diag), size < sizeof sample ? EXIT_SALVAGED : EXIT_WHOLE);
        CU_ASSERT_EQUAL(diag.warnings, 0);
    }
    stores_free(stores);
}

static void damage_is_reported_and_stays_in_its_record(void)
{
    struct diag diag;
    struct stores *stores = stores_create(&diag);
    REQUIRE(stores);
    for (size_t bit = 0; bit < 8 * RECORDS * RECORD_SIZE; bit++) {
        struct sample sample = make_sample();
        const size_t record = bit / 8 / RECORD_SIZE;
        sample.records[record][bit / 8 % RECORD_SIZE] ^= (uint8_t)(1 << bit % 8);
        const uint64_t others = ALL_EVENTS & ~(UINT64_C(3) << 2 * record);
        CU_ASSERT_EQUAL(read_events(stores, &sample, sizeof sample, &diag) & others, others);
        CU_ASSERT(diag.errors == 0 && diag.damages + diag.warnings > 0);
    }
    stores_free(stores);
}

int main(void)
{
    return suite_run("htrace",
                     (CU_TestInfo[]){TEST(every_kind_is_found_in_every_set), TEST(every_row_compiles),
                                     TEST(a_cut_keeps_every_whole_event),
                                     TEST(damage_is_reported_and_stays_in_its_record), CU_TEST_INFO_NULL});
}
