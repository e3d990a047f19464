/*
 * Dumps and ring files as a source of samples. A record's frame is its call site, and its callers are the
 * slices open on its thread. When time is weighed, each slice and span is a sample instead.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "decoder/analysis/profile/record_fields.h"
#include "decoder/analysis/profile/source.h"
#include "decoder/reader/query/unmatched.h"
#include "decoder/reader/symbols/call_sites.h"

#define SPAN_PREFIX "span:"

enum {
    CALLERS_MAX = 255 /* Slices inside more than this many are left out of call stacks. */
};

/* A call site as frames, innermost first. Only with --inline are there several. */
typedef ARRAY_OF(uint32_t) frame_list;

/* What the records of one thread in one lane share. */
struct writer {
    uint32_t named[NAMED_KEYS];
    const struct track *track;
};

struct trace_source {
    struct source source;
    struct profile *profile;
    struct timeline *timeline;
    const struct sample_sink *sink;
    const char *weighed_span; /* Null if all slices and spans count. */
    uint32_t no_value;
    bool has_been_read;
    struct table writers;               /* struct writer, by lane and tid. */
    struct table site_frames;           /* frame_list, by call site and thread name. */
    struct table slice_frames;          /* uint32_t, by file and name. */
    uint64_t lost[PAIR_BEGIN_LOST + 1]; /* Slices, by state. */
    char process_count[DECIMAL_MAX + 1];
    struct record_fields fields;
};

/* Null for want of memory. */
static void *put(struct trace_source *source, struct table *table, uint32_t first, uint32_t second,
                 bool *is_new)
{
    const uint32_t key[] = {first, second}, known = table_count(table);
    void *value = table_put(table, key, sizeof key);
    source->profile->failed |= !value;
    *is_new = table_count(table) > known;
    return value;
}

static const struct writer *writer_of(struct trace_source *source, const struct record *record)
{
    const struct trace_process *process = record->lane->process;
    struct profile *profile = source->profile;
    bool is_new;
    struct writer *writer = put(source, &source->writers, record->lane_number, record->tid, &is_new);
    if (!writer || !is_new)
        return writer;
    record_view_open(&source->timeline->view, record, NULL);
    const struct value thread = column_value(&builtin_columns[BUILTIN_THREAD], &source->timeline->view);
    const char *name = thread.type == VALUE_STRING ? thread.as_string.bytes : process->identity.name;
    writer->named[KEY_COMM] = profile_add_string(profile, name);
    writer->named[KEY_PID] = profile_add_formatted(profile, "%" PRIu32, process->identity.pid);
    writer->named[KEY_TID] = profile_add_formatted(profile, "%" PRIu32, record->tid);
    writer->named[KEY_OBJECT] = profile_add_string(profile, record->lane->info.object.name);
    writer->named[KEY_HOST] = profile_add_string(profile, process->identity.host);
    writer->named[KEY_RANK] = process->rank == TRACE_NO_RANK
                                  ? source->no_value
                                  : profile_add_formatted(profile, "%" PRId64, process->rank);
    profile->failed |= !(writer->track = tracks_thread(source->timeline->tracks, process, record->tid));
    if (source->sink->take_thread)
        source->sink->take_thread(source->sink->context, process->identity.pid, record->tid, name);
    return writer;
}

/* Null once the profile has failed. */
static const frame_list *site_frames(struct trace_source *source, const struct record *record,
                                     const struct writer *writer)
{
    struct profile *profile = source->profile;
    const struct call_site *site = call_sites_find(source->source.input->sites, record);
    const uint32_t comm = writer->named[KEY_COMM];
    bool is_new = false;
    frame_list *frames = site ? put(source, &source->site_frames, site->number, comm, &is_new) : NULL;
    profile->failed |= !frames;
    for (uint32_t i = 0; is_new && i <= (profile->options->counts_inlined ? site->inlined_count : 0); i++) {
        const char *function = i == 0 ? site->function : site->inlined_into[i - 1].function;
        const uint32_t frame = *function ? profile_add_named_frame(profile, site->module, function, 0)
                               : *site->module
                                   ? profile_add_unnamed_frame(profile, site->module, site->offset)
                                   : profile_add_unmapped_frame(profile, comm, site->offset);
        profile->failed |= !ARRAY_PUSH(frames, frame);
    }
    return profile->failed ? NULL : frames;
}

