#include "decoder/reader/timeline/slices.h"

static uint32_t take_sibling(struct nesting *nesting)
{
    if (!nesting->is_first_busy) {
        nesting->is_first_busy = true;
        return 0;
    }
    return nesting->free_siblings.count > 0 ? nesting->free_siblings.items[--nesting->free_siblings.count]
                                            : ++nesting->siblings;
}

void nesting_enter(struct nesting *nesting, struct slice *slice)
{
    struct slice *parent = NULL;
    if (slice->kind == SLICE_NESTING) {
        parent = slice->older = nesting->newest;
        if (parent)
            parent->newer = slice;
        nesting->newest = slice;
    }
    for (uint32_t tries = 0; parent && parent->pair.end_ns < slice->pair.end_ns; tries++)
        parent = tries < SLICE_DEPTH_MAX ? parent->parent : NULL;
    slice->parent = parent;
    slice->is_sibling_root = !parent || parent->has_child_on_sibling;
    slice->sibling = slice->is_sibling_root ? take_sibling(nesting) : parent->sibling;
    if (!parent)
        return;
    slice->depth = parent->depth + 1;
    parent->has_child_on_sibling = true;
    if (parent->children++ == 0)
        parent->children_since_ns = slice->pair.begin_ns;
}

bool nesting_leave(struct nesting *nesting, struct slice *slice)
{
    struct slice *parent = slice->parent;
    if (parent && --parent->children == 0)
        parent->inner_ns += (uint64_t)(slice->pair.end_ns - parent->children_since_ns);
    if (slice->older)
        slice->older->newer = slice->newer;
    if (slice->newer)
        slice->newer->older = slice->older;
    if (nesting->newest == slice)
        nesting->newest = slice->older;
    if (parent && !slice->is_sibling_root)
        parent->has_child_on_sibling = false;
    else if (slice->sibling == 0)
        nesting->is_first_busy = false;
    else
        return ARRAY_PUSH(&nesting->free_siblings, slice->sibling);
    return true;
}
