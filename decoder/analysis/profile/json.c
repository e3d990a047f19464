/* hiperf's JSON: for each event, process and thread, the functions by file and the call tree in both
 * directions. */
#include <inttypes.h>
#include <stdlib.h>

#include "decoder/analysis/profile/call_tree.h"
#include "decoder/analysis/profile/writers.h"

enum level {
    LEVEL_EVENT,
    LEVEL_PROCESS,
    LEVEL_THREAD,
    LEVELS,
};

struct owned_stack {
    int64_t owner[LEVELS];
    uint32_t number;
};

/* Stacks that follow each other in the order of their owners. */
struct span {
    const struct owned_stack *first;
    const struct owned_stack *end;
};

struct function_counts {
    uint32_t file;
    uint32_t function;
    const struct owned_stack *last_stack; /* Recursion counts once. */
    uint64_t self_samples;
    amount self_weight;
    amount total_weight;
};

struct document {
    const struct profile *profile;
    struct output *output;
    uint64_t nodes_written;
};

static int compare_owners(const void *left, const void *right)
{
    const struct owned_stack *a = left, *b = right;
    for (enum level level = 0; level < LEVELS; level++) {
        if (a->owner[level] != b->owner[level])
            return COMPARE(a->owner[level], b->owner[level]);
    }
    return 0;
}

/* Takes from the front of `rest` the stacks that have this owner. */
static struct span take_owned(struct span *rest, enum level level, int64_t owner)
{
    const struct owned_stack *first = rest->first;
    while (rest->first < rest->end && rest->first->owner[level] == owner)
        rest->first++;
    return (struct span){first, rest->first};
}

static struct tally sum(const struct profile *profile, struct span span)
{
    struct tally total = {0};
    for (; span.first < span.end; span.first++)
        tally_add(&total, profile_stack(profile, span.first->number).tally);
    return total;
}

static bool count_functions(const struct profile *profile, struct span thread, struct table *functions)
{
    for (const struct owned_stack *owned = thread.first; owned < thread.end; owned++) {
        const struct stack stack = profile_stack(profile, owned->number);
        const uint32_t sampled = profile_sampled_index(profile, stack.frames, stack.depth);
        for (uint32_t depth = 0; depth < stack.depth; depth++) {
            const uint32_t function = profile_frame(profile, stack.frames[depth])->function;
            struct function_counts *counts = table_put(functions, &function, sizeof function);
            if (!counts)
                return false;
            counts->file = profile_function(profile, function)->file;
            counts->function = function;
            if (counts->last_stack != owned)
                counts->total_weight += stack.tally->weight[0];
            counts->last_stack = owned;
            if (depth == sampled) {
                counts->self_samples += stack.tally->samples[0];
                counts->self_weight += stack.tally->weight[0];
            }
        }
    }
    return true;
}

static int compare_functions(const void *left, const void *right)
{
    const struct function_counts *a = left, *b = right;
    return a->file != b->file ? COMPARE(a->file, b->file) : COMPARE(a->function, b->function);
}

static void write_files(struct output *output, const struct function_counts *counts, size_t count)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        amount weight = 0;
        while (end < count && counts[end].file == counts[first].file)
            weight += counts[end++].self_weight;
        output_json_number(output, first > 0 ? ",{\"fileId\":" : "{\"fileId\":", counts[first].file);
        output_json_number(output, ",\"eventCount\":", weight);
        for (size_t i = first; i < end; i++) {
            output_json_number(
                output, i > first ? ",{\"symbol\":" : ",\"functions\":[{\"symbol\":", counts[i].function);
            output_json_number(output, ",\"counts\":[", counts[i].self_samples);
            output_json_number(output, ",", counts[i].self_weight);
            output_json_number(output, ",", counts[i].total_weight);
            output_string(output, "]}");
        }
        output_string(output, "]}");
    }
}

static bool write_libs(const struct document *document, struct span thread)
{
    struct table functions = {.value_size = sizeof(struct function_counts)};
    ARRAY_OF(struct function_counts) sorted = {0};
    bool counted = count_functions(document->profile, thread, &functions);
    for (uint32_t i = 0; counted && i < table_count(&functions); i++)
        counted = ARRAY_PUSH(&sorted, *(const struct function_counts *)table_value(&functions, i));
    ARRAY_SORT(&sorted, compare_functions);
    output_string(document->output, ",\"libs\":[");
    write_files(document->output, sorted.items, sorted.count);
    output_char(document->output, ']');
    free(sorted.items);
    table_release(&functions);
    return counted;
}

static void write_node(struct document *document, const struct tree_node *node, bool is_reversed)
{
    struct output *output = document->output;
    output_json_number(output, "{\"selfEvents\":", node->self);
    output_json_number(output, ",\"subEvents\":", node->total);
    if (node->parent)
        output_json_number(output, ",\"symbol\":", node->label);
    else
        output_string(output, ",\"symbol\":-1");
    const struct profile *profile = document->profile;
    if (profile->options->debug) {
        output_json_string(output, ",\"funcName\":",
                           node->parent ? profile_text(profile, profile_function(profile, node->label)->name)
                                        : "");
        output_json_number(output, ",\"nodeIndex\":", document->nodes_written++);
        output_json_number(output, ",\"reversed\":", is_reversed);
    }
    output_string(output, ",\"callStack\":[");
    for (const struct tree_node *child = node->first_child; child; child = child->next_sibling) {
        write_node(document, child, is_reversed);
        if (child->next_sibling)
            output_char(output, ',');
    }
    output_string(output, "]}");
}

