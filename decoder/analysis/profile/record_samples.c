#include "decoder/analysis/profile/record_samples.h"

#include <inttypes.h>
#include <stdlib.h>

#include "decoder/reader/query/unmatched.h"
#include "decoder/support/progress.h"

enum {
    SLICE_DEPTH_MAX = 255, /* Slices inside more than this many are left out of call stacks. */
    PROGRESS_STEP = 8192,
};

/* A call site as frames, innermost first. Only with --inline are there several. */
struct site_frames {
    uint32_t first; /* In the pass's `site_frame_pool`. */
    uint32_t count; /* 0 for want of memory. */
};

struct open_slice {
    uint32_t name;           /* A text. */
    uint32_t frame;          /* The slice as a caller. */
    struct site_frames site; /* Where it began, and below, as what it counts. */
    uint32_t context;
    uint32_t tid;
    uint64_t site_address;
    int64_t begun_ns;
    uint64_t inner_ns; /* Spent in the slices inside it. */
};

struct slice_stack {
    const struct trace_process *process;
    ARRAY_OF(struct open_slice) slices;
};

/* What the records of one thread in one lane share. */
struct writer {
    uint32_t named[NAMED_KEYS];
    uint32_t track; /* The thread's. */
};

struct pass {
    struct trace_source *source;
    struct profile *profile;
    const struct sample_sink *sink;
    uint32_t no_value;
    struct table thread_names; /* const char *, by process and tid. */
    struct table writers;      /* struct writer, by lane and tid. */
    struct table site_frames;  /* struct site_frames, by call site and thread name. */
    ARRAY_OF(uint32_t) site_frame_pool;
    struct table slice_frames;           /* uint32_t, by file and name. */
    ARRAY_OF(struct slice_stack) stacks; /* By track. */
    int64_t *last_ns;                    /* By process: its newest record's boot time. */
    uint64_t lone_ends;
    uint32_t frames[INLINE_DEPTH_MAX + SLICE_DEPTH_MAX];
    uint64_t entries[INLINE_DEPTH_MAX + SLICE_DEPTH_MAX];
};

/* Null for want of memory. */
static void *put(struct pass *pass, struct table *table, uint32_t first, uint32_t second, bool *is_new)
{
    const uint32_t key[] = {first, second}, known = table_count(table);
    void *value = table_put(table, key, sizeof key);
    pass->profile->failed |= !value;
    *is_new = table_count(table) > known;
    return value;
}

static struct slice_stack *stack_of(struct pass *pass, const struct trace_process *process, uint32_t track)
{
    while (pass->stacks.count <= track) {
        if (!ARRAY_PUSH(&pass->stacks, (struct slice_stack){0})) {
            pass->profile->failed = true;
            return NULL;
        }
    }
    pass->stacks.items[track].process = process;
    return &pass->stacks.items[track];
}

/* A shared lane has no name of its own, but its threads may have one in other lanes. */
static void note_thread_names(struct pass *pass, const struct trace *trace)
{
    for (size_t i = 0; i < trace->lanes.count; i++) {
        const struct trace_lane *lane = trace->lanes.items[i];
        bool is_new;
        const char **name = *lane->info.thread_name ? put(pass, &pass->thread_names, lane->process->number,
                                                          lane->info.tid, &is_new)
                                                    : NULL;
        if (name)
            *name = lane->info.thread_name;
    }
}

static const struct writer *writer_of(struct pass *pass, const struct record *record)
{
    const struct trace_lane *lane = record->lane;
    const struct trace_process *process = lane->process;
    struct profile *profile = pass->profile;
    bool is_new;
    struct writer *writer = put(pass, &pass->writers, lane->number, record->tid, &is_new);
    if (!writer || !is_new)
        return writer;
    const char *const *known = table_get(
        &pass->thread_names, (const uint32_t[]){process->number, record->tid}, 2 * sizeof(uint32_t));
    const bool has_own_name = lane->info.tid == record->tid && *lane->info.thread_name;
    const char *name = has_own_name ? lane->info.thread_name : known ? *known : process->identity.name;
    writer->named[KEY_COMM] = profile_add_string(profile, name);
    writer->named[KEY_PID] = profile_add_formatted(profile, "%" PRIu32, process->identity.pid);
    writer->named[KEY_TID] = profile_add_formatted(profile, "%" PRIu32, record->tid);
    writer->named[KEY_OBJECT] = profile_add_string(profile, lane->info.object.name);
    writer->named[KEY_HOST] = profile_add_string(profile, process->identity.host);
    writer->named[KEY_RANK] = process->rank == TRACE_NO_RANK
                                  ? pass->no_value
                                  : profile_add_formatted(profile, "%" PRId64, process->rank);
    const struct track *track =
        tracks_thread(track_event_parser_tracks(pass->source->events), process, record->tid);
    profile->failed |= !track;
    writer->track = track ? track->number : 0;
    if (pass->sink->take_thread)
        pass->sink->take_thread(pass->sink->context, process->identity.pid, record->tid, name);
    return writer;
}

