/* The maps of one process throughout its life. Later maps hide earlier ones, as far as they overlap. */
#ifndef UTRACE_READER_PERF_ADDRESS_SPACE_H
#define UTRACE_READER_PERF_ADDRESS_SPACE_H

#include "decoder/reader/perf/recording.h"

struct perf_map {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint64_t moment;                  /* When it was made. */
    const struct perf_module *module; /* Null for anonymous memory. */
};

/* An address space as it was when it had `maps` maps of its own. */
struct space_state {
    const struct address_space *space; /* May be null. */
    uint32_t maps;
};

/* Zero-initialise it, push the maps in the order made, and index it. */
struct address_space {
    ARRAY_OF(struct perf_map) maps;
    struct space_state inherited; /* At the fork. */
    uint32_t first_version;       /* This plus a number of maps tells apart all states of all spaces. */

    /* A segment tree over the gaps between `bounds`. A cover is a node in the high half, a map in the low. */
    ARRAY_OF(uint64_t) bounds;
    ARRAY_OF(uint64_t) covers;
};

/* False for want of memory. */
bool address_space_index(struct address_space *space);
void address_space_release(struct address_space *space);

/* The newest map of that state that holds the address, or null. */
const struct perf_map *address_space_find(struct space_state state, uint64_t address);

#endif