static bool write_tree(struct document *document, struct span thread, bool is_reversed)
{
    struct call_tree tree =
        call_tree_start(document->profile, is_reversed ? TREE_OF_FUNCTIONS_REVERSED : TREE_OF_FUNCTIONS);
    for (; thread.first < thread.end; thread.first++)
        call_tree_add(&tree, thread.first->number);
    const bool built = call_tree_finish(&tree);
    output_string(document->output, is_reversed ? ",\"CalledOrder\":" : ",\"CallOrder\":");
    if (built)
        write_node(document, &tree.root, is_reversed);
    call_tree_release(&tree);
    return built;
}

static bool write_process(struct document *document, struct span process)
{
    struct output *output = document->output;
    output_format(output, "{\"pid\":%" PRId64, process.first->owner[LEVEL_PROCESS]);
    output_json_number(output, ",\"eventCount\":", sum(document->profile, process).weight[0]);
    output_string(output, ",\"threads\":[");
    while (process.first < process.end) {
        const int64_t tid = process.first->owner[LEVEL_THREAD];
        const struct span thread = take_owned(&process, LEVEL_THREAD, tid);
        const struct tally total = sum(document->profile, thread);
        output_format(output, "{\"tid\":%" PRId64, tid);
        output_json_number(output, ",\"eventCount\":", total.weight[0]);
        output_json_number(output, ",\"sampleCount\":", total.samples[0]);
        if (!write_libs(document, thread) || !write_tree(document, thread, false) ||
            !write_tree(document, thread, true))
            return false;
        output_string(output, process.first < process.end ? "}," : "}");
    }
    output_string(output, "]}");
    return true;
}

static bool write_events(struct document *document, const struct source *source, struct span rest)
{
    struct output *output = document->output;
    for (size_t i = 0; i < source->events.count; i++) {
        struct span event = take_owned(&rest, LEVEL_EVENT, (int64_t)i);
        output_json_string(
            output, i > 0 ? ",{\"eventConfigName\":" : "{\"eventConfigName\":", source->events.items[i].name);
        output_json_number(output, ",\"eventCount\":", sum(document->profile, event).weight[0]);
        output_string(output, ",\"processes\":[");
        while (event.first < event.end) {
            if (!write_process(document,
                               take_owned(&event, LEVEL_PROCESS, event.first->owner[LEVEL_PROCESS])))
                return false;
            output_string(output, event.first < event.end ? "," : "");
        }
        output_string(output, "]}");
    }
    return true;
}

static void write_device(struct output *output, const struct source *source)
{
    static const char *const type_facts[] = {"hostname", "osrelease", "arch"};
    output_json_string(output, "{\"deviceTime\":", source_fact(source, "hiperf_record_time"));
    for (size_t i = 0; i < COUNT_OF(type_facts); i++) {
        const char *value = source_fact(source, type_facts[i]);
        output_string(output, i > 0 ? " " : ",\"deviceType\":\"");
        output_escaped(output, value, strlen(value), ESCAPE_JSON);
    }
    output_json_string(output, "\",\"osVersion\":", source_fact(source, "osrelease"));
    output_json_string(output, ",\"deviceCommandLine\":", source_fact(source, "cmdline"));
    uint64_t samples = 0;
    for (size_t i = 0; i < source->events.count; i++)
        samples += source->events.items[i].samples;
    output_json_number(output, ",\"totalRecordSamples\":", samples);
}

static void write_thread_names(const struct document *document, bool only_processes)
{
    const struct table *threads = &document->profile->threads;
    const char *separator = "";
    output_string(document->output, only_processes ? ",\"processNameMap\":{" : ",\"threadNameMap\":{");
    for (uint32_t i = 0; i < table_count(threads); i++) {
        const uint32_t tid = *(const uint32_t *)table_key(threads, i, NULL);
        const struct thread_name *thread = table_value(threads, i);
        if (only_processes && thread->pid != tid)
            continue;
        output_format(document->output, "%s\"%" PRId32 "\":", separator, (int32_t)tid);
        output_json_string(document->output, "", profile_text(document->profile, thread->name));
        separator = ",";
    }
    output_char(document->output, '}');
}

static void write_symbols(struct output *output, const struct profile *profile)
{
    output_string(output, ",\"symbolsFileList\":[");
    for (uint32_t i = 0; i < table_count(&profile->files); i++) {
        output_json_string(output, i > 0 ? "," : "", profile_text(profile, profile_file_path(profile, i)));
    }
    output_string(output, "],\"SymbolMap\":{");
    for (uint32_t i = 0; i < table_count(&profile->functions); i++) {
        output_json_number(output, i > 0 ? ",\"" : "\"", i);
        output_json_number(output, "\":{\"file\":", profile_function(profile, i)->file);
        output_json_string(output, ",\"symbol\":", profile_text(profile, profile_function(profile, i)->name));
        output_char(output, '}');
    }
    output_char(output, '}');
}

bool write_json(const struct report *report, struct output *output)
{
    const struct profile *profile = report->profile;
    const size_t count = table_count(&profile->stacks);
    struct owned_stack *stacks = calloc(count + 1, sizeof *stacks);
    if (!stacks)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        const struct stack stack = profile_stack(profile, i);
        stacks[i] =
            (struct owned_stack){{stack.event, strtoll(profile_text(profile, stack.values[0]), NULL, 10),
                                  strtoll(profile_text(profile, stack.values[1]), NULL, 10)},
                                 i};
    }
    qsort(stacks, count, sizeof *stacks, compare_owners);
    struct document document = {.profile = profile, .output = output};
    write_device(output, report->sources[0]);
    write_thread_names(&document, true);
    write_thread_names(&document, false);
    write_symbols(output, profile);
    output_string(output, ",\"recordSampleInfo\":[");
    const bool written = write_events(&document, report->sources[0], (struct span){stacks, stacks + count});
    output_string(output, "]}");
    free(stacks);
    return written;
}