static struct site_frames site_frames_of(struct pass *pass, const struct record *record, uint32_t comm)
{
    struct profile *profile = pass->profile;
    const struct call_site *site = call_sites_find(pass->source->call_sites, record);
    bool is_new;
    struct site_frames *frames = site ? put(pass, &pass->site_frames, site->number, comm, &is_new) : NULL;
    profile->failed |= !frames;
    if (!frames || !is_new)
        return frames ? *frames : (struct site_frames){0};
    frames->first = (uint32_t)pass->site_frame_pool.count;
    for (uint32_t i = 0; i <= (profile->options->counts_inlined ? site->inlined_count : 0); i++) {
        const char *function = i == 0 ? site->function : site->inlined_into[i - 1].function;
        const uint32_t frame = *function ? profile_add_named_frame(profile, site->module, function, 0)
                               : *site->module
                                   ? profile_add_unnamed_frame(profile, site->module, site->offset)
                                   : profile_add_unmapped_frame(profile, comm, site->offset);
        profile->failed |= !ARRAY_PUSH(&pass->site_frame_pool, frame);
    }
    frames->count = (uint32_t)pass->site_frame_pool.count - frames->first;
    return *frames;
}

/* A slice is a frame of the file that began it. */
static uint32_t slice_frame(struct pass *pass, struct site_frames site, uint32_t name)
{
    struct profile *profile = pass->profile;
    if (profile->failed)
        return 0;
    const uint32_t file = profile_frame_function(profile, pass->site_frame_pool.items[site.first])->file;
    bool is_new;
    uint32_t *frame = put(pass, &pass->slice_frames, file, name, &is_new);
    if (frame && is_new)
        *frame = profile_add_named_frame(profile, profile_text(profile, profile_file_path(profile, file)),
                                         profile_text(profile, name), 0);
    return frame ? *frame : 0;
}

static uint32_t context_of(struct pass *pass, const struct record *record, const struct track_event *event,
                           const struct writer *writer, uint32_t slice)
{
    const struct trace_source *source = pass->source;
    if (!selection_takes(source->selection, record))
        return CONTEXT_REJECTED;
    uint32_t named[NAMED_KEYS], values[KEYS_MAX];
    const char *struct_name = struct_name_of(record->lane, record->buffer_type);
    memcpy(named, writer->named, sizeof named);
    named[KEY_STRUCT] = struct_name ? profile_add_string(pass->profile, struct_name) : pass->no_value;
    named[KEY_SLICE] = slice;
    record_fields_values(source->fields, record, event, values);
    return profile_add_context(pass->profile, named, values);
}

/* `sample` lacks only its stack: the call site, and then the slices from the innermost outwards. */
static void deliver(struct pass *pass, struct sample sample, struct site_frames site, uint64_t address,
                    const struct slice_stack *stack)
{
    size_t callers = report_needs_stacks(pass->profile->options) ? stack->slices.count : 0;
    callers = callers < SLICE_DEPTH_MAX ? callers : SLICE_DEPTH_MAX;
    for (uint32_t i = 0; i < site.count; i++) {
        pass->frames[i] = pass->site_frame_pool.items[site.first + i];
        pass->entries[i] = address;
    }
    sample.depth = site.count;
    for (size_t i = callers; i-- > 0; sample.depth++) {
        pass->frames[sample.depth] = stack->slices.items[i].frame;
        pass->entries[sample.depth] = 0;
    }
    sample.frames = pass->frames;
    sample.entries = pass->entries;
    pass->source->source.events.items[0].samples++;
    if (!pass->profile->failed)
        pass->sink->take_sample(pass->sink->context, &sample);
}

/* A slice weighs the time that no slice inside it took, so that a tree adds up. */
static void end_slice(struct pass *pass, struct slice_stack *stack, int64_t end_ns)
{
    const struct open_slice *slice = &stack->slices.items[stack->slices.count - 1];
    const uint64_t duration = end_ns > slice->begun_ns ? (uint64_t)end_ns - (uint64_t)slice->begun_ns : 0;
    const struct sample sample = {.context = slice->context,
                                  .tid = slice->tid,
                                  .time = (uint64_t)slice->begun_ns,
                                  .duration = duration,
                                  .weight = duration > slice->inner_ns ? duration - slice->inner_ns : 0};
    if (pass->source->source.is_time)
        deliver(pass, sample, slice->site, slice->site_address, stack);
    if (--stack->slices.count > 0)
        stack->slices.items[stack->slices.count - 1].inner_ns += duration;
}

static uint32_t innermost_name(const struct pass *pass, const struct slice_stack *stack)
{
    return stack->slices.count > 0 ? stack->slices.items[stack->slices.count - 1].name : pass->no_value;
}

