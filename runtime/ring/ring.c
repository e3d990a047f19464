#include "runtime/ring/ring.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "runtime/process/clock.h"
#include "runtime/process/errors.h"
#include "runtime/process/identity.h"
#include "runtime/process/settings.h"
#include "runtime/ring/backing.h"
#include "runtime/ring/kept.h"
#include "schema/checksum.h"
#include "schema/switch_rules.h"

/* No object has index 0. Its gate holds this, so that the handle 0 does not match an empty gate. */
static const uint64_t closed_gate = 1;

_Alignas(64) struct ut_gates ut_gates = {&closed_gate, 0};
static struct ut_ring *latest;
static uint8_t *category_flags;

static uint32_t round_up(size_t value, size_t power_of_two)
{
    return (uint32_t)((value + power_of_two - 1) & -power_of_two);
}

static struct ut_ring_geometry plan_geometry(uint64_t budget, size_t page_size)
{
    enum {
        PAGES_MIN = 16,
    };
    struct ut_ring_geometry geometry = {
        .version = UT_RING_VERSION, .unit_size = UT_UNIT_SIZE_MIN, .gate_count = 1};
    const uint64_t size = MAX(budget / page_size, PAGES_MIN) * page_size;
    while (size / geometry.unit_size > UT_UNITS_MAX)
        geometry.unit_size *= 2;
    geometry.unit_count = (uint32_t)(size / geometry.unit_size);
    while (geometry.gate_count < UT_GATES_MAX && geometry.gate_count < geometry.unit_count)
        geometry.gate_count *= 2;
    geometry.extents_offset = sizeof(struct ut_ring_header);
    geometry.gates_offset = round_up(geometry.extents_offset + geometry.unit_count * sizeof(uint32_t), 8);
    /* On a page of their own, which a forked child replaces. */
    geometry.flags_offset =
        round_up(geometry.gates_offset + geometry.gate_count * sizeof(uint64_t), page_size);
    geometry.first_unit =
        round_up(geometry.flags_offset + UT_CATEGORY_FLAGS, MAX(geometry.unit_size, page_size)) /
        geometry.unit_size;
    return geometry;
}

struct ut_ring *ut_ring_latest(void)
{
    return latest;
}

struct ut_ring *ut_ring_create(void)
{
    struct ut_ring *ring = ut_map_guarded(sizeof *ring);
    if (!ring) {
        ut_fail(TRACE_FAILURE, errno, "cannot map memory for the ring");
        return NULL;
    }
    ring->page_size = getauxval(AT_PAGESZ);
    const struct ut_ring_geometry geometry =
        plan_geometry(ut_backing_budget(ut_settings.budget), ring->page_size);
    ring->view = (struct ut_ring_view){.size = (size_t)geometry.unit_count * geometry.unit_size,
                                       .with_volatile = true,
                                       .geometry = geometry};
    const uint64_t ring_id = ut_random();
    enum ut_backing backing;
    if (!ut_backing_create(ring, ring_id, &backing)) {
        ut_unmap_guarded(ring, sizeof *ring);
        return NULL;
    }
    struct ut_ring_header *header = ring->header;
    uint8_t *base = (uint8_t *)header;
    ring->view.base = base;
    ring->extents = (uint32_t *)(base + geometry.extents_offset);
    ring->gates = (uint64_t *)(base + geometry.gates_offset);
    ring->flags = base + geometry.flags_offset;
    ring->gates[0] = closed_gate;
    if (category_flags)
        memcpy(ring->flags, category_flags, UT_CATEGORY_FLAGS);

    header->geometry = geometry;
    header->top_unit = geometry.first_unit;
    header->spill_fd = -1;
    header->status.forked = category_flags != NULL;
    ut_identity_describe(&header->process, ring_id);
    header->process.budget = ring->view.size;
    header->process.backing = (uint8_t)backing;
    header->checksum = ut_checksum(&header->process, sizeof header->process);
    ut_rules_write(&header->rules, ut_settings.rules);
    ut_clock_anchor_ring(header);
    return ring;
}

void ut_ring_discard(struct ut_ring *ring)
{
    ut_ring_remove_file(ring);
    ut_backing_close(ring);
    if (ring->lock_page)
        munmap(ring->lock_page, 1);
    ut_unmap_guarded(ring->header, ring->view.size);
    ut_unmap_guarded(ring, sizeof *ring);
}

void ut_ring_adopt(struct ut_ring *ring)
{
    /* Release, so that a child which has this has a whole ring. Pairs with the kernel's copy of our memory.
     */
    __atomic_store_n(&latest, ring, __ATOMIC_RELEASE);
    if (!category_flags) {
        category_flags = ring->flags;
    } else if (mremap(ring->flags, 0, UT_CATEGORY_FLAGS, MREMAP_MAYMOVE | MREMAP_FIXED, category_flags) ==
               MAP_FAILED) {
        /* A size of 0 asks for a second mapping of the same pages. */
        ut_log(errno, "categories cannot be switched from outside in this forked child");
    }
    uint64_t magic;
    memcpy(&magic, UT_RING_MAGIC, sizeof magic);
    /* Pairs with the fence in ut_ring_view_init, and publishes the header to other processes. */
    __atomic_store_n((uint64_t *)ring->header->magic, magic, __ATOMIC_RELEASE);
    /* Pairs with ut_ring_current. */
    __atomic_store_n(&ut_life.ring, ring, __ATOMIC_SEQ_CST);
}

void ut_ring_open_gates(struct ut_ring *ring)
{
    __atomic_store_n(&ut_gates.table, ring->gates, __ATOMIC_RELAXED);
    /* Pairs with the load in ut_gate: nobody applies this mask to the placeholder table. */
    __atomic_store_n(&ut_gates.mask, ring->view.geometry.gate_count - 1, __ATOMIC_RELEASE);
}

void ut_ring_remove_file(const struct ut_ring *ring)
{
    if (ring->file_name[0] == '\0')
        return;
    const int folder = ut_folder_open(ring->folder, false);
    if (folder < 0 || unlinkat(folder, ring->file_name, 0) != 0)
        ut_log(folder < 0 ? folder : errno, "cannot remove %s/%s", ring->folder->path, ring->file_name);
    ut_close(folder);
}

uint8_t *ut_ring_category_flags(void)
{
    return category_flags;
}

/* In place, so that cached addresses stay valid and reach nothing of the parent's. */
static void replace_with_private(void *start, size_t size)
{
    if (mmap(start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1,
             0) == MAP_FAILED)
        ut_log(errno, "cannot replace the parent's ring in a forked child");
}

void ut_ring_leave_parents(void)
{
    static uint8_t flags[UT_CATEGORY_FLAGS];
    struct ut_ring *ring = latest;
    if (!ring)
        return;
    latest = NULL;
    if (!category_flags) /* The fork caught another thread in ut_ring_adopt. */
        category_flags = ring->flags;
    __atomic_store_n(&ut_gates.mask, 0, __ATOMIC_RELAXED);
    /* After the mask, which must never be too large for the table. Pairs with ut_gate. */
    __atomic_store_n(&ut_gates.table, &closed_gate, __ATOMIC_RELEASE);
    ut_rules_read(&ring->header->rules, ut_settings.rules);
    memcpy(flags, category_flags, sizeof flags);
    ut_backing_close(ring);
    ut_kept_forget(ring);
    replace_with_private(ring->header, ring->view.size);
    replace_with_private(category_flags, sizeof flags);
    memcpy(category_flags, flags, sizeof flags);
}
