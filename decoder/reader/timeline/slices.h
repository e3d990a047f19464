/* Nests the slices of one track by their times. Those that overlap without nesting go on sibling tracks. */
#ifndef UTRACE_READER_TIMELINE_SLICES_H
#define UTRACE_READER_TIMELINE_SLICES_H

#include "decoder/reader/dumps/tracks.h"
#include "decoder/reader/timeline/spans.h"

enum {
    SLICE_DEPTH_MAX = 511 /* Perfetto refuses a 513th level, and an instant takes one. */
};

enum slice_kind {
    SLICE_NESTING,
    SLICE_STATE, /* It lasts until the track's next state. */
    SLICE_SPAN,
};

struct slice {
    struct pair pair; /* Its end and its state are sure only once it ends. */
    enum slice_kind kind;
    const struct track *track; /* A span's is its process's. */
    const struct span_kind *span;
    struct slice *parent; /* The open slice that it lies in, perhaps on another sibling. */
    uint32_t depth;       /* Among its parents. */
    uint32_t sibling;     /* 0 is the track itself. */
    uint64_t inner_ns;    /* How long at least one slice inside it was open. */
    uint64_t note;        /* The visitor's own. */

    /* Private. */
    struct track_state *state;
    bool is_hidden;
    bool is_sibling_root;
    bool has_child_on_sibling;
    uint32_t children;
    int64_t children_since_ns;
    struct slice *older;
    struct slice *newer;
};

/* Zero-initialise it; free `free_siblings.items`. */
struct nesting {
    struct slice *newest; /* Of the open slices of SLICE_NESTING. */
    bool is_first_busy;
    uint32_t siblings;
    ARRAY_OF(uint32_t) free_siblings;
};

/* In the order of time: at equal times ends first, and then longer slices. False for want of memory. */
void nesting_enter(struct nesting *nesting, struct slice *slice);
bool nesting_leave(struct nesting *nesting, struct slice *slice);

#endif