/* A slice is a frame of the file that began it. Its note is that frame, above its name. */
static void note_slice(struct trace_source *source, const struct step *step, const struct writer *writer)
{
    struct profile *profile = source->profile;
    const struct text text = step->event ? step->event->name : text_from(step->slice->span->declared.name);
    const uint32_t name = text.size > 0 ? profile_add_text(profile, text.bytes, text.size) : source->no_value;
    const frame_list *site = site_frames(source, step->record, writer);
    if (!site)
        return;
    const uint32_t file = profile_frame_function(profile, site->items[0])->file;
    bool is_new;
    uint32_t *frame = put(source, &source->slice_frames, file, name, &is_new);
    if (frame && is_new)
        *frame = profile_add_named_frame(profile, profile_text(profile, profile_file_path(profile, file)),
                                         profile_text(profile, name), 0);
    step->slice->note = frame ? (uint64_t)*frame << 32 | name : 0;
}

static const struct slice *nearest_named(const struct slice *slice)
{
    while (slice && !slice->pair.begin.lane)
        slice = slice->parent;
    return slice;
}

/* With a `pair`, the record is its begin, and its end supplies the fields that this lacks. */
static uint32_t context_of(struct trace_source *source, const struct record *record,
                           const struct track_event *event, const struct writer *writer,
                           const struct slice *slice, const struct pair *pair)
{
    uint32_t named[NAMED_KEYS], values[KEYS_MAX];
    const struct ut_layout *layout = record->layout;
    const char *struct_name = layout ? layout->name : struct_name_of(record->lane, record->buffer_type);
    memcpy(named, writer->named, sizeof named);
    named[KEY_STRUCT] = struct_name ? profile_add_string(source->profile, struct_name) : source->no_value;
    named[KEY_SLICE] = slice ? (uint32_t)slice->note : source->no_value;
    for (size_t i = 0; i < source->profile->options->key_count; i++)
        values[i] = source->fields.paths[i] ? source->no_value : 0;
    record_fields_values(&source->fields, record, event, source->no_value, values);
    if (pair && pair->end.lane)
        record_fields_values(&source->fields, &pair->end, NULL, source->no_value, values);
    return profile_add_context(source->profile, named, values);
}

/* `sample` lacks only its stack: the call site, and then the slices from the innermost outwards. */
static void deliver(struct trace_source *source, struct sample sample, const struct record *record,
                    const struct writer *writer, const struct slice *slice)
{
    const frame_list *site = site_frames(source, record, writer);
    if (!site)
        return;
    uint32_t frames[INLINE_DEPTH_MAX + CALLERS_MAX];
    uint64_t entries[COUNT_OF(frames)];
    for (; sample.depth < site->count; entries[sample.depth++] = record->caller)
        frames[sample.depth] = site->items[sample.depth];
    for (; slice && report_needs_stacks(source->profile->options); slice = slice->parent) {
        if (slice->depth < CALLERS_MAX && slice->pair.begin.lane) {
            frames[sample.depth] = (uint32_t)(slice->note >> 32);
            entries[sample.depth++] = 0;
        }
    }
    sample.frames = frames;
    sample.entries = entries;
    sample.tid = record->tid;
    source->source.events.items[0].samples++;
    source->sink->take_sample(source->sink->context, &sample);
}

static uint64_t boot_time(const struct record *record, int64_t time_ns)
{
    return (uint64_t)(time_ns - record->time_ns + record->boot_ns);
}

/* A slice weighs the time that no slice inside it took, so that a tree adds up. */
static void weigh_slice(struct trace_source *source, const struct slice *slice)
{
    const struct pair *pair = &slice->pair;
    const struct writer *writer = writer_of(source, &pair->begin);
    const uint64_t duration = (uint64_t)(pair->end_ns - pair->begin_ns);
    struct sample sample = {.context = CONTEXT_REJECTED,
                            .time = boot_time(&pair->begin, pair->begin_ns),
                            .weight = duration > slice->inner_ns ? duration - slice->inner_ns : 0,
                            .duration = duration};
    if (writer &&
        selection_takes_during(source->timeline->selection, &pair->begin, pair->begin_ns, pair->begin_ns))
        sample.context = context_of(source, &pair->begin, NULL, writer, slice, pair);
    if (writer)
        deliver(source, sample, &pair->begin, writer, slice);
}

