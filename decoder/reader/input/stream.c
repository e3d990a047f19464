#include "decoder/reader/input/stream.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "decoder/support/progress.h"

#define GZIP_MAGIC "\x1f\x8b"

static size_t read_file(struct stream *stream, uint8_t *bytes, size_t size)
{
    size_t done = 0;
    for (ssize_t got;
         done < size && !stream->fault && (got = read(stream->fd, bytes + done, size - done)) != 0;) {
        if (got > 0)
            done += (size_t)got;
        else if (errno != EINTR)
            stream->fault = strerror(errno);
    }
    stream->offset += done;
    return done;
}

/* gzread would lose the bytes just before damage, and say nothing of what follows the last member. */
static size_t unpack(struct stream *stream, uint8_t *bytes, size_t size)
{
    z_stream *gzip = &stream->gzip;
    gzip->next_out = bytes;
    gzip->avail_out = (uInt)size;
    while (gzip->avail_out > 0 && !stream->fault) {
        if (gzip->avail_in == 0)
            gzip->avail_in = (uInt)read_file(stream, gzip->next_in = stream->packed, sizeof stream->packed);
        if (!stream->is_within_member && gzip->avail_in == 0)
            break;
        if (!stream->is_within_member && *gzip->next_in == 0) { /* Padding, as gzip allows it. */
            gzip->next_in++;
            gzip->avail_in--;
            continue;
        }
        const int result = inflate(gzip, Z_NO_FLUSH);
        stream->is_within_member = result != Z_STREAM_END;
        stream->lacked_memory = result == Z_MEM_ERROR;
        if (result == Z_STREAM_END)
            inflateReset(gzip);
        else if (result != Z_OK && !stream->fault)
            stream->fault = result == Z_BUF_ERROR   ? "the gzip stream is cut short"
                            : result == Z_MEM_ERROR ? strerror(ENOMEM)
                                                    : "the gzip stream is damaged";
    }
    return size - gzip->avail_out;
}

void stream_open(struct stream *stream, const char *name, int fd, bool is_named_file)
{
    memset(stream, 0, offsetof(struct stream, packed));
    stream->name = name;
    stream->fd = fd;
    fstat(fd, &stream->status);
    stream->size = read_file(stream, stream->bytes, STREAM_MAGIC_SIZE);
    stream->is_gzip =
        stream->size >= strlen(GZIP_MAGIC) && memcmp(stream->bytes, GZIP_MAGIC, strlen(GZIP_MAGIC)) == 0;
    /* The files of tracefs call themselves regular, and empty. */
    stream->is_rereadable =
        is_named_file && !stream->is_gzip && S_ISREG(stream->status.st_mode) && stream->status.st_size > 0;
    if (!stream->is_gzip)
        return;
    stream->gzip.next_in = memcpy(stream->packed, stream->bytes, stream->size);
    stream->gzip.avail_in = (uInt)stream->size;
    stream->lacked_memory = inflateInit2(&stream->gzip, 16 + MAX_WBITS) != Z_OK;
    if (stream->lacked_memory)
        stream->fault = strerror(ENOMEM);
    stream->size = unpack(stream, stream->bytes, STREAM_MAGIC_SIZE);
}

void stream_close(struct stream *stream)
{
    if (stream->is_gzip)
        inflateEnd(&stream->gzip);
    close(stream->fd);
}

void stream_fill(struct stream *stream)
{
    stream->size += (stream->is_gzip ? unpack : read_file)(stream, stream->bytes + stream->size,
                                                           sizeof stream->bytes - stream->size);
}

uint32_t stream_copy(struct stream *stream, struct stores *stores, struct diag *diag)
{
    const uint32_t store = stores_add_spooled(stores, stream->name);
    while (store != STORE_NONE && stream->size > 0) {
        if (!stores_append(stores, stream->bytes, stream->size))
            return STORE_NONE;
        progress_show("copying", stores_size(stores, store), 0);
        stream->size = 0;
        stream_fill(stream);
    }
    if (stream->fault)
        diag_damage(diag, "%s: offset %" PRIu64 ": %s", stream->name, stream->offset - stream->gzip.avail_in,
                    stream->fault);
    return store;
}
