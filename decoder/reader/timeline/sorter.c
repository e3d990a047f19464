#include "decoder/reader/timeline/sorter.h"

#include <stdlib.h>
#include <string.h>

enum {
    RUN_SIZE = 6 << 20,
    READ_SIZE = 16 * 1024,
    /* A key is a time, a rank, and in these bits a place: of an item in its run, or of a run. */
    PLACE_MASK = (1 << 20) - 1,
};

/* Before each item. */
struct head {
    int64_t time_ns;
    uint64_t rank;
    uint64_t size;
};

struct sorted_run {
    struct windowed_store store;
    struct store_window window;
    uint64_t offset;
    uint64_t size; /* Of the item at `offset`. */
};

static unsigned __int128 key_of(const struct head *head, size_t place)
{
    return (unsigned __int128)head->time_ns << 66 | (unsigned __int128)head->rank << 20 |
           (PLACE_MASK - place);
}

static size_t first_place(const struct sorter *sorter)
{
    return PLACE_MASK - (size_t)(sorter->keys.items[0] & PLACE_MASK);
}

static bool store_run(struct sorter *sorter)
{
    const size_t size = sorter->pending.count;
    if (size == 0)
        return true;
    uint8_t *sorted = malloc(size);
    if (!sorted || !(sorter->stores || (sorter->stores = stores_create(sorter->diag))) ||
        !ARRAY_RESERVE(&sorter->runs, sorter->runs.count + 1)) {
        free(sorted);
        return diag_no_memory(sorter->diag);
    }
    heap_order(&sorter->keys);
    for (uint8_t *to = sorted; sorter->keys.count > 0; heap_drop_first(&sorter->keys)) {
        const struct head *head = (const void *)(sorter->pending.items + 8 * first_place(sorter));
        to = mempcpy(to, head, sizeof *head + head->size);
    }
    const uint32_t store = stores_add_spooled(sorter->stores, "the records that have times of their own");
    const bool stored = store != STORE_NONE && stores_append(sorter->stores, sorted, size);
    free(sorted);
    sorter->pending.count = 0;
    return stored &&
           ARRAY_PUSH(&sorter->runs,
                      (struct sorted_run){.store = windowed_store_of(sorter->stores, store, sorter->diag)});
}

void *sorter_add(struct sorter *sorter, int64_t time_ns, uint64_t rank, uint32_t size)
{
    if (sorter->pending.count >= RUN_SIZE && !store_run(sorter))
        return NULL;
    const struct head head = {time_ns, rank, (size + UINT64_C(7)) / 8 * 8};
    const size_t offset = sorter->pending.count;
    if (!ARRAY_RESERVE(&sorter->pending, offset + sizeof head + head.size) ||
        !ARRAY_PUSH(&sorter->keys, key_of(&head, offset / 8))) {
        diag_no_memory(sorter->diag);
        return NULL;
    }
    sorter->pending.count += sizeof head + head.size;
    return memset(mempcpy(sorter->pending.items + offset, &head, sizeof head), 0, head.size);
}

/* Passes over the run's item, and gives the key of the one after. */
static const uint8_t *advance(struct sorted_run *run, size_t place, unsigned __int128 *key)
{
    const bool has_next = run->offset + run->size < run->store.size;
    const uint8_t *item =
        store_window_view(&run->window, run->offset, run->size + has_next * sizeof(struct head));
    if (item && has_next) {
        struct head head;
        memcpy(&head, item + run->size, sizeof head);
        *key = key_of(&head, place);
        run->offset += run->size + sizeof head;
        run->size = head.size;
    }
    return item;
}

/* A single run stays in memory. */
bool sorter_finish(struct sorter *sorter)
{
    if (sorter->runs.count > 0 && !store_run(sorter))
        return false;
    for (size_t i = 0; i < sorter->runs.count; i++) {
        struct sorted_run *run = &sorter->runs.items[i];
        run->window = store_window_on(&run->store, READ_SIZE);
        unsigned __int128 key = 0;
        if (!advance(run, i, &key) || !(ARRAY_PUSH(&sorter->keys, key) || diag_no_memory(sorter->diag)))
            return false;
    }
    heap_order(&sorter->keys);
    return true;
}

const void *sorter_take(struct sorter *sorter)
{
    const size_t place = first_place(sorter);
    unsigned __int128 key = 0;
    const uint8_t *item = sorter->runs.count > 0 ? advance(&sorter->runs.items[place], place, &key)
                                                 : sorter->pending.items + 8 * place + sizeof(struct head);
    if (key != 0)
        heap_sift_down(&sorter->keys, 0, key);
    else
        heap_drop_first(&sorter->keys);
    return item;
}

void sorter_release(struct sorter *sorter)
{
    for (size_t i = 0; i < sorter->runs.count; i++)
        store_window_release(&sorter->runs.items[i].window);
    stores_free(sorter->stores);
    free(sorter->runs.items);
    free(sorter->keys.items);
    free(sorter->pending.items);
}
