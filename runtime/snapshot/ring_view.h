/* Bounds-checked reading of a mapped ring whose content is untrusted and may be changing. Async-signal-safe.
 */
#ifndef UTRACE_RUNTIME_RING_VIEW_H
#define UTRACE_RUNTIME_RING_VIEW_H

#include <stdbool.h>

#include "schema/ring_format.h"

struct ut_ring_view {
    const uint8_t *base;
    size_t size;
    bool with_volatile;               /* Whether the mapping holds the volatile extents too. */
    struct ut_ring_geometry geometry; /* A checked copy. */
    const bool *spilled_units;        /* Optional: by unit, the volatile memory that it holds if not all. */
};

/* Returns null, or why the bytes are no ring that this release can read. */
const char *ut_ring_view_init(struct ut_ring_view *view, const void *base, size_t size, bool with_volatile);

static inline const struct ut_ring_header *ut_ring_view_header(const struct ut_ring_view *view)
{
    return (const struct ut_ring_header *)view->base;
}

static inline const uint64_t *ut_ring_view_gate(const struct ut_ring_view *view, uint64_t handle)
{
    return (const uint64_t *)(view->base + view->geometry.gates_offset) +
           (handle & (view->geometry.gate_count - 1));
}

/* A copy whose strings end in a NUL. False if it fails its checksum. */
bool ut_ring_view_process(const struct ut_ring_view *view, struct ut_process *process);

enum ut_extent_reach {
    UT_EXTENT_READABLE,
    UT_EXTENT_DAMAGED, /* Malformed, or beyond the end of the mapping. */
    UT_EXTENT_LOST,    /* Volatile, and not in this mapping. */
};

/* Zero-initialise it to start a walk. */
struct ut_extent {
    uint32_t unit;
    uint32_t word;
    enum ut_extent_reach reach;
    const uint8_t *bytes; /* Only if readable. */
    size_t size;
};

/* The extent at a unit below geometry.unit_count. Where none starts, its reach is UT_EXTENT_DAMAGED. */
struct ut_extent ut_ring_view_extent(const struct ut_ring_view *view, uint32_t unit);

/* Steps to the next extent that is neither free nor being filled; false at the end. */
bool ut_ring_view_next_extent(const struct ut_ring_view *view, struct ut_extent *extent);

/* Whether all that was read from the extent before this call belongs to the lane `lane_id`. */
bool ut_ring_view_still_lane(const struct ut_ring_view *view, const struct ut_extent *extent,
                             uint64_t lane_id);

enum ut_lane_reading {
    UT_LANE_READ,
    UT_LANE_GONE, /* No readable lane, or one whose memory has just changed hands. */
    UT_LANE_MALFORMED,
};

/* Whether the description is well formed, and its lane fits `size` bytes. */
bool ut_lane_fits(const struct ut_lane_info *info, uint64_t size);

/* Copies and checks a lane's description, and adds the flags that the gates and extents imply. */
enum ut_lane_reading ut_ring_view_lane(const struct ut_ring_view *view, const struct ut_extent *extent,
                                       struct ut_lane_info *info);

struct ut_cell_walk {
    const uint8_t *next;
    uint32_t size; /* Of each. */
    uint32_t count;
};

/* The cells of an extent of kept records. None for any other extent, or a malformed one. */
struct ut_cell_walk ut_ring_view_cells(const struct ut_extent *extent);

/* Zero-initialise it to start a walk. */
struct ut_catalog_walk {
    struct ut_extent extent;
    size_t next;
    size_t used;
    uint32_t malformed; /* Extents whose rest was skipped. */
    struct ut_entry_header entry;
    const uint8_t *body; /* Aligned to 4 only; entry.size bytes lie within the mapping. */
};

/* Steps to the next catalog entry; false at the end. Entries need not come in the order of their ids. */
bool ut_ring_view_next_entry(const struct ut_ring_view *view, struct ut_catalog_walk *walk);

#endif
