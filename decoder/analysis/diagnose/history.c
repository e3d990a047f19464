#include "decoder/analysis/diagnose/history.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "decoder/analysis/diagnose/steps.h"

enum {
    /* Steps of operations in flight are put in place. Wilder disorder is left to one sort at the end. */
    INSERTION_MAX = 256,
    RECENT_STREAMS = 64,
};

static const int64_t POLL_ALLOWANCE_NS = 100000000;

struct stream_key {
    uint64_t group_number;
    uint64_t tag;
    uint32_t peer;
    uint16_t side;
    uint16_t is_text;
};

struct thread {
    int64_t progress_ns; /* Of its newest step that is no poll. */
    uint32_t tid;
    enum ut_phase last_phase;
    bool has_entered;
};

struct reading {
    struct history *history;
    struct groups *groups;
    struct {
        struct stream_key key;
        struct stream *stream;
    } recent[RECENT_STREAMS];
    struct table threads;
    struct thread *thread; /* Of the last step. */
};

static __attribute__((noinline)) struct stream *add_stream(struct reading *reading, const struct step *step,
                                                           const struct stream_key *key)
{
    char bytes[sizeof *key + UT_PAYLOAD_MAX];
    memcpy(bytes, key, sizeof *key);
    if (key->is_text)
        memcpy(bytes + sizeof *key, step->group_text.bytes, step->group_text.size);
    struct stream *stream = table_put(&reading->history->streams, bytes, sizeof *key + step->group_text.size);
    if (stream && !stream->key.group) {
        if (!groups_key(reading->groups, step, &stream->key))
            return NULL;
        stream->strand = groups_find_strand(reading->groups, &stream->key);
        stream->object = step->record->lane->info.object.name;
        stream->side = step->side;
        stream->coverage = step->coverage;
    }
    return stream;
}

static struct stream *find_stream(struct reading *reading, const struct step *step)
{
    const struct stream_key key = {step->group_number, step->tag, step->peer, (uint16_t)step->side,
                                   step->group_text.bytes != NULL};
    const uint64_t hash =
        (key.group_number + 31 * key.tag + 2 * key.peer + key.side) * UINT64_C(0x9e3779b97f4a7c15);
    __auto_type recent = &reading->recent[hash / (UINT64_MAX / RECENT_STREAMS + 1)];
    if (!recent->stream || recent->key.group_number != key.group_number || recent->key.tag != key.tag ||
        recent->key.peer != key.peer || recent->key.side != key.side || recent->key.is_text != key.is_text ||
        (key.is_text && !text_equals(step->group_text, text_from(recent->stream->key.group->text)))) {
        recent->key = key;
        recent->stream = add_stream(reading, step, &key);
    }
    return recent->stream;
}

struct operation *stream_seek(const struct stream *stream, uint64_t sequence)
{
    const size_t low = BISECT(stream->operations.count, at, stream->operations.items[at].sequence < sequence);
    return low < stream->operations.count ? &stream->operations.items[low] : NULL;
}

static bool is_repeat(const struct operation *operation, const struct operation *later)
{
    return (operation->phases & END_PHASES) && (later->phases & operation->phases & ~END_PHASES) &&
           operation_first_stage(later) == operation_first_stage(operation);
}

/* `later` holds steps that were taken after those of `operation`. */
static inline void join(struct stream *stream, struct operation *operation, const struct operation *later)
{
    /* A rank may poll for a message before it posts the receive. */
    const bool is_anew = ((operation->phases | later->phases) & PHASE_BIT(CANCELLED)) ||
                         (operation->phases == PHASE_BIT(POLLING) && (later->phases & ISSUE_PHASES));
    if (is_anew || is_repeat(operation, later)) {
        stream->numbers_repeat |= !is_anew;
        *operation = *later;
        return;
    }
    const unsigned beginnings = PHASE_BIT(STARTED) | (POST_PHASES & ~PHASE_BIT(POSTED));
    if ((later->phases & beginnings & ~operation->phases) && !operation_has(operation, UT_PHASE_STARTED))
        operation->since_ns = later->since_ns;
    operation->last_ns = later->last_ns;
    operation->tid = later->tid;
    operation->phases |= later->phases;
    if (later->signature_stage < operation->signature_stage) {
        operation->signature = later->signature;
        operation->signature_stage = later->signature_stage;
    }
}

static inline struct operation operation_of(const struct step *step, bool with_signature)
{
    const uint32_t signature = with_signature ? step_signature(step) : SIGNATURE_NONE;
    return (struct operation){
        .sequence = step->sequence,
        .first_ns = step->record->time_ns,
        .last_ns = step->record->time_ns,
        .since_ns = step->record->time_ns,
        .signature = signature,
        .tid = step->record->tid,
        .signature_stage = (uint8_t)(signature == SIGNATURE_NONE ? STAGE_NONE : step->stage),
        .phases = (uint16_t)(1 << step->phase),
    };
}

