/* Sets up dumps and ring files as a source of samples. */
#include <stdlib.h>

#include "decoder/analysis/profile/record_samples.h"
#include "decoder/reader/query/fields.h"

static bool read_samples(struct source *base, const struct sample_sink *sink)
{
    struct trace_source *source = (struct trace_source *)base;
    if (!record_samples_read(source, sink))
        return false;
    if (!source->has_been_read) {
        record_fields_warn(source->fields, base->input->name);
        selection_warn_unseen(source->selection);
    }
    source->has_been_read = true;
    return true;
}

static void close_source(struct source *base)
{
    struct trace_source *source = (struct trace_source *)base;
    record_fields_free(source->fields);
    call_sites_free(source->call_sites);
    selection_free(source->selection);
    if (source->events)
        track_event_parser_free(source->events);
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

static bool choose_weight(struct trace_source *source, const struct layout_list *layouts,
                          struct report_options *options)
{
    source->source.is_time = options->weighs_time && layouts->has_track_events;
    source->weighs_field = options->weight && !source->source.is_time;
    bool is_weighable = !options->weighs_time || source->source.is_time;
    struct field_ref ref;
    for (size_t i = 0; !is_weighable && i < layouts->count; i++)
        is_weighable = field_find(layouts->items[i], options->weight, &ref);
    return is_weighable || diag_usage(source->source.input->trace->diag,
                                      "--weight duration: %s has no slices, and no field of that name",
                                      source->source.input->name);
}

/* Null unless all structs that have the field agree. */
static const char *unit_of(const struct layout_list *layouts, const char *name)
{
    const char *unit = NULL;
    struct field_ref ref;
    for (size_t i = 0; i < layouts->count; i++) {
        if (!field_find(layouts->items[i], name, &ref))
            continue;
        if (!ref.field->unit || (unit && strcmp(unit, ref.field->unit) != 0))
            return NULL;
        unit = ref.field->unit;
    }
    return unit;
}

static bool prepare(struct trace_source *source, struct report_options *options, struct diag *diag)
{
    struct trace *trace = source->source.input->trace;
    if (options->branch)
        return diag_usage(diag, "--branch is for perf.data files, and %s is not one",
                          source->source.input->name);
    static const struct filter everything;
    const struct read_options *reading = &options->reading;
    if (!(source->events = track_event_parser_create(diag)) ||
        !(source->selection = selection_create(
              trace, report_is_export(options) ? &everything : &reading->filter, source->events)) ||
        !(source->call_sites =
              call_sites_create(reading->symbol_dirs.items, reading->symbol_dirs.count, diag)))
        return false;
    const struct layout_list *layouts = &selection_scope(source->selection)->all;
    if (!selection_bind(source->selection) || !choose_weight(source, layouts, options) ||
        !(source->fields = record_fields_create(trace, layouts, source->weighs_field ? options->weight : NULL,
                                                source->profile, options)))
        return false;
    const struct source_event event = {.name = options->weight ? options->weight : "records",
                                       .unit = source->weighs_field     ? unit_of(layouts, options->weight)
                                               : source->source.is_time ? "ns"
                                                                        : NULL};
    return (ARRAY_PUSH(&source->source.events, event) && describe(source, trace)) || diag_no_memory(diag);
}

struct source *trace_source_open(const struct input *input, struct profile *profile,
                                 struct report_options *options, struct diag *diag)
{
    struct trace_source *source = malloc(sizeof *source);
    if (!source) {
        diag_no_memory(diag);
        return NULL;
    }
    *source = (struct trace_source){.source = {.input = input, .read = read_samples, .close = close_source},
                                    .profile = profile};
    if (prepare(source, options, diag))
        return &source->source;
    close_source(&source->source);
    return NULL;
}
