#include "decoder/reader/perf/tasks.h"

#include <stdlib.h>

struct period {
    uint64_t moment; /* When it began. */
    union {
        const char *name;
        struct address_space *space;
    };
};

typedef ARRAY_OF(struct period) period_list;

struct perf_tasks {
    struct table names;  /* period_list, by tid. */
    struct table spaces; /* period_list, by pid. */
    ARRAY_OF(struct address_space *) all_spaces;
    struct address_space kernel;
};

static void release_histories(struct table *histories)
{
    for (uint32_t i = 0; i < table_count(histories); i++)
        free(((period_list *)table_value(histories, i))->items);
    table_release(histories);
}

void perf_tasks_free(struct perf_tasks *tasks)
{
    if (!tasks)
        return;
    for (size_t i = 0; i < tasks->all_spaces.count; i++) {
        address_space_release(tasks->all_spaces.items[i]);
        free(tasks->all_spaces.items[i]);
    }
    address_space_release(&tasks->kernel);
    release_histories(&tasks->names);
    release_histories(&tasks->spaces);
    free(tasks->all_spaces.items);
    free(tasks);
}

static bool is_timed(const struct perf_recording *recording)
{
    const struct perf_event *first = &recording->events.items[0];
    return first->sample_id_all && first->sample_type & SAMPLE_TIME;
}

uint64_t perf_sample_moment(const struct perf_recording *recording, const struct perf_record *record,
                            const struct perf_sample *sample)
{
    if (!is_timed(recording))
        return record->number;
    return sample->event->sample_type & SAMPLE_TIME ? sample->time : UINT64_MAX;
}

static const struct period *latest(const struct table *histories, uint32_t id)
{
    const period_list *history = table_get(histories, &id, sizeof id);
    return history ? &history->items[history->count - 1] : NULL;
}

static bool begin_period(struct table *histories, uint32_t id, struct period period)
{
    period_list *history = table_put(histories, &id, sizeof id);
    return history && ARRAY_PUSH(history, period);
}

static struct address_space *begin_space(struct perf_tasks *tasks, uint32_t pid, uint64_t moment,
                                         const struct address_space *parent)
{
    struct address_space *space = calloc(1, sizeof *space);
    if (!space || !ARRAY_PUSH(&tasks->all_spaces, space)) {
        free(space);
        return NULL;
    }
    if (parent)
        space->inherited = parent->maps.count > 0 ? (struct space_state){parent, (uint32_t)parent->maps.count}
                                                  : parent->inherited;
    return begin_period(&tasks->spaces, pid, (struct period){moment, .space = space}) ? space : NULL;
}

static bool apply_fork(struct perf_tasks *tasks, const struct perf_change *change, uint64_t moment)
{
    const struct period *name = latest(&tasks->names, change->fork.parent_tid);
    if (name && !begin_period(&tasks->names, change->tid, (struct period){moment, .name = name->name}))
        return false;
    if (change->pid == change->fork.parent_pid || change->pid != change->tid)
        return true;
    const struct period *parent =
        change->fork.inherits_maps ? latest(&tasks->spaces, change->fork.parent_pid) : NULL;
    return begin_space(tasks, change->pid, moment, parent ? parent->space : NULL) != NULL;
}

static bool apply(struct perf_tasks *tasks, const struct perf_change *change, uint64_t moment)
{
    if (change->kind == CHANGE_NAME)
        return begin_period(&tasks->names, change->tid, (struct period){moment, .name = change->name});
    if (change->kind == CHANGE_FORK)
        return apply_fork(tasks, change, moment);
    struct address_space *space = &tasks->kernel;
    if (change->kind == CHANGE_USER_MAP) {
        const struct period *current = latest(&tasks->spaces, change->pid);
        space = current ? current->space : begin_space(tasks, change->pid, 0, NULL);
    }
    struct perf_map map = change->map;
    map.moment = moment;
    return space && ARRAY_PUSH(&space->maps, map);
}

static int compare_changes(const void *left, const void *right)
{
    const struct perf_change *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->number, b->number);
}

struct perf_tasks *perf_tasks_create(const struct perf_recording *recording, perf_changes *changes)
{
    struct perf_tasks *tasks = calloc(1, sizeof *tasks);
    if (!tasks)
        return NULL;
    tasks->names.value_size = tasks->spaces.value_size = sizeof(period_list);
    const bool timed = is_timed(recording);
    if (timed)
        ARRAY_SORT(changes, compare_changes);
    bool going = true;
    for (size_t i = 0; going && i < changes->count; i++) {
        const struct perf_change *change = &changes->items[i];
        going = apply(tasks, change, timed ? change->time : change->number);
    }
    free(changes->items);
    *changes = (perf_changes){0};
    uint32_t version = 1;
    for (size_t i = 0; going && i < tasks->all_spaces.count; i++) {
        struct address_space *space = tasks->all_spaces.items[i];
        space->first_version = version;
        version += (uint32_t)space->maps.count + 1;
        going = address_space_index(space);
    }
    if (going && address_space_index(&tasks->kernel))
        return tasks;
    perf_tasks_free(tasks);
    return NULL;
}

/*
 * How many of some items, `stride` bytes apart and in order, had begun by `moment`. It narrows the view to
 * the time for which that holds.
 */
static uint32_t count_begun(const uint64_t *first_moment, size_t count, size_t stride, uint64_t moment,
                            struct perf_view *view)
{
    size_t low = 0;
    while (low < count) {
        const size_t middle = low + (count - low) / 2;
        const uint64_t begun = first_moment[middle * (stride / sizeof *first_moment)];
        if (begun <= moment) {
            low = middle + 1;
            view->from = begun > view->from ? begun : view->from;
        } else {
            count = middle;
            view->to = begun - 1 < view->to ? begun - 1 : view->to;
        }
    }
    return (uint32_t)low;
}

/* Before its first period, a task is taken to have been as in that one. */
static const struct period *period_at(const struct table *histories, uint32_t id, uint64_t moment,
                                      struct perf_view *view)
{
    const period_list *history = table_get(histories, &id, sizeof id);
    if (!history)
        return NULL;
    const uint32_t begun =
        count_begun(&history->items->moment, history->count, sizeof *history->items, moment, view);
    return &history->items[begun > 0 ? begun - 1 : 0];
}

static struct space_state state_at(const struct address_space *space, uint64_t moment, struct perf_view *view)
{
    const struct perf_map *maps = space->maps.items;
    return (struct space_state){
        space, maps ? count_begun(&maps->moment, space->maps.count, sizeof *maps, moment, view) : 0};
}

struct perf_view perf_tasks_view(const struct perf_tasks *tasks, uint32_t pid, uint32_t tid, uint64_t moment)
{
    struct perf_view view = {.to = UINT64_MAX, .pid = pid};
    const struct period *name = period_at(&tasks->names, tid, moment, &view);
    const struct period *space = period_at(&tasks->spaces, pid, moment, &view);
    view.name = name ? name->name : tid == 0 ? "swapper" : NULL;
    if (space)
        view.user = state_at(space->space, moment, &view);
    view.kernel = state_at(&tasks->kernel, moment, &view);
    return view;
}
