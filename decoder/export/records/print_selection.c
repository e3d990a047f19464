/* The threads take turns to read a batch of records, format their batches side by side, and write in turn. */
#include "decoder/export/records/print_selection.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "decoder/export/records/printer_state.h"
#include "decoder/reader/query/name_list.h"

enum {
    /* Reading is a good part of the work and is done in turns, so more would only wait. */
    WORKERS_MAX = 8,
    /* Batches that are read but not written: each worker's two pages, and one that waits for a page. */
    UNWRITTEN_MAX = 3 * WORKERS_MAX,
    BATCH_RECORDS = 2048,
    /* With more lanes than fit the cache, the heads of lines are fetched some records early. */
    CACHED_LANES = 2048,
    FETCHED_AHEAD = 8,
    /* Waking from a sleep takes about as long as a batch, so a worker first yields this often. */
    YIELDS_MAX = 200,
    BATCH_BYTES = 256 << 10,
    BATCH_BLOCKS = BATCH_BYTES / (32 << 10), /* As the runtime writes them. */
    /* A track event's bytes, and its arguments, of which each takes four bytes or more. */
    COPY_MAX = UT_SPANNING_MAX + UT_SPANNING_MAX / 4 * sizeof(struct value_item) + 4096,
};

/* The lines of a batch, or the last of them if they are too many. */
struct page {
    struct output output;
    uint64_t free_after; /* So many batches have been written. */
    bool is_whole;
    char text[1 << 20];
};

struct printing {
    const struct trace *trace;
    struct print_options options;
    struct output *output;

    pthread_mutex_t reading_lock;
    struct selection *selection;
    struct record_printer *preparer;
    uint64_t batches_read;
    uint64_t spare_threads;
    bool has_ended;

    pthread_mutex_t writing_lock;
    pthread_cond_t turn_changed;
    _Atomic uint64_t batches_written; /* Without the lock it is only a hint of when to take that. */
    _Atomic bool has_failed;
    struct page *waiting[UNWRITTEN_MAX]; /* By batch number, modulo their count. */
};

struct worker {
    struct output output; /* First, so that await_turn finds the rest. */
    struct printing *printing;
    uint64_t batch;
    size_t count;
    struct record records[BATCH_RECORDS];
    const struct track_event *events[BATCH_RECORDS];
    size_t copied;
    _Alignas(16) uint8_t copies[BATCH_BYTES + COPY_MAX];
    struct page pages[2]; /* So a quicker worker need not keep step with a slower. */
    char room[WHOLE_BLOCK_MAX];
};

static void *copy(struct worker *worker, const void *bytes, size_t size)
{
    uint8_t *to = worker->copies + worker->copied;
    worker->copied += (size + 15) / 16 * 16;
    return size > 0 ? memcpy(to, bytes, size) : to;
}

/* The parser reuses its event, and learns more of a track as it goes. */
static const struct track_event *copy_event(struct worker *worker, const struct track_event *parsed)
{
    struct track_event *event = copy(worker, parsed, sizeof *parsed);
    event->track = copy(worker, parsed->track, sizeof *parsed->track);
    event->args.items = copy(worker, parsed->args.items, parsed->args.count * sizeof *parsed->args.items);
    event->flows.items = copy(worker, parsed->flows.items, parsed->flows.count * sizeof *parsed->flows.items);
    return event;
}

/* False if the records have ended. */
static bool read_batch(struct worker *worker)
{
    struct printing *printing = worker->printing;
    for (; worker->count < BATCH_RECORDS && worker->copied < BATCH_BYTES; worker->count++) {
        const struct record *next = selection_next(printing->selection);
        if (!next)
            return false;
        struct record *record = &worker->records[worker->count];
        const struct track_event **event = &worker->events[worker->count];
        *record = *next;
        record->payload = copy(worker, next->payload, next->size);
        *event = NULL;
        if (!record->is_track_event)
            continue;
        if (!(*event = track_event_parse(printing->preparer->options.events, record)))
            return false;
        *event = copy_event(worker, *event);
    }
    return true;
}

static void lock_soon(pthread_mutex_t *lock)
{
    for (int i = 0; i < YIELDS_MAX; i++, sched_yield()) {
        if (pthread_mutex_trylock(lock) == 0)
            return;
    }
    pthread_mutex_lock(lock);
}

