/* A perf recording as a source of samples: which event each counts for, and what it weighs. */
#include <inttypes.h>
#include <stdlib.h>

#include "decoder/analysis/profile/perf_frames.h"
#include "decoder/analysis/profile/source.h"
#include "decoder/reader/perf/events.h"
#include "decoder/reader/perf/features.h"

#define NO_EVENT UINT32_MAX
#define EVERY_EVENT (UINT32_MAX - 1)

/* In off-CPU mode a sample waits for its thread's next one, which gives it its weight. */
struct held_sample {
    struct sample sample;
    ARRAY_OF(uint32_t) frames;
    ARRAY_OF(uint64_t) entries;
};

struct perf_source {
    struct source source;
    const struct perf_recording *recording;
    const struct report_options *options;
    struct profile *profile;
    struct perf_frames *frames;
    uint32_t *event_numbers; /* The source's, by the recording's; or NO_EVENT or EVERY_EVENT. */
    bool has_been_read;

    const struct sample_sink *sink;
    struct table held;     /* struct held_sample, by tid. */
    struct table counters; /* The last value read, by id. */
};

static void deliver(struct perf_source *source, struct sample *sample)
{
    const bool is_for_all = sample->event == EVERY_EVENT;
    const size_t end = is_for_all ? source->source.events.count : sample->event + 1;
    for (uint32_t event = is_for_all ? 0 : sample->event; event < end && !source->profile->failed; event++) {
        sample->event = event;
        source->source.events.items[event].samples++;
        source->sink->take_sample(source->sink->context, sample);
    }
}

static void hold(struct perf_source *source, const struct sample *sample)
{
    struct held_sample *held = table_put(&source->held, &sample->tid, sizeof sample->tid);
    if (held && held->sample.depth > 0) {
        held->sample.weight = sample->time > held->sample.time ? sample->time - held->sample.time : 1;
        deliver(source, &held->sample);
    }
    if (!held || !ARRAY_RESERVE(&held->frames, sample->depth) ||
        !ARRAY_RESERVE(&held->entries, sample->depth)) {
        source->profile->failed = true;
        return;
    }
    held->sample = *sample;
    held->sample.weight = 1;
    held->sample.frames = memcpy(held->frames.items, sample->frames, sample->depth * sizeof *sample->frames);
    held->sample.entries =
        memcpy(held->entries.items, sample->entries, sample->depth * sizeof *sample->entries);
}

static void release_held(struct perf_source *source)
{
    for (uint32_t i = 0; i < table_count(&source->held); i++) {
        struct held_sample *held = table_value(&source->held, i);
        deliver(source, &held->sample);
        free(held->frames.items);
        free(held->entries.items);
    }
    table_release(&source->held);
}

static uint32_t number_of(const struct perf_source *source, const struct perf_event *event)
{
    return event ? source->event_numbers[event - source->recording->events.items] : NO_EVENT;
}

/* With `-e '{a,b}:S'` only the leader is sampled, and each member weighs what it has counted since. */
static void deliver_counters(struct perf_source *source, struct perf_sample *parsed, struct sample *sample)
{
    uint64_t key[] = {0, parsed->event->inherit ? parsed->tid : 0}, value;
    while (perf_sample_next_counter(parsed, &key[0], &value)) {
        sample->event = number_of(source, perf_event_with_id(source->recording, key[0]));
        uint64_t *last = sample->event == NO_EVENT ? &value : table_put(&source->counters, key, sizeof key);
        source->profile->failed |= !last;
        if (!last || value == *last)
            continue;
        sample->weight = value > *last ? value - *last : value;
        *last = value;
        deliver(source, sample);
    }
}

static void deliver_branches(struct perf_source *source, struct cursor branches,
                             const struct perf_thread *thread, struct sample *sample)
{
    source->source.events.items[sample->event].samples++;
    sample->weight = 1;
    while (branches.left > 0) {
        perf_frames_of_branch(source->frames, cursor_take(&branches, 1, PERF_BRANCH_SIZE), thread, sample);
        if (!source->profile->failed)
            source->sink->take_sample(source->sink->context, sample);
    }
}