static void count_record(struct trace_source *source, const struct step *step, const struct writer *writer)
{
    const struct record *record = step->record;
    struct sample sample = {
        .context = CONTEXT_REJECTED, .time = boot_time(record, step->time_ns), .weight = 1};
    if (source->fields.weight && !record_fields_weight(&source->fields, record, step->event, &sample.weight))
        return;
    const struct slice *callers = nearest_named(timeline_innermost(source->timeline, writer->track));
    const struct slice *own =
        step->slice && step->slice->kind == SLICE_NESTING ? nearest_named(step->slice) : callers;
    if (selection_takes_during(source->timeline->selection, record, step->time_ns, step->time_ns))
        sample.context = context_of(source, record, step->event, writer, own, NULL);
    deliver(source, sample, record, writer, own && own->track == writer->track ? own : callers);
}

static bool take_step(void *context, const struct step *step)
{
    struct trace_source *source = context;
    const struct slice *slice = step->slice && step->slice->kind != SLICE_STATE ? step->slice : NULL;
    const struct writer *writer =
        step->record && step->kind != STEP_GAP ? writer_of(source, step->record) : NULL;
    if (slice && step->kind == STEP_BEGIN && writer)
        note_slice(source, step, writer);
    if (!source->source.is_time && writer && !source->profile->failed)
        count_record(source, step, writer);
    if (slice && step->kind == STEP_END &&
        (!source->weighed_span ||
         (slice->span && strcmp(slice->span->declared.name, source->weighed_span) == 0))) {
        source->lost[slice->pair.state]++;
        /* One that never ended is what a hang looks like, so it lasts until the dump was taken. */
        if (source->source.is_time && (slice->pair.state == PAIR_CLOSED || slice->pair.state == PAIR_OPEN))
            weigh_slice(source, slice);
    }
    return !source->profile->failed || diag_no_memory(source->timeline->trace->diag);
}

static bool read_samples(struct source *base, const struct sample_sink *sink)
{
    struct trace_source *source = (struct trace_source *)base;
    struct diag *diag = source->timeline->trace->diag;
    const char *name = base->input->name;
    source->sink = sink;
    table_release(&source->writers);
    base->events.items[0].samples = 0;
    if (!timeline_run(source->timeline, take_step, source) || source->has_been_read)
        return diag->errors == 0;
    source->has_been_read = true;
    if (source->lost[PAIR_BEGIN_LOST] > 0 && (base->is_time || report_needs_stacks(source->profile->options)))
        diag_warning(diag, "%s: %" PRIu64 " slices are left out, whose beginnings are no longer in the trace",
                     name, source->lost[PAIR_BEGIN_LOST]);
    if (source->lost[PAIR_UNKNOWN] > 0 && base->is_time)
        diag_warning(diag, "%s: %" PRIu64 " slices are left out, whose ends may have been overwritten", name,
                     source->lost[PAIR_UNKNOWN]);
    record_fields_warn(&source->fields, name);
    selection_warn_unseen(source->timeline->selection);
    return diag->errors == 0;
}

static void close_source(struct source *base)
{
    struct trace_source *source = (struct trace_source *)base;
    table_release(&source->fields.columns);
    table_release(&source->writers);
    for (uint32_t i = 0; i < table_count(&source->site_frames); i++)
        free(((frame_list *)table_value(&source->site_frames, i))->items);
    table_release(&source->site_frames);
    table_release(&source->slice_frames);
    timeline_close(source->timeline);
    free(base->events.items);
    free(base->facts.items);
    free(source);
}

