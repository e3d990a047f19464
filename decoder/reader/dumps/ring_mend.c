#include "decoder/reader/dumps/ring_mend.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decoder/reader/dumps/ring_name.h"
#include "schema/checksum.h"

#define SIZE_MAX_MENDED (UINT64_C(3) << 30) /* The new tables follow, at offsets of 32 bits. */
#define TABLES_SIZE (UT_UNITS_MAX * sizeof(uint32_t) + UT_GATES_MAX * sizeof(uint64_t))
#define UPTIME_MAX_NS (INT64_C(1) << 59)

enum {
    ENTRY_KINDS_MAX = 256
};

struct mending {
    uint8_t *base;
    uint64_t size;
    uint64_t unit_size;
    uint32_t *extents;
    uint64_t *gates;
    uint32_t first_unit;
    uint32_t top_unit;
    uint64_t some_counter; /* Of a record; 0 until one is found. */
};

/* Each of these gives the size of the extent that starts at the offset, or 0 if it is not of that kind. */

static uint64_t measure_lane(const struct mending *mending, uint64_t offset)
{
    if (offset + sizeof(struct ut_lane) > mending->size)
        return 0;
    const struct ut_lane_info *info = &((const struct ut_lane *)(mending->base + offset))->info;
    return ut_lane_fits(info, mending->size - offset)
               ? sizeof(struct ut_lane) + (uint64_t)info->slot_count * info->slot_size
               : 0;
}

static uint64_t measure_segment(const struct mending *mending, uint64_t offset)
{
    const struct ut_segment *segment = (const struct ut_segment *)(mending->base + offset);
    const uint64_t head = segment->lane_unit * mending->unit_size;
    if (segment->slot_count == 0 || measure_lane(mending, head) == 0)
        return 0;
    const struct ut_lane_info *info = &((const struct ut_lane *)(mending->base + head))->info;
    return info->id == segment->lane_id ? sizeof *segment + (uint64_t)segment->slot_count * info->slot_size
                                        : 0;
}

static uint64_t measure_catalog(const struct mending *mending, uint64_t offset)
{
    const struct ut_catalog_chunk *chunk = (const struct ut_catalog_chunk *)(mending->base + offset);
    const uint64_t size = sizeof *chunk + (uint64_t)chunk->used;
    if (chunk->used == 0 || chunk->reserved != 0 || chunk->used > 2 * UT_ENTRY_MAX ||
        size > mending->size - offset)
        return 0;
    uint64_t at = sizeof *chunk;
    for (struct ut_entry_header entry; at + sizeof entry <= size; at += ut_entry_span(entry.size)) {
        memcpy(&entry, mending->base + offset + at, sizeof entry);
        if (entry.kind < UT_ENTRY_LAYOUT || entry.kind >= ENTRY_KINDS_MAX || entry.id == 0)
            return 0;
    }
    return at == size ? size : 0;
}

/* Kept records do not say where they end, so they need their word of the old table. */
static uint64_t measure_kept(const struct mending *mending, uint64_t offset)
{
    const uint64_t place = sizeof(struct ut_ring_header) + offset / mending->unit_size * sizeof(uint32_t);
    const uint32_t word = place < offset ? *(const uint32_t *)(mending->base + place) : 0;
    return ut_extent_state(word) == UT_EXTENT_KEPT ? ut_extent_units(word) * mending->unit_size : 0;
}

static void note_lane(struct mending *mending, const struct ut_lane *lane)
{
    uint64_t *gate = &mending->gates[lane->info.object.handle % UT_GATES_MAX];
    *gate = MAX(*gate, lane->info.object.handle);
    if (lane->claimed != 0 && mending->some_counter == 0)
        mending->some_counter = ((const struct ut_slot *)(lane + 1))->record.counter | 1;
}

/* Returns the number of units that it has dealt with. */
static uint32_t take_unit(struct mending *mending, uint32_t unit)
{
    static const struct {
        enum ut_extent_state state;
        uint64_t (*measure)(const struct mending *mending, uint64_t offset);
    } kinds[] = {{UT_EXTENT_LANE, measure_lane},
                 {UT_EXTENT_SEGMENT, measure_segment},
                 {UT_EXTENT_CATALOG, measure_catalog},
                 {UT_EXTENT_KEPT, measure_kept}};
    const uint64_t offset = unit * mending->unit_size;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        const uint64_t size = kinds[i].measure(mending, offset);
        if (size == 0 || size > mending->size - offset)
            continue;
        const uint32_t units = (uint32_t)howmany(size, mending->unit_size);
        mending->extents[unit] = kinds[i].state | units << UT_EXTENT_UNITS_SHIFT;
        mending->first_unit = mending->first_unit ? mending->first_unit : unit;
        mending->top_unit = unit + units;
        if (kinds[i].state == UT_EXTENT_LANE)
            note_lane(mending, (const struct ut_lane *)(mending->base + offset));
        return units;
    }
    return 1;
}