/* Returns with writing_lock held. */
static void await_written(struct printing *printing, uint64_t batches)
{
    for (int i = 0; i < YIELDS_MAX && printing->batches_written < batches; i++)
        sched_yield();
    lock_soon(&printing->writing_lock);
    while (printing->batches_written < batches)
        pthread_cond_wait(&printing->turn_changed, &printing->writing_lock);
}

static void await_turn(struct output *output)
{
    struct worker *worker = (struct worker *)output;
    struct printing *printing = worker->printing;
    await_written(printing, worker->batch);
    pthread_mutex_unlock(&printing->writing_lock);
    if (printing->has_failed)
        output->next = output->buffer;
}

/* The first is preferred, as it is in the cache. */
static struct page *take_page(struct worker *worker)
{
    struct printing *printing = worker->printing;
    struct page *page = worker->pages;
    page += page[0].free_after > MAX(printing->batches_written, page[1].free_after);
    await_written(printing, page->free_after);
    pthread_mutex_unlock(&printing->writing_lock);
    worker->output.next = worker->output.buffer = page->text;
    worker->output.end = page->text + sizeof page->text;
    return page;
}

/* The worker whose turn it is writes its page, and then those that waited for it. */
static void hand_in(struct printing *printing, struct page *page)
{
    uint64_t batch = page->free_after - 1;
    lock_soon(&printing->writing_lock);
    printing->waiting[batch % UNWRITTEN_MAX] = page;
    while (batch == printing->batches_written && (page = printing->waiting[batch % UNWRITTEN_MAX])) {
        pthread_mutex_unlock(&printing->writing_lock);
        if (!printing->has_failed)
            output_flush(&page->output);
        lock_soon(&printing->writing_lock);
        if (page->output.error != 0)
            printing->output->error = page->output.error;
        if (!page->is_whole || page->output.error != 0)
            printing->has_failed = true;
        printing->waiting[batch % UNWRITTEN_MAX] = NULL;
        printing->batches_written = ++batch;
        pthread_cond_broadcast(&printing->turn_changed);
    }
    pthread_mutex_unlock(&printing->writing_lock);
}

static void print_batch(struct worker *worker, struct record_printer *printer)
{
    struct printing *printing = worker->printing;
    struct page *page = take_page(worker);
    const bool prefetches = printing->trace->lanes.count > CACHED_LANES;
    bool is_printed = printer != NULL;
    for (size_t i = 0; is_printed && i < worker->count; i++) {
        if (prefetches && i + 2 * FETCHED_AHEAD < worker->count) {
            __builtin_prefetch(&printer->lanes[worker->records[i + 2 * FETCHED_AHEAD].lane_number]);
            const struct origin *origin = &printer->lanes[worker->records[i + FETCHED_AHEAD].lane_number];
            for (uint32_t at = 0; origin->text && at < origin->size + 64; at += 64)
                __builtin_prefetch(origin->text + at);
        }
        is_printed = record_printer_line(printer, &worker->records[i], worker->events[i]);
    }
    page->output = worker->output;
    page->output.before_flush = NULL;
    page->is_whole = is_printed;
    page->free_after = worker->batch + 1;
    hand_in(printing, page);
}

/* It decompresses more blocks than a batch uses up, and goes on with that for as long as another reads. */
static void lock_reading(struct worker *worker)
{
    struct printing *printing = worker->printing;
    struct merge *merge = selection_merge(printing->selection);
    for (int blocks = 1; merge_help(merge, worker->room); blocks++) {
        if (blocks >= BATCH_BLOCKS && pthread_mutex_trylock(&printing->reading_lock) == 0)
            return;
    }
    lock_soon(&printing->reading_lock);
}