/* Host and command are named where all processes agree on them. */
static bool describe(struct trace_source *source, const struct trace *trace)
{
    struct source *base = &source->source;
    const struct ut_process *first = &trace->processes.items[0]->identity;
    bool has_one_host = true, has_one_command = true;
    for (size_t i = 0; i < trace->processes.count; i++) {
        const struct trace_process *process = trace->processes.items[i];
        has_one_host &= strcmp(process->identity.host, first->host) == 0;
        has_one_command &= strcmp(process->identity.command, first->command) == 0;
        base->lost_samples += trace_newest_dump(process)->status.dropped_records;
    }
    put_unsigned(source->process_count, trace->processes.count);
    return (!has_one_host || ARRAY_PUSH(&base->facts, (struct source_fact){"hostname", first->host})) &&
           (!has_one_command || ARRAY_PUSH(&base->facts, (struct source_fact){"cmdline", first->command})) &&
           ARRAY_PUSH(&base->facts, (struct source_fact){"processes", source->process_count});
}

/* `duration` means slices where there are any, else a field, else spans. Any other name: a field, else a
 * span. */
static bool choose_weight(struct trace_source *source, const struct report_options *options)
{
    struct timeline *timeline = source->timeline;
    const bool has_slices = selection_scope(timeline->selection)->all.has_track_events;
    const char *name = options->weight;
    if (!name || (!(options->weighs_time && has_slices) && record_fields_exist(timeline, name, true, NULL))) {
        source->fields.weight = name;
        return true;
    }
    struct diag *diag = timeline->trace->diag;
    if (!(timeline->spans = spans_create(timeline->trace, false)) || diag->errors > 0)
        return false;
    const bool names_span = strncmp(name, SPAN_PREFIX, strlen(SPAN_PREFIX)) == 0;
    for (size_t i = 0; !options->weighs_time && i < spans_kind_count(timeline->spans); i++)
        if (strcmp(spans_kind(timeline->spans, i)->declared.name, name + names_span * strlen(SPAN_PREFIX)) ==
            0)
            source->weighed_span = spans_kind(timeline->spans, i)->declared.name;
    source->source.is_time = options->weighs_time || source->weighed_span;
    if (options->weighs_time && !has_slices && spans_kind_count(timeline->spans) == 0)
        return diag_usage(diag, "--weight duration: %s has no slices, no spans, and no field of that name",
                          source->source.input->name);
    if (source->source.is_time)
        return true;
    spans_free(timeline->spans);
    timeline->spans = NULL;
    source->fields.weight = name;
    return !names_span ||
           diag_usage(diag, "--weight %s: no such span is declared; 'utrace spans' lists them", name);
}

static bool prepare(struct trace_source *source, const struct report_options *options, struct diag *diag)
{
    static const struct filter everything;
    const struct read_options *reading = &options->reading;
    const struct input *input = source->source.input;
    if (options->branch)
        return diag_usage(diag, "--branch is for perf.data files, and %s is not one", input->name);
    if (!(source->timeline =
              timeline_open(input->trace, report_is_export(options) ? &everything : &reading->filter)))
        return false;
    source->timeline->shows_all = true;
    source->timeline->needs_one_order = report_is_export(options);
    source->fields.timeline = source->timeline;
    if (!choose_weight(source, options) || !record_fields_bind(&source->fields))
        return false;
    source->timeline->trusts_call_order = !source->source.is_time;
    const struct source_event event = {.name = options->weight ? options->weight : "records",
                                       .unit = source->source.is_time ? "ns" : source->fields.unit};
    return (ARRAY_PUSH(&source->source.events, event) && describe(source, input->trace)) ||
           diag_no_memory(diag);
}

struct source *trace_source_open(const struct input *input, struct profile *profile, struct diag *diag)
{
    struct trace_source *source = calloc(1, sizeof *source);
    if (!source) {
        diag_no_memory(diag);
        return NULL;
    }
    source->source = (struct source){.input = input, .read = read_samples, .close = close_source};
    source->profile = source->fields.profile = profile;
    source->no_value = profile_add_string(profile, NO_VALUE);
    source->writers.value_size = sizeof(struct writer);
    source->site_frames.value_size = sizeof(frame_list);
    source->slice_frames.value_size = sizeof(uint32_t);
    if (prepare(source, profile->options, diag))
        return &source->source;
    close_source(&source->source);
    return NULL;
}
