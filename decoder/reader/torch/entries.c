#include "decoder/reader/torch/entries.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    ENTRIES_MAX = 1 << 18,
    /* A pickle can name one long list again and again, so only the start of each is read. */
    FRAMES_MAX = 64,
    TENSORS_MAX = 16,
    DIMENSIONS_MAX = 16,
};

static const char no_memory[] = "out of memory";

static int64_t number_in(const struct tree *tree, node_id dict, const char *key, int64_t fallback)
{
    return tree_number(tree, tree_member(tree, dict, key), fallback);
}

/* As much of it as any field holds. */
static struct text text_in(const struct tree *tree, node_id dict, const char *key)
{
    const struct text text = tree_text(tree, tree_member(tree, dict, key));
    return (struct text){text.bytes, MIN(text.size, TORCH_STACK_SIZE)};
}

static bool has_word(struct text text, const char *word)
{
    return memmem(text.bytes, text.size, word, strlen(word)) != NULL;
}

static void copy_text(char *to, size_t room, struct text text)
{
    snprintf(to, room, "%.*s", (int)MIN(text.size, room), text.bytes);
}

static struct text group_name(const struct tree *tree, node_id entry)
{
    const struct text name = tree_text(tree, tree_item(tree, tree_member(tree, entry, "process_group"), 0));
    return (struct text){name.bytes, MIN(name.size, sizeof((struct ut_group *)NULL)->name - 1)};
}

static bool is_of_the_world(const struct tree *tree, node_id entry)
{
    return text_equals(tree_text(tree, tree_item(tree, tree_member(tree, entry, "process_group"), 1)),
                       text_from("default_pg"));
}

/* "[0, 2, 4]". Leaves `ranks` empty if one is too high. */
static bool parse_ranks(struct text text, torch_ranks *ranks)
{
    ranks->count = 0;
    for (uint32_t at = 0; at < text.size; at++) {
        uint32_t rank = 0;
        const uint32_t start = at;
        for (; at < text.size && text.bytes[at] >= '0' && text.bytes[at] <= '9' && rank < TORCH_RANKS_MAX;
             at++)
            rank = 10 * rank + (uint32_t)(text.bytes[at] - '0');
        if (rank >= TORCH_RANKS_MAX) {
            ranks->count = 0;
            break;
        }
        if (at > start && !ARRAY_PUSH(ranks, rank))
            return false;
    }
    return true;
}

/* gloo lists the world under the name "", and only while it has no other group. */
static const char *read_groups(struct torch_dump *dump)
{
    const struct tree *tree = dump->tree;
    const node_id config = tree_member(tree, tree->root, "pg_config");
    uint64_t text_size = 0;
    for (size_t i = 0; i + 1 < tree_count(tree, config); i += 2) {
        const struct text name = tree_text(tree, tree_item(tree, config, i));
        const node_id group = tree_item(tree, config, i + 1);
        const struct text list = tree_text(tree, tree_member(tree, group, "ranks"));
        if ((text_size += list.size) > 64 * TORCH_RANKS_MAX)
            return "its groups have too many members";
        torch_ranks *ranks =
            table_put(&dump->groups, name.bytes, MIN(name.size, sizeof((struct ut_group *)NULL)->name - 1));
        if (!ranks || !parse_ranks(list, ranks))
            return no_memory;
        const bool is_world =
            name.size == 0 || text_equals(text_in(tree, group, "desc"), text_from("default_pg"));
        if (is_world && ranks->count > 0 && ranks->items[ranks->count - 1] == ranks->count - 1)
            dump->world_size = (uint32_t)ranks->count;
    }
    return NULL;
}

/* "nccl:send 0->1" and "nccl:recv 1<-0" name ranks within the group. -1 if the dump does not tell the peer.
 */
static int32_t find_peer(const struct torch_dump *dump, node_id entry, struct text name)
{
    char text[64];
    copy_text(text, sizeof text, name);
    const char *arrow = strstr(text, "->") ? strstr(text, "->") : strstr(text, "<-");
    const unsigned long member = arrow ? strtoul(arrow + 2, NULL, 10) : TORCH_RANKS_MAX;
    const struct text group = group_name(dump->tree, entry);
    const torch_ranks *ranks = table_get(&dump->groups, group.bytes, group.size);
    if (ranks && ranks->count > 0)
        return member < ranks->count ? (int32_t)ranks->items[member] : -1;
    return member < TORCH_RANKS_MAX && is_of_the_world(dump->tree, entry) ? (int32_t)member : -1;
}