/* Returns null, or what is wrong with the sample. */
static const char *take_sample(struct perf_source *source, const struct perf_record *record)
{
    struct perf_sample parsed;
    const char *fault = perf_sample_parse(source->recording, record, &parsed);
    if (fault || number_of(source, parsed.event) == NO_EVENT)
        return fault;
    const uint64_t moment = perf_sample_moment(source->recording, record, &parsed);
    const struct perf_thread *thread = perf_frames_thread(source->frames, parsed.pid, parsed.tid, moment);
    const struct filter *filter = &source->options->reading.filter;
    const bool is_taken =
        report_is_export(source->options) ||
        (id_set_takes(&filter->pids, parsed.pid) &&
         filter_takes_thread(filter, parsed.tid, profile_text(source->profile, thread->comm)));
    struct sample sample = {.event = number_of(source, parsed.event),
                            .context = is_taken ? thread->context : CONTEXT_REJECTED,
                            .tid = parsed.tid,
                            .time = parsed.time,
                            .weight = parsed.period};
    if (source->options->branch) {
        deliver_branches(source, parsed.branches, thread, &sample);
        return NULL;
    }
    if (!perf_frames_of_stack(source->frames, &parsed, thread, moment, &sample))
        fault = "a part of its call stack is not in the stack table";
    if (source->source.is_time)
        hold(source, &sample);
    else if (parsed.counters.left > 0 && parsed.event->read_format & READ_ID && !source->recording->is_hiperf)
        deliver_counters(source, &parsed, &sample);
    else
        deliver(source, &sample);
    return fault;
}

static void take_thread(struct perf_source *source, const struct perf_record *record)
{
    struct cursor body = record->body;
    const uint32_t pid = cursor_u32(&body);
    if (record->type == RECORD_FORK)
        cursor_u32(&body); /* The parent. */
    const uint32_t tid = cursor_u32(&body);
    const char *name =
        record->type == RECORD_FORK
            ? perf_tasks_view(source->recording->tasks, pid, tid, UINT64_MAX).name
            : profile_text(source->profile,
                           profile_add_text(source->profile, (const char *)body.next, body.left));
    if (name && !body.overrun)
        source->sink->take_thread(source->sink->context, pid, tid, name);
}

static bool read_samples(struct source *base, const struct sample_sink *sink)
{
    struct perf_source *source = (struct perf_source *)base;
    struct diag *diag = source->recording->diag;
    struct perf_reader *reader = perf_reader_open(source->recording, false);
    source->sink = sink;
    for (size_t i = 0; i < base->events.count; i++)
        base->events.items[i].samples = 0;
    uint64_t faults = 0;
    for (const struct perf_record *record;
         reader && !source->profile->failed && (record = perf_reader_next(reader));) {
        const char *fault = record->type == RECORD_SAMPLE ? take_sample(source, record) : NULL;
        if (fault && !source->has_been_read && faults++ == 0)
            diag_damage(diag, "%s: offset %" PRIu64 ": a sample is damaged: %s", record->path, record->offset,
                        fault);
        if (sink->take_thread && (record->type == RECORD_COMM || record->type == RECORD_FORK))
            take_thread(source, record);
    }
    if (faults > 1)
        diag_damage(diag, "%s: %" PRIu64 " more samples are damaged", source->recording->path, faults - 1);
    release_held(source);
    table_release(&source->counters);
    perf_reader_close(reader);
    source->has_been_read = true;
    return source->profile->failed ? diag_no_memory(diag) : diag->errors == 0;
}

static void close_source(struct source *base)
{
    struct perf_source *source = (struct perf_source *)base;
    perf_frames_free(source->frames);
    free(source->event_numbers);
    free(base->events.items);
    free(base->facts.items);
    free(source);
}

static bool is_dummy(const struct perf_event *event)
{
    return event->type == EVENT_SOFTWARE && event->config == SOFTWARE_DUMMY;
}