static void begin_slice(struct pass *pass, const struct record *record, const struct track_event *event,
                        const struct writer *writer, struct slice_stack *stack)
{
    struct open_slice slice = {
        .name = event->name.size > 0 ? profile_add_text(pass->profile, event->name.bytes, event->name.size)
                                     : pass->no_value,
        .site = site_frames_of(pass, record, writer->named[KEY_COMM]),
        .tid = record->tid,
        .site_address = record->caller,
        .begun_ns = event->boot_ns,
    };
    slice.frame = slice_frame(pass, slice.site, slice.name);
    if (pass->source->source.is_time)
        slice.context = context_of(pass, record, event, writer, slice.name);
    pass->profile->failed |= !ARRAY_PUSH(&stack->slices, slice);
}

static void count_record(struct pass *pass, const struct record *record, const struct track_event *event,
                         const struct writer *writer, const struct slice_stack *own_track)
{
    struct sample sample = {.tid = record->tid, .time = (uint64_t)record->boot_ns, .weight = 1};
    if (pass->source->weighs_field &&
        !record_fields_weight(pass->source->fields, record, event, &sample.weight))
        return;
    sample.context = context_of(pass, record, event, writer, innermost_name(pass, own_track));
    deliver(pass, sample, site_frames_of(pass, record, writer->named[KEY_COMM]), record->caller,
            &pass->stacks.items[writer->track]);
}

static void take_record(struct pass *pass, const struct record *record)
{
    const struct trace_process *process = record->lane->process;
    const struct track_event *event =
        record_is_track_event(record) ? track_event_parse(pass->source->events, record) : NULL;
    const struct writer *writer = writer_of(pass, record);
    pass->profile->failed |= record_is_track_event(record) && !event;
    struct slice_stack *stack =
        writer && !pass->profile->failed ? stack_of(pass, process, writer->track) : NULL;
    if (!stack)
        return;
    /* Records are missing before this one, and the ends of the open slices may be among them. */
    if (event && record->missed > 0 && !(record->lane->info.flags & UT_LANE_SHARED))
        stack->slices.count = 0;
    const bool is_edge = event && (event->type == UT_EVENT_BEGIN || event->type == UT_EVENT_END);
    if (is_edge && !(stack = stack_of(pass, process, event->track->number)))
        return;
    if (is_edge && event->type == UT_EVENT_BEGIN)
        begin_slice(pass, record, event, writer, stack);
    if (!pass->source->source.is_time)
        count_record(pass, record, event, writer, stack);
    if (is_edge && event->type == UT_EVENT_END) {
        if (stack->slices.count > 0)
            end_slice(pass, stack, event->boot_ns);
        else
            pass->lone_ends++;
    }
    pass->last_ns[process->number] = record->boot_ns;
}

/* A slice that never ended is what a hang looks like, so it lasts until the dump was taken. */
static void end_open_slices(struct pass *pass)
{
    for (size_t i = 0; i < pass->stacks.count; i++) {
        struct slice_stack *stack = &pass->stacks.items[i];
        while (stack->slices.count > 0) {
            const int64_t last_ns = pass->last_ns[stack->process->number];
            const int64_t fault_ns =
                clock_clamp((__int128)stack->process->fault_ns - stack->process->clock.real_offset_ns);
            end_slice(pass, stack, fault_ns > last_ns ? fault_ns : last_ns);
        }
        free(stack->slices.items);
    }
}

bool record_samples_read(struct trace_source *source, const struct sample_sink *sink)
{
    const struct trace *trace = source->source.input->trace;
    struct pass pass = {
        .source = source,
        .profile = source->profile,
        .sink = sink,
        .no_value = profile_add_string(source->profile, NO_VALUE),
        .thread_names.value_size = sizeof(const char *),
        .writers.value_size = sizeof(struct writer),
        .site_frames.value_size = sizeof(struct site_frames),
        .slice_frames.value_size = sizeof(uint32_t),
        .last_ns = calloc(trace->processes.count + 1, sizeof *pass.last_ns),
    };
    if (!pass.last_ns)
        return diag_no_memory(trace->diag);
    note_thread_names(&pass, trace);
    source->source.events.items[0].samples = 0;
    struct merge *merge = merge_open(trace, trace->lanes.items, trace->lanes.count);
    uint64_t count = 0;
    for (const struct record *record; merge && !pass.profile->failed && (record = merge_next(merge));) {
        take_record(&pass, record);
        if (++count % PROGRESS_STEP == 0)
            progress_show("reading records", count, 0);
    }
    merge_close(merge);
    end_open_slices(&pass);
    if (pass.lone_ends > 0 && source->source.is_time && !source->has_been_read)
        diag_warning(trace->diag,
                     "%s: %" PRIu64 " slices are left out, whose beginnings are no longer in the trace",
                     source->source.input->name, pass.lone_ends);
    table_release(&pass.thread_names);
    table_release(&pass.writers);
    table_release(&pass.site_frames);
    table_release(&pass.slice_frames);
    free(pass.site_frame_pool.items);
    free(pass.stacks.items);
    free(pass.last_ns);
    return trace->diag->errors == 0 && (!pass.profile->failed || diag_no_memory(trace->diag));
}
