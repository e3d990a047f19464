/* What the decoder makes of some bytes, in a form that is easy to compare. */
#ifndef UTRACE_TESTS_READING_H
#define UTRACE_TESTS_READING_H

#include "decoder/reader/query/merge.h"

typedef ARRAY_OF(uint8_t) byte_array;

/* A record, with all else about it that a reader is told folded into `digest`. */
struct found {
    uint64_t ring_id;
    uint64_t lane_id;
    uint64_t sequence;
    uint64_t slots;
    uint64_t digest;
};

struct reading {
    enum exit_status status;
    ARRAY_OF(struct found) records; /* By ring, lane and sequence number. */
};

struct block {
    struct ut_block_header header;
    size_t start;
    size_t end;
};

struct sample {
    byte_array bytes;
    ARRAY_OF(struct block) blocks;
    struct reading whole;
};

/* A ut_sink for a byte_array. */
bool append(void *array, const void *bytes, size_t size);

struct found summarise(const struct record *record);
int by_identity(const void *left, const void *right);
struct reading read_bytes(const uint8_t *bytes, size_t size, bool is_ring);

/* Takes over the bytes, which must read as whole. */
struct sample describe_sample(byte_array bytes, bool is_ring);
struct sample load_sample(const char *name); /* Of a file in tests/formats. */
void release_sample(struct sample *sample);

#endif