static bool is_message(const struct tree *tree, node_id entry)
{
    const struct text name = text_in(tree, entry, "profiling_name");
    return number_in(tree, entry, "is_p2p", 0) || has_word(name, ":send") || has_word(name, ":recv");
}

static int64_t batch_number(const struct tree *tree, node_id entry)
{
    return number_in(tree, entry, is_message(tree, entry) ? "p2p_seq_id" : "collective_seq_id",
                     number_in(tree, entry, "seq_id", -1));
}

/* Operations that are launched together share a number, and only the last entry of them has their state. */
static bool are_of_one_batch(const struct tree *tree, node_id entry, node_id last)
{
    return is_message(tree, entry) == is_message(tree, last) &&
           batch_number(tree, entry) == batch_number(tree, last) &&
           text_equals(group_name(tree, entry), group_name(tree, last));
}

static bool add_step(struct torch_dump *dump, struct torch_step step, enum ut_phase phase, int64_t time_ns)
{
    step.phase = phase;
    step.time_ns = time_ns;
    step.order = (uint32_t)dump->steps.count;
    step.follows_a_gap &= phase == UT_PHASE_ISSUED || phase == UT_PHASE_QUEUED || phase == UT_PHASE_ENTERED;
    return ARRAY_PUSH(&dump->steps, step);
}

/*
 * gloo records no times but the first, and retires an operation that has timed out like one that has
 * finished. So a rank's newest may be either, once its time is up.
 */
static bool add_steps(struct torch_dump *dump, struct torch_step step, node_id holder, bool is_newest)
{
    const struct tree *tree = dump->tree;
    const struct text state = text_in(tree, holder, "state");
    const bool is_gloo = has_word(text_in(tree, holder, "profiling_name"), "gloo:");
    const bool is_retired = number_in(tree, holder, "retired", 0);
    const bool is_finished = has_word(state, "completed") || (is_retired && is_gloo);
    const int64_t issued_ns = MIN(MAX(number_in(tree, step.entry, "time_created_ns", 0), 1), INT64_MAX - 2);
    const int64_t start_ns = number_in(tree, holder, "time_discovered_started_ns", 0);
    const int64_t started_ns = MIN(MAX(start_ns, issued_ns + 1), INT64_MAX - 1);
    const int64_t ended_ns = MAX(number_in(tree, holder, "time_discovered_completed_ns", 0), started_ns + 1);
    if (is_message(tree, step.entry) && step.peer < 0)
        return add_step(dump, step, UT_PHASE_ENTERED, issued_ns) &&
               (!is_finished || add_step(dump, step, UT_PHASE_LEFT, issued_ns + 1));
    if (is_gloo && is_retired && is_newest &&
        (dump->taken_ns - issued_ns) / 1000000 >= number_in(tree, holder, "timeout_ms", INT64_MAX))
        return add_step(dump, step, UT_PHASE_QUEUED, issued_ns);
    return add_step(dump, step, UT_PHASE_ISSUED, issued_ns) &&
           ((start_ns <= 0 && !has_word(state, "started")) ||
            add_step(dump, step, UT_PHASE_STARTED, started_ns)) &&
           (!(is_finished || is_retired) ||
            add_step(dump, step, is_finished ? UT_PHASE_FINISHED : UT_PHASE_FAILED, ended_ns));
}

/*
 * PyTorch counts all of a rank's messages together, so those of one peer can be counted only from the first
 * entry. Without that, the two ends get odd and even numbers, which makes the diagnosis pair them by order.
 */
