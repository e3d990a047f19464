#include "tests/support/small_job.h"

#include <stdio.h>

#include "decoder/reader/dumps/trace_build.h"

struct fake_rank ranks[RANKS];
int64_t now_ns[RANKS];
int64_t dumped_ns[RANKS];
enum fake_state states[RANKS];
int64_t killed_ns;
unsigned lane;
struct diagnosis_options options;
char *text;
bool hangs;

static uint32_t process_count;

void begin(uint32_t count)
{
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        fake_release(&ranks[rank]);
        ranks[rank] = (struct fake_rank){
            .rank = rank, .world_size = count, .host = rank, .pid = 100 + 10 * rank, .slot_count = 64};
        now_ns[rank] = dumped_ns[rank] = 0;
        states[rank] = FAKE_ALIVE;
    }
    lane = 1;
    killed_ns = 0;
    process_count = count;
    options = (struct diagnosis_options){0};
}

void take(uint32_t rank, struct fake_step step)
{
    fake_record(&ranks[rank], lane, (struct fake_record){now_ns[rank] += 100 * FAKE_MS, false, step});
}

void step(uint32_t rank, uint64_t group, uint64_t sequence, enum ut_phase phase)
{
    take(rank, (struct fake_step){group, sequence, phase, 0, FAKE_COLLECTIVE, 0, 0, 0});
}

void issue(uint32_t rank, uint64_t group, uint64_t sequence, uint32_t root)
{
    take(rank, (struct fake_step){group, sequence, UT_PHASE_ISSUED, root, FAKE_COLLECTIVE, 0, 0, 0});
}

void run(uint32_t rank, uint64_t group, uint64_t first, uint64_t end)
{
    for (uint64_t sequence = first; sequence < end; sequence++) {
        step(rank, group, sequence, UT_PHASE_ISSUED);
        step(rank, group, sequence, UT_PHASE_FINISHED);
    }
}

void message(uint32_t rank, enum side side, int32_t peer, uint64_t sequence, enum ut_phase phase)
{
    take(rank, (struct fake_step){0, sequence, phase, 0, peer, side == SIDE_RECEIVER, 0, 0});
}

static void read_text(struct diagnosis *diagnosis, struct diag *diag)
{
    struct output output;
    REQUIRE(output_open(&output, "text", diag));
    diagnosis_print_text(diagnosis, &output);
    diagnosis_print_json(diagnosis, &output);
    diagnosis_print_pending(diagnosis, false, &output);
    diagnosis_print_stragglers(diagnosis, false, &output);
    diagnosis_print_stragglers(diagnosis, true, &output);
    hangs = diagnosis_is_hung(diagnosis, 60 * FAKE_SECOND);
    REQUIRE(output_close(&output, diag) && diag->errors == 0);
    FILE *file = fopen("text", "r");
    size_t capacity = 0;
    free(text);
    text = NULL;
    REQUIRE(file && getdelim(&text, &capacity, '\0', file) > 0 && fclose(file) == 0);
}

void expect(const char *expected)
{
    struct diag diag = {0};
    struct trace *trace = trace_create(&diag);
    REQUIRE(trace);
    for (uint32_t rank = 0; rank < process_count; rank++) {
        const int64_t time_ns = dumped_ns[rank] ? dumped_ns[rank] : 100000 * FAKE_SECOND;
        const struct fake_bytes *bytes = time_ns > 0 ? fake_dump(&ranks[rank], time_ns, states[rank]) : NULL;
        if (bytes)
            trace_add_dump_bytes(trace, "dump", bytes->items, bytes->count);
        if (killed_ns && (bytes = fake_dump(&ranks[rank], killed_ns, FAKE_DEAD)))
            trace_add_dump_bytes(trace, "dump", bytes->items, bytes->count);
    }
    struct diagnosis *diagnosis = trace_finish(trace) ? diagnosis_make(trace, &options) : NULL;
    REQUIRE(diagnosis);
    char found[2048] = "", *end = found;
    struct rank_set suspects = {0};
    for (size_t i = 0; i < diagnosis->findings.count; i++) {
        REQUIRE(finding_suspects(diagnosis, &diagnosis->findings.items[i], &suspects));
        end += sprintf(end, "%s%s", i ? "; " : "", verdict_name(diagnosis->findings.items[i].verdict));
        if (suspects.count > 0)
            end += sprintf(end, ": %s", RANK_TEXT(&suspects));
    }
    read_text(diagnosis, &diag);
    if (strcmp(found, expected) != 0)
        printf("\nexpected '%s', found '%s':\n%s", expected, found, text);
    CU_ASSERT_STRING_EQUAL(found, expected);
    free(suspects.items);
    diagnosis_free(diagnosis);
    trace_free(trace);
}
