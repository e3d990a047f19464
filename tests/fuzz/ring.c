/*
 * Ring files. Most of one is zeros, so an input that does not start with the magic's first byte is a run of
 * pieces to put into 64 KiB of them. Its first byte then says where the file is cut, and how it is read.
 */
#include <sys/param.h>

#include "decoder/reader/dumps/trace_build.h"
#include "schema/ring_format.h"
#include "tests/fuzz/read_trace.h"

enum {
    RING_SIZE = 1 << 16,
    CUT_MASK = 0x3f,
    CUT_STEP = 1000,
    AS_IN_A_CORE = 0x40,
};

/* Followed by `size` bytes. */
struct piece {
    uint16_t offset;
    uint16_t size;
};

static void put_pieces(uint8_t *ring, size_t ring_size, const uint8_t *data, size_t size)
{
    struct piece piece;
    for (size_t at = 0; at + sizeof piece <= size; at += piece.size) {
        memcpy(&piece, data + at, sizeof piece);
        at += sizeof piece;
        if (piece.offset < ring_size)
            memcpy(ring + piece.offset, data + at, MIN(MIN(piece.size, size - at), ring_size - piece.offset));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    const bool is_raw = data[0] == (uint8_t)UT_RING_MAGIC[0], in_core = data[0] & AS_IN_A_CORE;
    const size_t ring_size = is_raw ? size : RING_SIZE - (size_t)(data[0] & CUT_MASK) * CUT_STEP;
    uint8_t *ring = calloc(1, ring_size);
    if (!ring)
        abort();
    if (is_raw)
        memcpy(ring, data, size);
    else
        put_pieces(ring, ring_size, data + 1, size - 1);
    struct diag diag = {0};
    struct trace *trace = trace_create(&diag);
    trace_add_ring_bytes(trace, "input", ring, ring_size, in_core ? UT_REASON_CORE : UT_REASON_RING_FILE,
                         in_core);
    free(ring);
    read_trace(trace);
    return 0;
}
