#include "decoder/analysis/diagnose/history.h"

#include <stdlib.h>
#include <string.h>

#include "decoder/analysis/diagnose/steps.h"

enum {
    /* Steps of operations in flight are put in place. Wilder disorder is left to one sort at the end. */
    INSERTION_MAX = 256,
};

struct stream_key {
    uint64_t group_number;
    uint32_t peer;
    uint16_t side;
    uint16_t is_text;
    char group_text[UT_PAYLOAD_MAX];
};

struct reading {
    struct history *history;
    struct groups *groups;
    uint32_t rank;
    struct stream_key key; /* Of the last step. */
    size_t text_size;
    struct stream *stream;
};

static struct stream *find_stream(struct reading *reading, const struct step *step)
{
    struct stream_key *key = &reading->key;
    const bool is_text = step->group_text != NULL;
    if (reading->stream && key->group_number == step->group_number && key->peer == step->peer &&
        key->side == step->side && key->is_text == is_text && reading->text_size == step->group_text_size &&
        (!is_text || memcmp(key->group_text, step->group_text, reading->text_size) == 0))
        return reading->stream;
    key->group_number = step->group_number;
    key->peer = step->peer;
    key->side = (uint16_t)step->side;
    key->is_text = is_text;
    reading->text_size = step->group_text_size;
    if (is_text)
        memcpy(key->group_text, step->group_text, reading->text_size);
    struct stream *stream = table_put(&reading->history->streams, key,
                                      offsetof(struct stream_key, group_text) + reading->text_size);
    if (stream && !stream->key.group) {
        if (!groups_key(reading->groups, reading->rank, step, &stream->key))
            return NULL;
        stream->strand = groups_find_strand(reading->groups, &stream->key);
        stream->object = step->record->lane->info.object.name;
        stream->side = step->side;
        stream->process = step->record->lane->process;
    }
    reading->stream = stream;
    return stream;
}

struct operation *stream_seek(const struct stream *stream, uint64_t sequence)
{
    size_t low = 0, high = stream->operations.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (stream->operations.items[middle].sequence < sequence)
            low = middle + 1;
        else
            high = middle;
    }
    return low < stream->operations.count ? &stream->operations.items[low] : NULL;
}

/* `later` holds steps that were taken after those of `operation`. */
static void join(struct stream *stream, struct operation *operation, const struct operation *later)
{
    const enum phase phase = operation_first_phase(later);
    if (phase != PHASE_FINISHED && operation_has(operation, phase) &&
        operation_has(operation, PHASE_FINISHED) && phase == operation_first_phase(operation)) {
        stream->numbers_repeat = true;
        *operation = *later;
        return;
    }
    operation->last_ns = later->last_ns;
    operation->phases |= later->phases;
    if (later->signature_phase < operation->signature_phase) {
        operation->signature = later->signature;
        operation->signature_phase = later->signature_phase;
    }
}

static struct operation operation_of(const struct step *step, bool with_signature)
{
    const uint32_t signature = with_signature ? step_signature(step) : SIGNATURE_NONE;
    return (struct operation){
        .sequence = step->sequence,
        .first_ns = step->record->time_ns,
        .last_ns = step->record->time_ns,
        .signature = signature,
        .signature_phase = (uint8_t)(signature == SIGNATURE_NONE ? PHASE_NONE : step->phase),
        .phases = (uint8_t)(1 << step->phase),
    };
}

static bool add_step(void *context, const struct step *step)
{
    struct stream *stream = find_stream(context, step);
    if (!stream)
        return false;
    stream->has_several_processes |= stream->process != step->record->lane->process;
    stream->process = step->record->lane->process;

    const size_t count = stream->operations.count;
    size_t place = count;
    while (!stream->is_unsorted && place > 0 &&
           stream->operations.items[place - 1].sequence >= step->sequence) {
        struct operation *operation = &stream->operations.items[--place];
        if (operation->sequence == step->sequence) {
            const struct operation later = operation_of(step, step->phase <= operation->signature_phase);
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

static int compare_operations(const void *a, const void *b)
{
    const struct operation *first = a, *second = b;
    if (first->sequence != second->sequence)
        return COMPARE(first->sequence, second->sequence);
    return first->first_ns != second->first_ns ? COMPARE(first->first_ns, second->first_ns)
                                               : COMPARE(first->phases, second->phases);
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

bool history_read(struct history *history, struct job *job, struct groups *groups, uint32_t rank)
{
    *history = (struct history){.streams = {.value_size = sizeof(struct stream)}};
    struct reading reading = {.history = history, .groups = groups, .rank = rank};
    if (!steps_walk_rank(job, rank, add_step, &reading))
        return false;
    for (uint32_t i = 0; i < table_count(&history->streams); i++) {
        if (history_stream(history, i)->is_unsorted)
            sort_stream(history_stream(history, i));
    }
    return true;
}

void history_release(struct history *history)
{
    for (uint32_t i = 0; i < table_count(&history->streams); i++)
        free(history_stream(history, i)->operations.items);
    table_release(&history->streams);
}
