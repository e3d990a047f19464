/*
 * Dumps. An input that starts with the magic's first byte is read as it is. Any other is a run of pieces,
 * which become blocks with valid checksums, so that mutations reach what the checksums and LZ4 guard.
 */
#include <sys/param.h>

#include "decoder/reader/dumps/dump_block.h"
#include "decoder/reader/dumps/trace_build.h"
#include "schema/checksum.h"
#include "tests/fuzz/read_trace.h"

/* Followed by `size` bytes. */
struct piece {
    uint8_t kind;
    uint8_t options;
    uint16_t size;
    uint8_t dump_id;
    uint8_t lane_id;
    uint16_t record_count;
    uint64_t first_sequence;
};

enum piece_option {
    PIECE_IS_LZ4 = 1 << 0, /* Already, and `record_count` times 24 is its size. */
    PIECE_IS_NO_BLOCK = 1 << 1,
    PIECE_IS_CUT = 1 << 2,
    PIECE_IS_NEWER = 1 << 3,
    PIECE_SKIPS_AN_INDEX = 1 << 4,
    PIECE_STARTS_A_DUMP = 1 << 5,
};

static ARRAY_OF(uint8_t) dump;

static void append(const void *bytes, size_t size)
{
    if (!ARRAY_RESERVE(&dump, dump.count + size + 1))
        abort();
    memcpy(dump.items + dump.count, bytes, size);
    dump.count += size;
}

static void append_block(const struct piece *piece, const uint8_t *content, uint32_t index)
{
    static char stored[LZ4_COMPRESSBOUND(UINT16_MAX)];
    struct ut_block_header header = {
        .version = UT_DUMP_VERSION + ((piece->options & PIECE_IS_NEWER) != 0),
        .kind = piece->kind,
        .index = index,
        .dump_id = piece->dump_id,
        .raw_size = piece->size,
        .stored_size = piece->size,
        .lane_id = piece->lane_id,
        .first_sequence = piece->first_sequence,
        .record_count = piece->record_count,
    };
    if (piece->options & PIECE_IS_LZ4) {
        memcpy(stored, content, piece->size);
        header.raw_size = piece->record_count * (uint32_t)sizeof(struct ut_record_header);
    } else {
        header.stored_size =
            (uint32_t)LZ4_compress_default((const char *)content, stored, piece->size, sizeof stored);
    }
    memcpy(header.magic, UT_DUMP_MAGIC, UT_MAGIC_SIZE); /* NOLINT(bugprone-not-null-terminated-result) */
    header.stored_checksum = ut_checksum(stored, header.stored_size);
    header.header_checksum = ut_checksum(&header, offsetof(struct ut_block_header, header_checksum));
    append(&header, sizeof header);
    append(stored, piece->options & PIECE_IS_CUT ? header.stored_size / 2 : header.stored_size);
}

static void append_pieces(const uint8_t *data, size_t size)
{
    struct piece piece;
    uint32_t index = 0;
    for (size_t at = 0; at + sizeof piece <= size; at += piece.size) {
        memcpy(&piece, data + at, sizeof piece);
        at += sizeof piece;
        piece.size = (uint16_t)MIN(piece.size, size - at);
        index =
            piece.options & PIECE_STARTS_A_DUMP ? 0 : index + ((piece.options & PIECE_SKIPS_AN_INDEX) != 0);
        if (piece.options & PIECE_IS_NO_BLOCK)
            append(data + at, piece.size);
        else
            append_block(&piece, data + at, index++);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    dump.count = 0;
    if (size > 0 && data[0] == (uint8_t)UT_DUMP_MAGIC[0])
        append(data, size);
    else
        append_pieces(data, size);
    struct diag diag = {0};
    struct trace *trace = trace_create(&diag);
    trace_add_dump_bytes(trace, "input", dump.items, dump.count);
    read_trace(trace);
    return 0;
}
