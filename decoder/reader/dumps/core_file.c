/*
 * By default a core holds the rings that live in memfds, in anonymous memory and in deleted files. Of a ring
 * in a file it has only the path, and the volatile extents, which the file in turn lacks.
 */
#include "decoder/reader/dumps/core_file.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decoder/reader/dumps/core_image.h"
#include "decoder/reader/dumps/ring_file.h"
#include "decoder/reader/dumps/ring_name.h"
#include "decoder/reader/dumps/trace_build.h"

struct known_ring {
    bool is_whole_in_core;
    const struct core_mapping *mapping; /* Of its file, if the core names one. */
};

struct core_reader {
    struct trace *trace;
    const char *path;
    struct core_image image;
    struct table rings; /* From ring id to struct known_ring. */
};

static uint64_t used_size(const struct ut_ring_header *header)
{
    return (uint64_t)header->geometry.unit_size * MAX(header->top_unit, header->geometry.first_unit);
}

/* Returns how many bytes from the segment's start on belong to a ring. */
static uint64_t add_ring_at(struct core_reader *reader, const struct core_segment *segment)
{
    const uint64_t address = segment->address;
    struct ut_ring_header header;
    if (core_image_copy(&reader->image, address, header.magic, UT_MAGIC_SIZE) != UT_MAGIC_SIZE ||
        memcmp(header.magic, UT_RING_MAGIC, UT_MAGIC_SIZE) != 0 ||
        core_image_copy(&reader->image, address, &header, sizeof header) != sizeof header)
        return 0;
    /* The owner maps the first page a second time, to keep its lock. */
    if (segment->size < (uint64_t)header.geometry.first_unit * header.geometry.unit_size)
        return 0;
    /* Each NUMA placement has split the ring's mapping, so it spans many segments. */
    const uint64_t wanted = MAX(used_size(&header), sizeof header);
    const uint64_t held = core_image_span(&reader->image, address, wanted);
    struct known_ring *ring = table_put(&reader->rings, &header.process.ring_id, sizeof(uint64_t));
    void *bytes = ring ? malloc(held) : NULL;
    if (!bytes) {
        diag_no_memory(reader->trace->diag);
        return held;
    }
    const uint64_t copied = core_image_copy(&reader->image, address, bytes, held);
    trace_add_ring_bytes(reader->trace, reader->path, bytes, copied, UT_REASON_CORE, true);
    ring->is_whole_in_core |= copied == wanted;
    free(bytes);
    return held;
}

static void add_rings_in_memory(struct core_reader *reader)
{
    uint64_t end = 0;
    for (size_t i = 0; i < reader->image.segments.count; i++) {
        const struct core_segment *segment = &reader->image.segments.items[i];
        if (segment->address >= end)
            end = segment->address + add_ring_at(reader, segment);
    }
}

static void note_named_rings(struct core_reader *reader)
{
    for (size_t i = 0; i < reader->image.mappings.count; i++) {
        const struct core_mapping *mapping = &reader->image.mappings.items[i];
        uint64_t id;
        if (ring_name_parse(mapping->path, &id) != RING_NAME_FILE)
            continue;
        struct known_ring *ring = table_put(&reader->rings, &id, sizeof id);
        if (!ring)
            diag_no_memory(reader->trace->diag);
        else if (!ring->mapping || mapping->size > ring->mapping->size)
            ring->mapping = mapping;
    }
}

/* False if the core has nothing to add to the file. */
static bool add_with_volatile_extents(struct core_reader *reader, const struct ring_file *ring,
                                      const char *path, uint64_t address)
{
    struct ut_ring_header header;
    /* A process that lives on has left the core behind, and a plain copy of its ring could be torn. */
    if (ring_file_liveness(ring) == UT_LIVENESS_ALIVE ||
        pread(ring->fd, &header, sizeof header, 0) != (ssize_t)sizeof header)
        return false;
    const size_t size = MIN(used_size(&header), ring->view.size);
    char *bytes = size > 0 ? calloc(1, size) : NULL;
    if (!bytes)
        return false;
    size_t filled = 0;
    for (ssize_t count; (count = pread(ring->fd, bytes + filled, size - filled, (off_t)filled)) > 0;)
        filled += (size_t)count;
    const bool has_more = core_image_copy(&reader->image, address, bytes, filled) > 0;
    if (has_more)
        trace_add_ring_bytes(reader->trace, path, bytes, filled, UT_REASON_CORE, true);
    free(bytes);
    return has_more;
}

static void add_named_ring(struct core_reader *reader, const struct core_mapping *mapping)
{
    const char *name = basename(mapping->path);
    const char *ring_folder = getenv("UTRACE_RING_DIR");
    char places[3][PATH_MAX] = {""};
    snprintf(places[0], PATH_MAX, "%s", mapping->path);
    snprintf(places[1], PATH_MAX, "%.*s%s", (int)(basename(reader->path) - reader->path), reader->path, name);
    if (ring_folder && *ring_folder)
        snprintf(places[2], PATH_MAX, "%s/%s", ring_folder, name);

    char first_refusal[256] = "";
    for (size_t i = 0; i < COUNT_OF(places) && *places[i]; i++) {
        struct ring_file ring;
        const char *refusal = ring_file_open(&ring, places[i], false);
        if (!refusal) {
            const size_t earlier = reader->trace->dumps.count;
            const bool added = add_with_volatile_extents(reader, &ring, places[i], mapping->address);
            ring_file_close(&ring);
            if (!added)
                trace_add_ring_file(reader->trace, places[i], places[i]);
            struct stat core;
            if (reader->trace->dumps.count > earlier && fstat(reader->image.fd, &core) == 0)
                reader->trace->dumps.items[earlier]->core_ns =
                    clock_clamp((__int128)core.st_mtime * 1000000000 + core.st_mtim.tv_nsec);
            return;
        }
        if (i == 0)
            snprintf(first_refusal, sizeof first_refusal, "%s", refusal);
    }
    diag_damage(
        reader->trace->diag,
        "%s: the records are not in the core but in the ring file %s (%s). Copy that file from the "
        "process's machine to the core's folder. If it is gone, look for its dump in the dump folder. To "
        "have rings inside future cores, write 0x3b to /proc/PID/coredump_filter",
        reader->path, mapping->path, first_refusal);
}

static void explain_absence(const struct core_reader *reader)
{
    if (reader->image.is_cut)
        diag_damage(
            reader->trace->diag,
            "%s: the core file is cut short, and what is left has no ring. Look for the ring file with "
            "'utrace ps' on the process's machine, and raise 'ulimit -c' for future cores",
            reader->path);
    else
        diag_warning(
            reader->trace->diag,
            "%s: the core holds no ring and names no ring file. If the process did record, look for "
            "its ring file with 'utrace ps' on its machine, and check that /proc/PID/coredump_filter "
            "has the bits 0x3b",
            reader->path);
}

void core_file_add(struct trace *trace, const char *name, const char *path)
{
    struct core_reader reader = {.trace = trace, .path = name, .rings.value_size = sizeof(struct known_ring)};
    if (core_image_open(&reader.image, name, path, trace->diag)) {
        add_rings_in_memory(&reader);
        note_named_rings(&reader);
        for (uint32_t i = 0; i < table_count(&reader.rings); i++) {
            const struct known_ring *ring = table_value(&reader.rings, i);
            if (ring->mapping && !ring->is_whole_in_core)
                add_named_ring(&reader, ring->mapping);
        }
        if (table_count(&reader.rings) == 0)
            explain_absence(&reader);
    }
    core_image_close(&reader.image);
    table_release(&reader.rings);
}
