#include "decoder/reader/perf/records.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "decoder/support/progress.h"

enum {
    /* After damage, reading goes on where this many likely records follow each other. */
    RECOVERY_RECORDS = 3,
    RECOVERY_REACH = RECOVERY_RECORDS * (PERF_RECORD_SIZE_MAX + 1),
    WINDOW_SIZE = 2 * RECOVERY_REACH,
    JOINED_SIZE_MAX = 1 << 30,
};

struct window {
    size_t start;
    size_t end;
    uint8_t bytes[WINDOW_SIZE];
};

struct perf_reader {
    const struct perf_recording *recording;
    bool reports_damage;
    struct perf_record record;

    size_t parts_opened;
    int fd;
    uint64_t next_offset; /* Of the first byte that is not in `file` yet. */
    uint64_t end_offset;

    ZSTD_DStream *unpacker;
    ZSTD_inBuffer packed; /* Points into `file`, which stays put until this is used up. */
    bool is_unpacking;
    bool unpacker_failed;

    ARRAY_OF(uint8_t) pieces; /* Of the record that simpleperf has split. */

    struct window file;
    struct window unpacked;
};

static void note_damage(const struct perf_reader *reader, uint64_t offset, const char *what,
                        const char *cause)
{
    if (reader->reports_damage)
        diag_damage(reader->recording->diag, "%s: offset %" PRIu64 ": %s%s", reader->record.path, offset,
                    what, cause);
}

static size_t held(const struct window *window)
{
    return window->end - window->start;
}

static void compact(struct window *window)
{
    memmove(window->bytes, window->bytes + window->start, held(window));
    window->end = held(window);
    window->start = 0;
}

static uint64_t file_offset(const struct perf_reader *reader)
{
    return reader->next_offset - held(&reader->file);
}

/* Brings `wanted` bytes into the window, or all that are left. */
static void fill(struct perf_reader *reader, size_t wanted)
{
    struct window *file = &reader->file;
    while (held(file) < wanted && reader->next_offset < reader->end_offset) {
        compact(file);
        const uint64_t left = reader->end_offset - reader->next_offset, room = WINDOW_SIZE - file->end;
        const ssize_t got =
            pread(reader->fd, file->bytes + file->end, left < room ? left : room, (off_t)reader->next_offset);
        if (got <= 0) {
            note_damage(reader, reader->next_offset,
                        "cannot read: ", got < 0 ? strerror(errno) : "the file has shrunk");
            reader->end_offset = reader->next_offset;
            return;
        }
        file->end += (size_t)got;
        reader->next_offset += (size_t)got;
        progress_show(reader->reports_damage ? "indexing" : "reading samples", reader->next_offset,
                      reader->end_offset);
    }
}

struct header {
    uint32_t type;
    uint16_t misc;
    uint16_t size;
};

static inline struct header header_at(const struct perf_reader *reader, const uint8_t *bytes)
{
    struct header header;
    memcpy(&header, bytes, sizeof header);
    if (!reader->recording->swapped)
        return header;
    return (struct header){__builtin_bswap32(header.type), __builtin_bswap16(header.misc),
                           __builtin_bswap16(header.size)};
}

/* Types that are unknown but small are a later version's, and are passed on. */
static inline bool is_possible(struct header header)
{
    return header.size >= PERF_RECORD_HEADER_SIZE &&
           (header.type - 1 < UINT16_MAX || header.type == RECORD_HIPERF_RESERVED);
}

/* Moves the next record out of the window, if it is there whole. */
static inline bool take_record(struct perf_reader *reader, struct window *window)
{
    if (held(window) < PERF_RECORD_HEADER_SIZE)
        return false;
    const uint8_t *bytes = window->bytes + window->start;
    const struct header header = header_at(reader, bytes);
    if (!is_possible(header) || header.size > held(window))
        return false;
    reader->record.type = header.type;
    reader->record.misc = header.misc;
    reader->record.body = (struct cursor){.next = bytes + sizeof header,
                                          .left = header.size - sizeof header,
                                          .swapped = reader->recording->swapped};
    reader->record.number++;
    window->start += header.size;
    return true;
}