static bool number_message(struct table *counts, const struct tree *tree, struct torch_step *step,
                           bool is_whole)
{
    struct {
        int32_t peer;
        uint32_t is_receive;
        char group[64];
    } key = {step->peer, step->is_receive, ""};
    copy_text(key.group, sizeof key.group, group_name(tree, step->entry));
    uint64_t *count = table_put(counts, &key, sizeof key);
    if (count)
        step->sequence = is_whole
                             ? (*count)++
                             : 2 * (uint64_t)number_in(tree, step->entry, "record_id", 0) + step->is_receive;
    return count != NULL;
}

static const char *read_entries(struct torch_dump *dump, node_id entries, struct table *counts)
{
    const struct tree *tree = dump->tree;
    const size_t count = tree_count(tree, entries);
    const bool is_whole =
        (uint64_t)number_in(tree, tree_item(tree, entries, count - 1), "record_id", -1) + 1 <= count;
    uint64_t next_id = 0;
    bool follows_a_gap = false;
    for (size_t i = 0, last = 0; i < count; i++) {
        const node_id entry = tree_item(tree, entries, i);
        const struct text name = text_in(tree, entry, "profiling_name");
        if (name.size == 0 || batch_number(tree, entry) < 0)
            return "an entry lacks its profiling_name or its sequence number";
        const uint64_t id = (uint64_t)number_in(tree, entry, "record_id", (int64_t)next_id);
        follows_a_gap |= id != next_id;
        next_id = id + 1;
        for (last = MAX(last, i);
             last + 1 < count && are_of_one_batch(tree, entry, tree_item(tree, entries, last + 1));)
            last++;
        struct torch_step step = {.sequence = (uint64_t)batch_number(tree, entry),
                                  .entry = entry,
                                  .peer = -1,
                                  .is_receive = has_word(name, ":recv"),
                                  .follows_a_gap = follows_a_gap};
        if (is_message(tree, entry) ? has_word(name, ":coalesced") : i < last)
            continue;
        if (is_message(tree, entry) && (step.peer = find_peer(dump, entry, name)) >= 0 &&
            !number_message(counts, tree, &step, is_whole))
            return no_memory;
        const node_id final = tree_item(tree, entries, last);
        const bool has_holder = has_word(text_in(tree, final, "profiling_name"), ":coalesced");
        if (!add_steps(dump, step, has_holder ? final : entry, i + 1 == count))
            return no_memory;
        follows_a_gap = false;
    }
    return NULL;
}

static int compare_steps(const void *a, const void *b)
{
    const struct torch_step *first = a, *second = b;
    return first->time_ns != second->time_ns ? COMPARE(first->time_ns, second->time_ns)
                                             : COMPARE(first->order, second->order);
}

const char *torch_dump_read(struct torch_dump *dump)
{
    const struct tree *tree = dump->tree;
    const node_id entries = tree_member(tree, tree->root, "entries");
    dump->groups = (struct table){.value_size = sizeof(torch_ranks)};
    if (!entries && !tree_member(tree, tree->root, "pg_config"))
        return "it has neither 'entries' nor 'pg_config', as a dump of PyTorch's flight recorder has";
    if (tree_count(tree, entries) > ENTRIES_MAX)
        return "it has more than 262,144 entries";
    struct table counts = {.value_size = sizeof(uint64_t)};
    const char *fault = read_groups(dump);
    fault = fault ? fault : read_entries(dump, entries, &counts);
    table_release(&counts);
    ARRAY_SORT(&dump->steps, compare_steps);
    dump->has_lost_all =
        dump->steps.count == 0 && tree_count(tree, tree_member(tree, tree->root, "pg_status")) > 0;
    return fault;
}

void torch_dump_release(struct torch_dump *dump)
{
    for (uint32_t i = 0; i < table_count(&dump->groups); i++)
        free(((torch_ranks *)table_value(&dump->groups, i))->items);
    table_release(&dump->groups);
    free(dump->steps.items);
}

/* Appends what fits, and returns whether all did. */
static __attribute__((format(printf, 4, 5))) bool append(char *text, size_t room, size_t *length,
                                                         const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const size_t wanted = (size_t)vsnprintf(text + *length, room - *length, format, arguments);
    va_end(arguments);
    const bool fits = wanted < room - *length;
    *length = fits ? *length + wanted : room - 1;
    return fits;
}