static bool add_to_stream(struct stream *stream, const struct step *step)
{
    stream->has_several_processes |= stream->coverage != step->coverage;
    stream->coverage = step->coverage;
    stream->phases |= (uint16_t)(1 << step->phase);

    const size_t count = stream->operations.count;
    size_t place = count;
    while (!stream->is_unsorted && place > 0 &&
           stream->operations.items[place - 1].sequence >= step->sequence) {
        struct operation *operation = &stream->operations.items[--place];
        if (operation->sequence == step->sequence) {
            const struct operation later = operation_of(step, step->stage <= operation->signature_stage);
            join(stream, operation, &later);
            return true;
        }
        stream->is_unsorted = count - place > INSERTION_MAX;
    }
    const struct operation operation = operation_of(step, true);
    if (!ARRAY_PUSH(&stream->operations, operation))
        return false;
    if (!stream->is_unsorted && place < count) {
        struct operation *at = &stream->operations.items[place];
        memmove(at + 1, at, (count - place) * sizeof *at);
        *at = operation;
    }
    return true;
}

static bool add_step(void *context, const struct step *step)
{
    struct reading *reading = context;
    const uint32_t tid = step->record->tid;
    if (!reading->thread || reading->thread->tid != tid) {
        reading->thread = table_put(&reading->threads, &tid, sizeof tid);
        if (!reading->thread)
            return false;
        reading->thread->tid = tid;
    }
    if (step->phase != UT_PHASE_POLLING)
        reading->thread->progress_ns = step->record->time_ns;
    reading->thread->last_phase = step->phase;
    if (step->phase >= UT_PHASE_ENTERED) {
        reading->thread->has_entered = step->phase == UT_PHASE_ENTERED;
        return true;
    }
    struct stream *stream = find_stream(reading, step);
    return stream && add_to_stream(stream, step);
}

static int compare_operations(const void *a, const void *b)
{
    const struct operation *first = a, *second = b;
    if (first->sequence != second->sequence)
        return COMPARE(first->sequence, second->sequence);
    return first->first_ns != second->first_ns
               ? COMPARE(first->first_ns, second->first_ns)
               : COMPARE(operation_first_stage(first), operation_first_stage(second));
}

static void sort_stream(struct stream *stream)
{
    ARRAY_SORT(&stream->operations, compare_operations);
    struct operation *items = stream->operations.items;
    size_t kept = 0;
    for (size_t i = 0; i < stream->operations.count; i++) {
        if (kept > 0 && items[kept - 1].sequence == items[i].sequence)
            join(stream, &items[kept - 1], &items[i]);
        else
            items[kept++] = items[i];
    }
    stream->operations.count = kept;
}

/* Takes the marks of waits that are over off an operation that has not ended. */
static void end_waits(const struct reading *reading, const struct coverage *coverage,
                      struct operation *operation)
{
    const struct thread *thread = table_get(&reading->threads, &operation->tid, sizeof operation->tid);
    if (operation_has(operation, UT_PHASE_WAITING_ANY) && thread->last_phase == UT_PHASE_WAITING_ANY) {
        operation->since_ns = thread->progress_ns;
        return;
    }
    if (operation_has(operation, UT_PHASE_WAITING_ANY))
        operation->phases = (operation->phases & (uint16_t)~PHASE_BIT(WAITING_ANY)) | PHASE_BIT(POSTED);
    if (!operation_has(operation, UT_PHASE_POLLING) || operation_has(operation, UT_PHASE_WAITING))
        return;
    operation->since_ns = MAX(operation->since_ns, thread->progress_ns);
    if (thread->progress_ns > operation->last_ns ||
        coverage->present_ns - operation->last_ns - POLL_ALLOWANCE_NS >
            operation->last_ns - operation->since_ns)
        operation->phases &= (uint16_t)~PHASE_BIT(POLLING);
}

static void drop_withdrawn(const struct reading *reading, struct stream *stream)
{
    size_t kept = 0;
    for (size_t i = 0; i < stream->operations.count; i++) {
        struct operation operation = stream->operations.items[i];
        if (!(operation.phases & END_PHASES))
            end_waits(reading, stream->coverage, &operation);
        if (operation.phases != 0 && !operation_has(&operation, UT_PHASE_CANCELLED))
            stream->operations.items[kept++] = operation;
    }
    stream->operations.count = kept;
}

bool history_read(struct history *history, struct job *job, struct groups *groups, uint32_t rank)
{
    *history = (struct history){.streams = {.value_size = sizeof(struct stream)}};
    struct reading reading = {
        .history = history, .groups = groups, .threads = {.value_size = sizeof(struct thread)}};
    bool good = steps_walk(job, rank, OF_STEPS, add_step, &reading);
    for (uint32_t i = 0; good && i < table_count(&history->streams); i++) {
        struct stream *stream = table_value(&history->streams, i);
        if (stream->is_unsorted)
            sort_stream(stream);
        if (stream->phases & (PHASE_BIT(WAITING_ANY) | PHASE_BIT(POLLING) | PHASE_BIT(CANCELLED)))
            drop_withdrawn(&reading, stream);
        good = stream->operations.count == 0 || ARRAY_PUSH(&history->list, stream);
    }
    for (uint32_t i = 0; i < table_count(&reading.threads); i++) {
        const struct thread *thread = table_value(&reading.threads, i);
        history->has_entered |= thread->has_entered;
    }
    table_release(&reading.threads);
    return good;
}

void history_release(struct history *history)
{
    for (uint32_t i = 0; i < table_count(&history->streams); i++)
        free(((struct stream *)table_value(&history->streams, i))->operations.items);
    table_release(&history->streams);
    free(history->list.items);
}
