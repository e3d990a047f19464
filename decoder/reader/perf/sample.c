#include "decoder/reader/perf/sample.h"

#include "decoder/reader/perf/events.h"

enum {
    WORD = sizeof(uint64_t)
};

static size_t count_bits(uint64_t bits)
{
    return (size_t)__builtin_popcountll(bits);
}

static struct cursor take_counters(struct cursor *body, uint64_t format)
{
    const size_t times = count_bits(format & (READ_TIME_ENABLED | READ_TIME_RUNNING));
    const size_t words = 1 + count_bits(format & (READ_ID | READ_LOST));
    if (!(format & READ_GROUP))
        return cursor_take(body, words + times, WORD);
    const uint64_t count = cursor_u64(body);
    cursor_take(body, times, WORD);
    return cursor_take(body, count, words * WORD);
}

bool perf_sample_next_counter(struct perf_sample *sample, uint64_t *id, uint64_t *value)
{
    const uint64_t format = sample->event->read_format;
    if (sample->counters.left == 0 || !(format & READ_ID))
        return false;
    *value = cursor_u64(&sample->counters);
    if (!(format & READ_GROUP))
        cursor_take(&sample->counters, count_bits(format & (READ_TIME_ENABLED | READ_TIME_RUNNING)), WORD);
    *id = cursor_u64(&sample->counters);
    cursor_take(&sample->counters, count_bits(format & READ_LOST), WORD);
    return true;
}

static struct cursor take_branches(struct cursor *body, uint64_t type)
{
    const uint64_t count = cursor_u64(body);
    if (type & BRANCH_HW_INDEX)
        cursor_u64(body);
    const struct cursor branches = cursor_take(body, count, PERF_BRANCH_SIZE);
    if (type & BRANCH_COUNTERS)
        cursor_take(body, count, WORD);
    return branches;
}

static struct cursor take_stack(struct cursor *body)
{
    struct cursor stack = cursor_take(body, cursor_u64(body), 1);
    const uint64_t filled = stack.left > 0 ? cursor_u64(body) : 0;
    return cursor_take(&stack, filled < stack.left ? filled : stack.left, 1);
}

const char *perf_sample_parse(const struct perf_recording *recording, const struct perf_record *record,
                              struct perf_sample *sample)
{
    struct cursor body = record->body;
    const struct perf_event *event = perf_event_of_sample(recording, body);
    if (!event)
        return "its id is that of no event";
    const uint64_t fields = event->sample_type;
    const struct cursor none = cursor_take(&body, 0, 1);
    sample->event = event;
    sample->mode = record->misc & MISC_MODE_MASK;
    if (fields & SAMPLE_IDENTIFIER)
        cursor_u64(&body);
    sample->ip = fields & SAMPLE_IP ? cursor_u64(&body) : 0;
    sample->pid = fields & SAMPLE_TID ? cursor_u32(&body) : PERF_NO_TASK;
    sample->tid = fields & SAMPLE_TID ? cursor_u32(&body) : PERF_NO_TASK;
    sample->time = fields & SAMPLE_TIME ? cursor_u64(&body) : 0;
    for (uint64_t unused = fields & (SAMPLE_ADDR | SAMPLE_ID | SAMPLE_STREAM_ID | SAMPLE_CPU); unused;
         unused &= unused - 1)
        cursor_u64(&body);
    sample->period = fields & SAMPLE_PERIOD ? cursor_u64(&body) : event->period;
    sample->counters = fields & SAMPLE_READ ? take_counters(&body, event->read_format) : none;
    sample->callchain = fields & SAMPLE_CALLCHAIN ? cursor_take(&body, cursor_u64(&body), WORD) : none;
    if (fields & SAMPLE_RAW)
        cursor_counted(&body);
    sample->branches = fields & SAMPLE_BRANCH_STACK ? take_branches(&body, event->branch_type) : none;
    sample->register_abi = fields & SAMPLE_REGS_USER ? cursor_u64(&body) : 0;
    sample->registers =
        sample->register_abi ? cursor_take(&body, count_bits(event->user_registers), WORD) : none;
    sample->server_pids = recording->is_hiperf && fields & SAMPLE_HIPERF_SERVER_PIDS
                              ? cursor_take(&body, cursor_u64(&body), WORD)
                              : none;
    sample->stack = fields & SAMPLE_STACK_USER ? take_stack(&body) : none;
    /* Linux's later fields follow here, and none of them is needed. */
    const bool has_stack_id = recording->is_hiperf && sample->callchain.left == 0 && body.left == WORD;
    sample->stack_id = has_stack_id ? cursor_u64(&body) : 0;
    return body.overrun ? "it is shorter than its fields" : NULL;
}