static bool likely_records_follow(const struct perf_reader *reader)
{
    const struct window *file = &reader->file;
    size_t at = file->start;
    for (int i = 0; i < RECOVERY_RECORDS && at < file->end; i++) {
        if (file->end - at < PERF_RECORD_HEADER_SIZE)
            return false;
        const struct header header = header_at(reader, file->bytes + at);
        if (!is_possible(header) || header.type > PERF_KNOWN_TYPES_END || header.size > file->end - at)
            return false;
        at += header.size;
    }
    return true;
}

static void recover(struct perf_reader *reader)
{
    const uint64_t from = file_offset(reader);
    do {
        reader->file.start++;
        fill(reader, RECOVERY_REACH);
    } while (!likely_records_follow(reader));
    if (reader->reports_damage)
        diag_damage(reader->recording->diag, "%s: offset %" PRIu64 ": %s; %" PRIu64 " bytes are lost",
                    reader->record.path, from,
                    held(&reader->file) > 0 ? "a record's header is damaged"
                                            : "the last record is cut or damaged",
                    file_offset(reader) - from);
}

/* For the records whose payload lies outside their size. */
static void skip_payload(struct perf_reader *reader, uint64_t size)
{
    const uint64_t left = reader->end_offset - file_offset(reader);
    if (size > left) {
        note_damage(reader, reader->record.offset, "a record's payload reaches past the end", "");
        size = left;
    }
    const size_t in_window = size < held(&reader->file) ? size : held(&reader->file);
    reader->file.start += in_window;
    reader->next_offset += size - in_window;
}

static void start_unpacking(struct perf_reader *reader)
{
    struct cursor body = reader->record.body;
    if (reader->record.type == RECORD_COMPRESSED2)
        body = cursor_take(&body, cursor_u64(&body), 1);
    if (!reader->unpacker && !reader->unpacker_failed && !(reader->unpacker = ZSTD_createDStream())) {
        diag_no_memory(reader->recording->diag);
        reader->unpacker_failed = true;
    }
    if (body.overrun)
        note_damage(reader, reader->record.offset, "a compressed record claims more than it holds", "");
    reader->packed = (ZSTD_inBuffer){body.next, body.left, 0};
    reader->is_unpacking = !reader->unpacker_failed;
}

static void abandon_unpacking(struct perf_reader *reader, const char *cause)
{
    note_damage(reader, reader->record.offset, "the compressed records from here on are lost: ", cause);
    reader->unpacker_failed = true;
    reader->unpacked.start = reader->unpacked.end;
}

/* One zstd stream runs through all compressed records, and a record inside may straddle two of them. */
static bool take_unpacked(struct perf_reader *reader)
{
    struct window *window = &reader->unpacked;
    while (!take_record(reader, window)) {
        if (held(window) >= PERF_RECORD_HEADER_SIZE &&
            !is_possible(header_at(reader, window->bytes + window->start))) {
            abandon_unpacking(reader, "a record's header is damaged");
            return false;
        }
        compact(window);
        ZSTD_outBuffer room = {window->bytes, WINDOW_SIZE, window->end};
        const size_t result = ZSTD_decompressStream(reader->unpacker, &room, &reader->packed);
        if (ZSTD_isError(result)) {
            /* Damage is told by one reader of the file, but this may befall any of them. */
            if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
                diag_no_memory(reader->recording->diag);
            abandon_unpacking(reader, ZSTD_getErrorName(result));
            return false;
        }
        if (room.pos == window->end && reader->packed.pos == reader->packed.size)
            return false;
        window->end = room.pos;
    }
    return true;
}

static void close_part(struct perf_reader *reader)
{
    if (reader->fd >= 0 && reader->fd != reader->recording->fd)
        close(reader->fd);
    ZSTD_freeDStream(reader->unpacker);
    reader->fd = -1;
    reader->unpacker = NULL;
    reader->unpacker_failed = false;
    reader->next_offset = reader->end_offset = 0;
}

