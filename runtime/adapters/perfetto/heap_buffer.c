/* The buffer in which clients encode the descriptor of a track that they register. Chunks never move. */
#include <stdlib.h>
#include <string.h>

#include "utrace_perfetto.h"

enum {
    CHUNK_SIZE = 4096
};

struct chunk {
    struct chunk *next;
    size_t used;
    uint8_t bytes[];
};

struct PerfettoHeapBuffer {
    struct chunk *first;
    struct chunk *last;
    bool failed;
};

/*
 * The ABI cannot report want of memory, and clients write to what they are given. They then write here, and
 * get a descriptor of zeros, which makes a track with no name.
 */
static uint8_t discarded[CHUNK_SIZE];

static void start_chunk(struct PerfettoStreamWriter *writer, size_t least_size)
{
    struct PerfettoHeapBuffer *heap = writer->impl;
    const size_t used = (size_t)(writer->write_ptr - writer->begin);
    const size_t size = least_size > CHUNK_SIZE ? least_size : CHUNK_SIZE;
    writer->written_previously += used;
    struct chunk *chunk = heap && !heap->failed ? malloc(sizeof *chunk + size) : NULL;
    if (chunk) {
        *chunk = (struct chunk){0};
        if (heap->last)
            heap->last->used = used;
        *(heap->last ? &heap->last->next : &heap->first) = chunk;
        heap->last = chunk;
    } else if (heap) {
        heap->failed = true;
    }
    writer->begin = writer->write_ptr = chunk ? chunk->bytes : discarded;
    writer->end = writer->begin + (chunk ? size : sizeof discarded);
}

static size_t room_in(const struct PerfettoStreamWriter *writer)
{
    return (size_t)(writer->end - writer->write_ptr);
}

struct PerfettoHeapBuffer *PerfettoHeapBufferCreate(struct PerfettoStreamWriter *writer)
{
    *writer = (struct PerfettoStreamWriter){.impl = calloc(1, sizeof *writer->impl)};
    start_chunk(writer, 0);
    return writer->impl;
}

void PerfettoHeapBufferCopyInto(struct PerfettoHeapBuffer *heap, struct PerfettoStreamWriter *writer,
                                void *to, size_t size)
{
    if (!to)
        return;
    if (!heap || heap->failed) {
        memset(to, 0, size);
        return;
    }
    heap->last->used = (size_t)(writer->write_ptr - writer->begin);
    for (const struct chunk *chunk = heap->first; chunk; chunk = chunk->next) {
        const size_t part = chunk->used < size ? chunk->used : size;
        to = mempcpy(to, chunk->bytes, part);
        size -= part;
    }
}

void PerfettoHeapBufferDestroy(struct PerfettoHeapBuffer *heap, struct PerfettoStreamWriter *writer)
{
    (void)writer;
    while (heap && heap->first) {
        struct chunk *chunk = heap->first;
        heap->first = chunk->next;
        free(chunk);
    }
    free(heap);
}

void PerfettoStreamWriterAppendBytesSlowpath(struct PerfettoStreamWriter *writer, const uint8_t *bytes,
                                             size_t size)
{
    while (size > 0) {
        if (room_in(writer) == 0)
            start_chunk(writer, size);
        const size_t part = room_in(writer) < size ? room_in(writer) : size;
        writer->write_ptr = mempcpy(writer->write_ptr, bytes, part);
        bytes += part;
        size -= part;
    }
}

void PerfettoStreamWriterReserveBytesSlowpath(struct PerfettoStreamWriter *writer, size_t size)
{
    if (room_in(writer) < size)
        start_chunk(writer, size);
    writer->write_ptr += room_in(writer) < size ? room_in(writer) : size;
}

uint8_t *PerfettoStreamWriterAnnotatePatch(struct PerfettoStreamWriter *writer, uint8_t *patch)
{
    (void)writer;
    return patch;
}

void PerfettoStreamWriterNewChunk(struct PerfettoStreamWriter *writer)
{
    start_chunk(writer, 0);
}

/* The writer is the only record of how far it has come, so there is nothing to bring up to date. */
void PerfettoStreamWriterUpdateWritePtr(struct PerfettoStreamWriter *writer)
{
    (void)writer;
}