/* Passes over holes, which reading would allocate. */
static void find_extents(struct mending *mending, int fd)
{
    const uint64_t unit_size = mending->unit_size;
    uint64_t unit = howmany(sizeof(struct ut_ring_header), unit_size);
    for (off_t data;
         (data = lseek(fd, (off_t)(unit * unit_size), SEEK_DATA)) >= 0 && (uint64_t)data < mending->size;) {
        const uint64_t end = MIN((uint64_t)lseek(fd, data, SEEK_HOLE), mending->size);
        unit = (uint64_t)data / unit_size;
        do
            unit += take_unit(mending, (uint32_t)unit);
        while (unit * unit_size < end);
    }
}

/* HOST-PID-ID.ring */
static void identify_by_name(struct ut_process *process, const char *path, const struct stat *status)
{
    const char *name = basename(path), *last_dash = strrchr(name, '-');
    const char *dash = last_dash ? memrchr(name, '-', (size_t)(last_dash - name)) : NULL;
    *process = (struct ut_process){.ring_id = status->st_ino,
                                   .created_ns = (int64_t)(uint32_t)status->st_mtime * 1000000000,
                                   .budget = (uint64_t)status->st_size};
    if (!dash || ring_name_parse(name, &process->ring_id) == RING_NAME_NONE)
        return;
    process->pid = (uint32_t)strtoul(dash + 1, NULL, 10);
    snprintf(process->host, sizeof process->host, "%.*s", (int)(dash - name), name);
}

/* Returns false if too few are left to give the counter's rate. */
static bool sift_anchors(struct ut_ring_header *header, uint64_t some_counter)
{
    size_t kept = 0;
    for (struct ut_anchor *anchor = header->anchors; anchor < header->anchors + UT_ANCHOR_SLOTS; anchor++) {
        if (anchor->number > UINT32_MAX || anchor->monotonic_ns <= 0 || anchor->boot_ns <= 0 ||
            anchor->boot_ns > UPTIME_MAX_NS || anchor->real_ns <= 0)
            *anchor = (struct ut_anchor){0};
        kept += anchor->number != 0;
    }
    if (kept == 0)
        header->anchors[0] = (struct ut_anchor){1, some_counter, 0, 0, header->process.created_ns};
    return kept > 1;
}

bool ring_mend(struct ut_ring_view *view, int fd, const char *path, bool *has_lost_clock)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || (uint64_t)status.st_size <= sizeof(struct ut_ring_header))
        return false;
    struct mending mending = {.unit_size = UT_UNIT_SIZE_MIN};
    while ((uint64_t)status.st_size / mending.unit_size > UT_UNITS_MAX)
        mending.unit_size *= 2;
    mending.size = MIN((uint64_t)status.st_size, SIZE_MAX_MENDED) & -mending.unit_size;
    const uint64_t tables = roundup(mending.size, (uint64_t)sysconf(_SC_PAGESIZE));
    const int access = PROT_READ | PROT_WRITE;
    mending.base =
        mmap(NULL, tables + TABLES_SIZE, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mending.base == MAP_FAILED)
        return false;
    mending.gates = (uint64_t *)(mending.base + tables);
    mending.extents = (uint32_t *)(mending.gates + UT_GATES_MAX);
    if (mmap(mending.base, mending.size, access, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, fd, 0) !=
        MAP_FAILED)
        find_extents(&mending, fd);
    if (mending.some_counter == 0) {
        munmap(mending.base, tables + TABLES_SIZE);
        return false;
    }

    struct ut_ring_header *header = (struct ut_ring_header *)mending.base;
    if (header->checksum != ut_checksum(&header->process, sizeof header->process)) {
        identify_by_name(&header->process, path, &status);
        header->status = (struct ut_status){0};
    }
    header->checksum = ~ut_checksum(&header->process, sizeof header->process);
    header->top_unit = mending.top_unit;
    header->spill_fd = -1;
    *has_lost_clock = !sift_anchors(header, mending.some_counter);
    *view = (struct ut_ring_view){
        .base = mending.base,
        .size = tables + TABLES_SIZE,
        .geometry = {.version = UT_RING_VERSION,
                     .unit_size = (uint32_t)mending.unit_size,
                     .unit_count = mending.top_unit,
                     .first_unit = mending.first_unit,
                     .extents_offset = (uint32_t)((uint8_t *)mending.extents - mending.base),
                     .gates_offset = (uint32_t)tables,
                     .gate_count = UT_GATES_MAX}};
    return true;
}