static bool open_next_part(struct perf_reader *reader)
{
    if (held(&reader->unpacked) > 0)
        abandon_unpacking(reader, "the last one is cut short");
    close_part(reader);
    if (reader->parts_opened == reader->recording->part_paths.count)
        return false;
    reader->record.path = reader->recording->part_paths.items[reader->parts_opened++];
    reader->fd = open(reader->record.path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (reader->fd >= 0 && fstat(reader->fd, &status) == 0)
        reader->end_offset = (uint64_t)status.st_size;
    else
        note_damage(reader, 0, "cannot read: ", strerror(errno));
    return true;
}

static inline const struct perf_record *next_record(struct perf_reader *reader)
{
    struct perf_record *record = &reader->record;
    for (;;) {
        if (reader->is_unpacking && (reader->is_unpacking = take_unpacked(reader)))
            return record;
        if (held(&reader->file) < PERF_RECORD_SIZE_MAX)
            fill(reader, PERF_RECORD_SIZE_MAX);
        if (held(&reader->file) == 0) {
            if (!open_next_part(reader))
                return NULL;
            continue;
        }
        record->offset = file_offset(reader);
        if (!take_record(reader, &reader->file)) {
            recover(reader);
            continue;
        }
        if (record->type < RECORD_ATTR)
            return record;
        struct cursor body = record->body;
        if (record->type == RECORD_AUXTRACE)
            skip_payload(reader, cursor_u64(&body));
        else if (record->type == RECORD_TRACING_DATA &&
                 body.left <= sizeof(uint64_t)) /* simpleperf's is inside. */
            skip_payload(reader, cursor_u32(&body));
        /* hiperf's own record types overlap perf's, and it compresses only whole files. */
        if (reader->recording->is_hiperf ||
            (record->type != RECORD_COMPRESSED && record->type != RECORD_COMPRESSED2))
            return record;
        start_unpacking(reader);
    }
}

/* Once joined, the pieces start with a header of their own. Only the first pass needs what they hold. */
static const struct perf_record *join_pieces(struct perf_reader *reader)
{
    struct perf_record *record = &reader->record;
    const uint64_t offset = record->offset;
    for (reader->pieces.count = 0; record && record->type == RECORD_SIMPLEPERF_PIECE;
         record = next_record(reader) ? record : NULL) {
        if (reader->pieces.count > JOINED_SIZE_MAX)
            continue;
        if (!ARRAY_RESERVE(&reader->pieces, reader->pieces.count + record->body.left + 1)) {
            diag_no_memory(reader->recording->diag);
            return NULL;
        }
        memcpy(reader->pieces.items + reader->pieces.count, record->body.next, record->body.left);
        reader->pieces.count += record->body.left;
    }
    if (!record || record->type != RECORD_SIMPLEPERF_LAST_PIECE ||
        reader->pieces.count < PERF_RECORD_HEADER_SIZE || reader->pieces.count > JOINED_SIZE_MAX) {
        note_damage(reader, offset, "a record that was written in pieces is incomplete, or larger than 1 GiB",
                    "");
        return record;
    }
    const uint32_t type = header_at(reader, reader->pieces.items).type;
    record->type = type > RECORD_SIMPLEPERF_FIRST ? type : record->type;
    record->offset = offset;
    record->body.next = reader->pieces.items + PERF_RECORD_HEADER_SIZE;
    record->body.left = reader->pieces.count - PERF_RECORD_HEADER_SIZE;
    return record;
}

const struct perf_record *perf_reader_next(struct perf_reader *reader)
{
    const struct perf_record *record = next_record(reader);
    return record && record->type == RECORD_SIMPLEPERF_PIECE && reader->reports_damage ? join_pieces(reader)
                                                                                       : record;
}

struct perf_reader *perf_reader_open(const struct perf_recording *recording, bool reports_damage)
{
    struct perf_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        diag_no_memory(recording->diag);
        return NULL;
    }
    reader->recording = recording;
    reader->reports_damage = reports_damage;
    reader->record.path = recording->path;
    reader->fd = recording->fd;
    reader->next_offset = recording->data.offset;
    reader->end_offset = recording->data.offset + recording->data.size;
    return reader;
}

void perf_reader_close(struct perf_reader *reader)
{
    if (!reader)
        return;
    close_part(reader);
    free(reader->pieces.items);
    free(reader);
}
