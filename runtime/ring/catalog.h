/* The part of a ring that no wrap erases. It only grows, and a forked child starts with a copy. */
#ifndef UTRACE_RUNTIME_CATALOG_H
#define UTRACE_RUNTIME_CATALOG_H

#include "runtime/ring/ring.h"

/* The id of an equal entry, else of a new one; 0 for want of memory. May wait for another thread. */
uint32_t ut_catalog_intern(struct ut_ring *ring, enum ut_entry_kind kind, const void *body, uint32_t size);

/* For entries of which the last counts: adds it unless the last with the same first `key_size` bytes is
 * equal. */
uint32_t ut_catalog_replace(struct ut_ring *ring, enum ut_entry_kind kind, const void *body, uint32_t size,
                            uint32_t key_size);

/* Never waits. 0 if another thread is adding, or if the catalog has passed a sixteenth of the budget. */
uint32_t ut_catalog_offer(struct ut_ring *ring, enum ut_entry_kind kind, const void *body, uint32_t size);

/* An entry that waits its turn. It and its body must last for ever. */
struct ut_posted_entry {
    struct ut_posted_entry *next;
    enum ut_entry_kind kind;
    uint32_t size;
    const void *body;
    bool refused; /* Set once the catalog has been found too full for it. */
};

/* Adds the entry now, or leaves that to the thread that is adding. Never waits; async-signal-safe. */
void ut_catalog_post(struct ut_posted_entry *entry);

/* Adds what was posted while there was no ring. */
void ut_catalog_add_posted(void);

/* Adds the modules that were loaded since the last call. */
void ut_catalog_add_modules(struct ut_ring *ring);

/* Keeps an entry for the first ring, which is yet to be made. */
void ut_catalog_seed(enum ut_entry_kind kind, const void *body, uint32_t size);

/* Fills a new ring's catalog with what was seeded or inherited. Async-signal-safe. */
bool ut_catalog_plant(struct ut_ring *ring);

/* In a forked child. `parents` is the inherited ring, if any. Async-signal-safe. */
void ut_catalog_inherit(const struct ut_ring *parents);

#endif
