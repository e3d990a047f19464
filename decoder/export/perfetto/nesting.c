#include "decoder/export/perfetto/nesting.h"

#include <stdlib.h>

enum {
    /* Perfetto refuses a 513th level, and an instant takes one. */
    DEPTH_MAX = 511,
    /* More ends than this with no begin are stray ends rather than a call stack. */
    ENCLOSING_MAX = 64,
};

/* A lane lacks the records between these two times. */
struct loss {
    int64_t from_ns;
    int64_t to_ns;
};

struct lane_history {
    /* From the survey. */
    ARRAY_OF(struct loss) losses;
    int64_t surveyed_ns;
    /* Kept by the export. */
    bool has_started;
    int64_t unbroken_since_ns;
    int64_t last_ns;
    ARRAY_OF(const struct row *) open_rows; /* Where it began slices; they may have ended. */
};

struct slice_stack {
    /* From the survey. */
    const struct lane_history *beginner; /* Of the newest slice. */
    const struct lane_history *ender;    /* Of lanes that end others' slices, that with the newest loss. */
    int64_t balance;                     /* Begins less ends. */
    bool is_stamped;
    bool is_lossy;
    /* Kept by the export. */
    const struct lane_history *listed_by;
    bool has_started;
    uint32_t depth;
    uint32_t deepest;
    uint32_t enclosing;
    uint64_t left_out;
    int64_t start_ns; /* Of the stretch with no known loss. */
    int64_t outermost_ns;
    int64_t last_ns;
};

bool nesting_start(struct nesting *nesting, const struct trace *trace)
{
    while (nesting->lanes.count < trace->lanes.count)
        if (!ARRAY_PUSH(&nesting->lanes, (struct lane_history){.surveyed_ns = -1}))
            return false;
    return true;
}

void nesting_release(struct nesting *nesting)
{
    for (size_t index = 0; index < nesting->lanes.count; index++) {
        free(nesting->lanes.items[index].losses.items);
        free(nesting->lanes.items[index].open_rows.items);
    }
    free(nesting->lanes.items);
    free(nesting->stacks.items);
}

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int64_t newest_loss_ns(const struct lane_history *lane)
{
    return lane->losses.count > 0 ? lane->losses.items[lane->losses.count - 1].to_ns : -1;
}

static bool lost_between(const struct lane_history *lane, int64_t from_ns, int64_t to_ns)
{
    size_t low = 0;
    for (size_t high = lane->losses.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (lane->losses.items[middle].to_ns > from_ns)
            high = middle;
        else
            low = middle + 1;
    }
    return low < lane->losses.count && lane->losses.items[low].from_ns < to_ns;
}

static struct slice_stack *stack_of(struct nesting *nesting, const struct row *row)
{
    while (nesting->stacks.count <= row->number) {
        if (!ARRAY_PUSH(&nesting->stacks, (struct slice_stack){0})) {
            nesting->packets->writer.failed = true;
            return NULL;
        }
    }
    return &nesting->stacks.items[row->number];
}

bool nesting_survey(struct nesting *nesting, const struct record *record, int64_t recorded_ns,
                    const struct track_event *event, const struct row *row)
{
    struct lane_history *lane = &nesting->lanes.items[record->lane->number];
    if (record->missed > 0 && !ARRAY_PUSH(&lane->losses, (struct loss){lane->surveyed_ns, recorded_ns}))
        return false;
    lane->surveyed_ns = recorded_ns;
    if (event->type != UT_EVENT_BEGIN && event->type != UT_EVENT_END)
        return true;

    struct slice_stack *stack = stack_of(nesting, row);
    if (!stack)
        return false;
    stack->is_stamped |= event->stamp == TRACK_STAMP_CONVERTED;
    stack->is_lossy |= lane->losses.count > 0;
    stack->balance += event->type == UT_EVENT_BEGIN ? 1 : -1;
    if (event->type == UT_EVENT_BEGIN)
        stack->beginner = lane;
    else if (stack->beginner && stack->beginner != lane &&
             (!stack->ender || newest_loss_ns(lane) > newest_loss_ns(stack->ender)))
        stack->ender = lane;
    return true;
}

/* Timestamps may put such a track's events in another order than they were recorded in, and none is lost. */
static bool needs_no_repair(const struct slice_stack *stack)
{
    return stack->is_stamped && !stack->is_lossy && stack->balance >= 0 && stack->balance <= DEPTH_MAX;
}

