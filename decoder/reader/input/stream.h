/* Reads a file or a pipe once, from its start, and unpacks it if it is gzipped. */
#ifndef UTRACE_READER_INPUT_STREAM_H
#define UTRACE_READER_INPUT_STREAM_H

#include <sys/stat.h>
#include <zlib.h>

#include "decoder/reader/dumps/dump_block.h"

enum {
    STREAM_MAGIC_SIZE = 64 /* Enough for the magic of every format. */
};

struct stream {
    const char *name;
    int fd;
    struct stat status;
    bool is_gzip;
    bool is_rereadable; /* Its name opens these same bytes again. */
    const char *fault;  /* Why it ended early, or null. */
    bool lacked_memory; /* That was the fault, and not the file. */
    size_t size;        /* Of `bytes`, which at first has its start. */

    /* Private. */
    z_stream gzip;
    uint64_t offset;
    bool is_within_member;
    uint8_t packed[16 * 1024];

    uint8_t bytes[DUMP_SEARCH_SIZE];
};

/* Reads STREAM_MAGIC_SIZE bytes, if it has so many. Takes over `fd`. */
void stream_open(struct stream *stream, const char *name, int fd, bool is_named_file);
void stream_close(struct stream *stream);

/* Reads on until `bytes` is full, or the stream ends. */
void stream_fill(struct stream *stream);

/* Copies all of it into a new store, and reports a fault as damage. STORE_NONE after an error. */
uint32_t stream_copy(struct stream *stream, struct stores *stores, struct diag *diag);

#endif