/* Lists the events that get a section. With `is_plain` all do. */
static bool list_events(struct perf_source *source, bool is_plain)
{
    for (size_t i = 0; i < source->recording->events.count; i++) {
        const struct perf_event *event = &source->recording->events.items[i];
        const bool is_clock = event->type == EVENT_SOFTWARE && event->config <= SOFTWARE_TASK_CLOCK;
        const struct source_event listed = {.name = event->name,
                                            .unit = is_clock || source->source.is_time ? "ns" : NULL,
                                            .type = event->type,
                                            .config = event->config};
        source->event_numbers[i] = (uint32_t)source->source.events.count;
        if (!is_plain && is_dummy(event))
            source->event_numbers[i] = NO_EVENT;
        else if (!is_plain && source->source.is_time && strcmp(event->name, "sched:sched_switch") == 0)
            source->event_numbers[i] = EVERY_EVENT;
        else if (!ARRAY_PUSH(&source->source.events, listed))
            return false;
    }
    return true;
}

static bool describe(struct perf_source *source)
{
    const struct perf_recording *recording = source->recording;
    struct source *base = &source->source;
    for (unsigned feature = 0; feature < PERF_FEATURES; feature++) {
        const struct source_fact fact = {perf_feature_name(feature), recording->feature_texts[feature]};
        if (fact.value && !ARRAY_PUSH(&base->facts, fact))
            return false;
    }
    base->lost_samples = recording->lost_samples;
    base->is_time = recording->is_off_cpu && !source->options->branch;
    source->event_numbers = calloc(recording->events.count, sizeof *source->event_numbers);
    return (!base->is_time || ARRAY_PUSH(&base->facts, (struct source_fact){"cpu off mode", "enabled"})) &&
           source->event_numbers && list_events(source, false) &&
           (base->events.count > 0 || list_events(source, true));
}

static bool options_suit(const struct perf_recording *recording, const struct report_options *options)
{
    const char *path = recording->path;
    const struct filter *filter = &options->reading.filter;
    for (size_t i = 0; i < options->key_count && !options->weight; i++) {
        if (options->keys[i].kind > KEY_FROM_FUNC)
            return diag_usage(
                recording->diag,
                "--sort %s: the keys of %s are comm, pid, tid, dso, func, from_dso and from_func",
                options->keys[i].title, path);
    }
    for (enum key_kind kind = KEY_OBJECT; kind < NAMED_KEYS; kind++) {
        if (table_count(&options->filters[kind]) > 0 || (kind == KEY_RANK && filter->ranks.count > 0))
            return diag_usage(recording->diag, "--%ss is for dumps, and %s is a perf.data file",
                              key_name(kind), path);
    }
    if (options->weight ||
        options->reading.schemas.count + filter->conditions.count + filter->objects.count +
                filter->structs.count >
            0 ||
        options->reading.since || options->reading.until)
        return diag_usage(recording->diag,
                          "--weight, --where, --object, --struct, --since, --until and --schema are for "
                          "dumps, and %s is a perf.data file",
                          path);
    bool has_branches = false;
    for (size_t i = 0; i < recording->events.count; i++)
        has_branches |= (recording->events.items[i].sample_type & SAMPLE_BRANCH_STACK) != 0;
    return has_branches || !options->branch ||
           diag_error(recording->diag, "%s: it has no branch stacks; `perf record -b` records them", path);
}

struct source *perf_source_open(const struct input *input, struct profile *profile, struct diag *diag)
{
    if (!options_suit(input->recording, profile->options))
        return NULL;
    struct perf_source *source = calloc(1, sizeof *source);
    if (!source) {
        diag_no_memory(diag);
        return NULL;
    }
    source->source = (struct source){.input = input, .read = read_samples, .close = close_source};
    source->recording = input->recording;
    source->options = profile->options;
    source->profile = profile;
    source->held.value_size = sizeof(struct held_sample);
    source->counters.value_size = sizeof(uint64_t);
    source->frames = perf_frames_create(input->recording, profile);
    if (source->frames && (describe(source) || diag_no_memory(diag)))
        return &source->source;
    close_source(&source->source);
    return NULL;
}