static void end_open_slices(struct nesting *nesting, struct slice_stack *stack, const struct row *row,
                            int64_t time_ns)
{
    stack->last_ns = later(stack->last_ns, time_ns);
    for (stack->left_out = 0; stack->depth > 0; stack->depth--) {
        packet_start_event(nesting->packets, UT_EVENT_END, row->uuid, stack->last_ns);
        packet_add_number(nesting->packets, "utrace_end_lost", TRACK_VALUE_BOOL, true);
        packet_finish_event(nesting->packets);
    }
}

void nesting_follow_lane(struct nesting *nesting, const struct record *record, int64_t recorded_ns)
{
    struct lane_history *lane = &nesting->lanes.items[record->lane->number];
    if (record->missed > 0 || !lane->has_started) {
        for (size_t index = 0; index < lane->open_rows.count; index++) {
            const struct row *row = lane->open_rows.items[index];
            struct slice_stack *stack = &nesting->stacks.items[row->number];
            end_open_slices(nesting, stack, row, stack->is_stamped || stack->depth == 0 ? 0 : lane->last_ns);
            stack->listed_by = NULL;
            stack->has_started = false;
        }
        lane->open_rows.count = 0;
        lane->unbroken_since_ns = recorded_ns;
        lane->has_started = true;
    }
    lane->last_ns = recorded_ns;
}

/* Null if the row's events pass as they are. */
static struct slice_stack *enter(struct nesting *nesting, const struct record *record, const struct row *row,
                                 int64_t time_ns)
{
    struct slice_stack *stack = stack_of(nesting, row);
    if (!stack || needs_no_repair(stack))
        return NULL;
    struct lane_history *lane = &nesting->lanes.items[record->lane->number];
    if (!stack->has_started) {
        /* A nanosecond early, because of two begins at one time Perfetto takes the first written as outer. */
        const int64_t first_ns = time_ns < lane->unbroken_since_ns ? time_ns : lane->unbroken_since_ns;
        stack->start_ns = stack->last_ns = later(first_ns - 1, stack->last_ns);
        stack->deepest = stack->enclosing = 0;
        stack->has_started = true;
    }
    /* One lane's loss is enough to spoil a shared row, but watching the first keeps the lists short. */
    if (!stack->listed_by) {
        stack->listed_by = lane;
        nesting->packets->writer.failed |= !ARRAY_PUSH(&lane->open_rows, row);
    }
    return stack;
}

bool nesting_begin(struct nesting *nesting, const struct record *record, const struct row *row,
                   int64_t time_ns)
{
    struct slice_stack *stack = enter(nesting, record, row, time_ns);
    if (!stack)
        return true;
    /* The thread that ends these slices has lost records that this one still has. */
    if (stack->depth > 0 && stack->ender && lost_between(stack->ender, stack->outermost_ns, time_ns))
        end_open_slices(nesting, stack, row, time_ns);
    if (stack->depth == DEPTH_MAX) {
        stack->left_out++;
        nesting->too_deep++;
        return false;
    }
    if (stack->depth++ == 0)
        stack->outermost_ns = time_ns;
    stack->deepest = stack->depth > stack->deepest ? stack->depth : stack->deepest;
    stack->last_ns = later(stack->last_ns, time_ns);
    return true;
}

/* An end with no begin closes a slice that enclosed all before it, unless slices pass between threads. */
static void supply_begin(struct nesting *nesting, struct slice_stack *stack, const struct row *row,
                         int64_t time_ns)
{
    const bool encloses = !stack->ender && stack->enclosing < ENCLOSING_MAX && stack->deepest < DEPTH_MAX;
    const int64_t begin_ns = encloses ? stack->start_ns : stack->last_ns;
    stack->enclosing += encloses;
    stack->deepest += encloses;
    packet_start_note(nesting->packets, UT_EVENT_BEGIN, row->uuid, begin_ns < time_ns ? begin_ns : time_ns,
                      "(begin lost)");
    packet_finish_event(nesting->packets);
}

bool nesting_end(struct nesting *nesting, const struct record *record, const struct row *row, int64_t time_ns)
{
    struct slice_stack *stack = enter(nesting, record, row, time_ns);
    if (!stack)
        return true;
    if (stack->left_out > 0) {
        stack->left_out--;
        return false;
    }
    if (stack->depth > 0)
        stack->depth--;
    else
        supply_begin(nesting, stack, row, time_ns);
    stack->last_ns = later(stack->last_ns, time_ns);
    return true;
}

void nesting_end_state(struct nesting *nesting, const struct row *row, int64_t time_ns)
{
    struct slice_stack *stack = stack_of(nesting, row);
    if (!stack || stack->depth == 0)
        return;
    stack->depth--;
    stack->last_ns = later(stack->last_ns, time_ns);
    packet_start_event(nesting->packets, UT_EVENT_END, row->uuid, stack->last_ns);
    packet_finish_event(nesting->packets);
}