/* Each worker starts the next once it has filled a batch, so a small input starts none. */
static void *work(void *argument)
{
    struct printing *printing = argument;
    struct worker *worker = calloc(1, sizeof *worker);
    if (!worker) {
        printing->has_failed = !diag_no_memory(printing->trace->diag);
        return NULL;
    }
    worker->printing = printing;
    worker->output = (struct output){
        .fd = printing->output->fd, .is_terminal = printing->output->is_terminal, .before_flush = await_turn};
    struct record_printer *printer =
        record_printer_create(printing->trace, &printing->options, &worker->output);
    pthread_t next;
    bool has_next = false;
    for (bool has_more = true; has_more; print_batch(worker, printer)) {
        worker->count = worker->copied = 0;
        lock_reading(worker);
        worker->batch = printing->batches_read++;
        has_more = !printing->has_ended && !printing->has_failed && read_batch(worker);
        printing->has_ended = !has_more;
        if (has_more && !has_next && printing->spare_threads > 0) {
            printing->spare_threads--;
            has_next = pthread_create(&next, NULL, work, printing) == 0;
        }
        pthread_mutex_unlock(&printing->reading_lock);
    }
    await_written(printing, worker->batch + 1);
    pthread_mutex_unlock(&printing->writing_lock);
    if (has_next)
        pthread_join(next, NULL);
    for (size_t i = 0; printer && i < printing->options.field_count; i++)
        printing->preparer->arguments_met[i] |= printer->arguments_met[i];
    record_printer_free(printer);
    free(worker);
    return NULL;
}

static void print_all(struct printing *printing)
{
    if (printing->spare_threads > 0 || printing->trace->lanes.count > CACHED_LANES) {
        merge_expect_help(selection_merge(printing->selection));
        work(printing);
        return;
    }
    printing->has_failed = !record_printer_selection(printing->preparer, printing->selection);
}

static bool is_field(const char *path, const struct layout_list *layouts)
{
    struct record_types types = {0};
    bool is_found = false;
    for (size_t i = 0; !is_found && i < layouts->count; i++) {
        const struct record_type *type = record_types_get(&types, layouts->items[i]);
        is_found = !type || column_find(type, path, &(struct column){0});
    }
    record_types_release(&types);
    return is_found;
}

/* A pager or grep at the other end would share the terminal with the progress line. */
static bool is_pipe(const struct output *output)
{
    struct stat status;
    return fstat(output->fd, &status) == 0 && S_ISFIFO(status.st_mode);
}

void print_selection(const struct trace *trace, struct selection *selection, struct print_options options,
                     uint64_t threads, struct output *output)
{
    const struct selection_scope *scope = selection_scope(selection);
    const struct layout_list *all = &scope->all;
    /* A track event can have an argument of any name, so with those the check must wait for the end. */
    for (size_t i = 0; i < options.field_count && !all->has_track_events; i++) {
        if (!is_field(options.fields[i], all)) {
            refuse_unknown_field("--fields", options.fields[i], all->items, all->count, trace->diag);
            diag_blame_usage(trace->diag);
            return;
        }
    }
    if (scope->spans_hosts)
        diag_warning(
            trace->diag,
            "records of different hosts or boots are merged by their wall clocks, which "
            "are assumed to agree; any skew shifts the order between hosts, never within one thread");
    options.origin_ns = scope->fault_ns;
    options.layouts = scope->taken.items;
    options.layout_count = scope->taken.count;
    options.has_track_events = scope->taken.has_track_events;
    /* Each worker keeps the head of a line for each lane. */
    const uint64_t workers_max = MIN(WORKERS_MAX, 2 + 100000 / (scope->lanes.count + 1));
    struct printing printing = {trace,
                                options,
                                output,
                                PTHREAD_MUTEX_INITIALIZER,
                                selection,
                                .preparer = record_printer_create(trace, &options, output),
                                .spare_threads = MIN(threads, workers_max) - 1,
                                .writing_lock = PTHREAD_MUTEX_INITIALIZER,
                                .turn_changed = PTHREAD_COND_INITIALIZER};
    printing.options.omits_header = true;
    output_flush(output);
    if (printing.preparer && output->error == 0 && selection_start(selection, !is_pipe(output))) {
        print_all(&printing);
        for (size_t i = 0; i < options.field_count && !printing.has_failed; i++) {
            if (!printing.preparer->arguments_met[i] && !is_field(options.fields[i], all))
                diag_warning(trace->diag,
                             "--fields: no struct, and no track event that was printed, has '%s'",
                             options.fields[i]);
        }
    }
    record_printer_free(printing.preparer);
}
