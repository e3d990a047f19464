/* The entries of a dump of PyTorch's flight recorder, as operations in the terms of docs/operations.md. */
#ifndef UTRACE_READER_TORCH_ENTRIES_H
#define UTRACE_READER_TORCH_ENTRIES_H

#include "decoder/reader/torch/tree.h"
#include "decoder/support/table.h"
#include "schema/operation_format.h"

enum {
    TORCH_RANKS_MAX = 1 << 20,
    TORCH_STACK_SIZE = 3072,
};

/* The payload of a record. `stack` is a string field: its length, and then its text. */
struct torch_record {
    uint64_t seq;
    uint64_t elements; /* 0 where ranks may differ. */
    uint64_t record_id;
    int32_t peer;
    uint8_t phase;
    uint8_t direction;
    char dtype[24];
    char group[64];
    char call[48];
    char input_sizes[64];
    char output_sizes[64];
    uint16_t stack;
    char stack_text[TORCH_STACK_SIZE];
};

/* One step of an entry. */
struct torch_step {
    int64_t time_ns;
    uint64_t sequence;
    node_id entry;
    uint32_t order;
    int32_t peer; /* -1 in a collective. */
    enum ut_phase phase;
    bool is_receive;
    bool follows_a_gap; /* Entries just before it are missing. */
};

typedef ARRAY_OF(uint32_t) torch_ranks;

struct torch_dump {
    const struct tree *tree;
    int64_t taken_ns;
    struct table groups;               /* From a name to its torch_ranks, where the dump gives them. */
    uint32_t world_size;               /* Or 0. */
    ARRAY_OF(struct torch_step) steps; /* By time. */
    bool has_lost_all;                 /* It has no entries, but has had. */
};

/* Set `tree` and `taken_ns` first. Returns null, or what is wrong; release it in either case. */
const char *torch_dump_read(struct torch_dump *dump);
void torch_dump_release(struct torch_dump *dump);

/* Returns the size of the payload. */
uint32_t torch_record_fill(struct torch_record *record, const struct tree *tree,
                           const struct torch_step *step);

#endif