/* "[2,4] [8]". Returns the number of elements. */
static uint64_t describe_sizes(char *text, size_t room, const struct tree *tree, node_id tensors)
{
    uint64_t total = 0;
    size_t length = 0;
    for (size_t i = 0; i < MIN(tree_count(tree, tensors), TENSORS_MAX); i++) {
        const node_id sizes = tree_item(tree, tensors, i);
        uint64_t elements = 1;
        append(text, room, &length, "%s[", i ? " " : "");
        for (size_t j = 0; j < MIN(tree_count(tree, sizes), DIMENSIONS_MAX); j++) {
            const int64_t size = tree_number(tree, tree_item(tree, sizes, j), 0);
            elements *= (uint64_t)size;
            if (length + 1 < room)
                append(text, room, &length, "%s%" PRId64, j ? "," : "", size);
        }
        append(text, room, &length, "]");
        total += elements;
    }
    return total;
}

static bool is_the_programs(struct text file)
{
    return file.size > 0 && !has_word(file, "-packages/torch/") && !has_word(file, "torch/distributed/") &&
           (has_word(file, ".py") || file.bytes[0] == '<');
}

/* From the innermost frame that is not PyTorch's own, in whole lines. Returns its length. */
static size_t describe_stack(char text[TORCH_STACK_SIZE], const struct tree *tree, node_id frames)
{
    const size_t count = MIN(tree_count(tree, frames), FRAMES_MAX);
    size_t first = 0, length = 0;
    while (first < count && !is_the_programs(text_in(tree, tree_item(tree, frames, first), "filename")))
        first++;
    for (size_t i = first < count ? first : 0; i < count; i++) {
        const node_id frame = tree_item(tree, frames, i);
        const struct text file = text_in(tree, frame, "filename"), function = text_in(tree, frame, "name");
        const size_t before = length;
        if (!append(text, TORCH_STACK_SIZE, &length, "%s%.*s:%" PRId64 " in %.*s", length ? "\n" : "",
                    (int)file.size, file.bytes, number_in(tree, frame, "line", 0), (int)function.size,
                    function.bytes)) {
            length = before;
            break;
        }
    }
    text[length] = '\0';
    return length;
}

/* In the others, such as all_to_all, gather and barrier, the ranks' inputs may rightly differ. */
static bool has_equal_inputs(struct text name)
{
    return !has_word(name, "sparse") && !has_word(name, "_v") && !has_word(name, "barrier") &&
           (has_word(name, "reduce") || has_word(name, "broadcast") || has_word(name, "all_gather") ||
            has_word(name, "allgather"));
}

uint32_t torch_record_fill(struct torch_record *record, const struct tree *tree,
                           const struct torch_step *step)
{
    const node_id entry = step->entry;
    const struct text name = text_in(tree, entry, "profiling_name");
    memset(record, 0, offsetof(struct torch_record, stack_text));
    record->seq = step->sequence;
    record->record_id = (uint64_t)number_in(tree, entry, "record_id", 0);
    record->peer = step->peer;
    record->phase = (uint8_t)step->phase;
    record->direction = step->is_receive;
    copy_text(record->group, sizeof record->group, group_name(tree, entry));
    copy_text(record->call, sizeof record->call, name);
    const uint64_t elements = describe_sizes(record->input_sizes, sizeof record->input_sizes, tree,
                                             tree_member(tree, entry, "input_sizes"));
    describe_sizes(record->output_sizes, sizeof record->output_sizes, tree,
                   tree_member(tree, entry, "output_sizes"));
    if (step->peer >= 0 || has_equal_inputs(name)) {
        record->elements = elements;
        copy_text(record->dtype, sizeof record->dtype,
                  tree_text(tree, tree_item(tree, tree_member(tree, entry, "input_dtypes"), 0)));
    }
    const bool is_issue =
        step->phase == UT_PHASE_ISSUED || step->phase == UT_PHASE_QUEUED || step->phase == UT_PHASE_ENTERED;
    const size_t length =
        is_issue ? describe_stack(record->stack_text, tree, tree_member(tree, entry, "frames")) : 0;
    record->stack = (uint16_t)length;
    return (uint32_t)(offsetof(struct torch_record, stack_text) + length);
}
