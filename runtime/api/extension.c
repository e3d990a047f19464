#include "runtime/api/extension.h"

#include <errno.h>

#include "runtime/api/objects_api.h"
#include "runtime/api/submit.h"
#include "runtime/dump/dump_file.h"
#include "runtime/process/lifecycle.h"
#include "runtime/process/settings.h"
#include "runtime/ring/catalog.h"
#include "runtime/system/format.h"
#include "schema/switch_rules.h"

static uint32_t offer(enum ut_entry_kind kind, const void *body, uint32_t size)
{
    const int saved_errno = errno;
    struct ut_ring *ring = ut_ring_ensure();
    const uint32_t id = ring ? ut_catalog_offer(ring, kind, body, size) : 0;
    errno = saved_errno;
    return id;
}

static uint32_t intern(enum ut_entry_kind kind, const void *body, uint32_t size)
{
    struct ut_ring *ring = ut_ring_ensure();
    return ring ? ut_catalog_intern(ring, kind, body, size) : 0;
}

static uint64_t rules_version(void)
{
    const struct ut_ring *ring = ut_ring_current();
    return ring ? __atomic_load_n(&ring->header->rules.version, __ATOMIC_RELAXED) : 0;
}

static bool rules_allow(const char *name)
{
    const struct ut_ring *ring = ut_ring_current();
    char rules[UT_RULES_SIZE];
    if (ring)
        ut_rules_read(&ring->header->rules, rules);
    return ut_rules_allow(ring ? rules : ut_settings.rules, name);
}

struct category_entry {
    uint32_t index;
    char name[256];
};

/* Returns the index of the name's flag, or UT_CATEGORY_FLAGS. */
static uint32_t find_category(struct ut_ring *ring, const char *name)
{
    static uint32_t categories;
    struct category_entry entry = {.index = categories};
    ut_format(entry.name, sizeof entry.name, "%s", name);
    const uint32_t size = (uint32_t)(sizeof entry.index + strlen(entry.name) + 1);
    for (struct ut_catalog_walk walk = {0}; ut_ring_view_next_entry(&ring->view, &walk);) {
        if (walk.entry.kind == UT_ENTRY_CATEGORY && walk.entry.size == size &&
            memcmp(walk.body + sizeof entry.index, entry.name, size - sizeof entry.index) == 0) {
            memcpy(&entry.index, walk.body, sizeof entry.index);
            return entry.index;
        }
    }
    if (categories == UT_CATEGORY_FLAGS)
        return UT_CATEGORY_FLAGS;
    /* The two are one byte, unless a forked child's ring could not be mapped in place. */
    ring->flags[entry.index] = ut_ring_category_flags()[entry.index] = rules_allow(name);
    return ut_catalog_intern(ring, UT_ENTRY_CATEGORY, &entry, size) != 0 ? categories++ : UT_CATEGORY_FLAGS;
}

static const uint8_t *category_flag(const char *name)
{
    ut_lock();
    struct ut_ring *ring = ut_ring_ensure();
    const uint32_t index = ring ? find_category(ring, name) : UT_CATEGORY_FLAGS;
    ut_unlock();
    return index < UT_CATEGORY_FLAGS ? ut_ring_category_flags() + index : NULL;
}

static void count_trimmed(void)
{
    struct ut_ring *ring = ut_ring_current();
    if (ring)
        ut_count(&ring->header->status.trimmed_events);
}

static TraStatus trigger(const char *name)
{
    return ut_dump(&(struct ut_dump_order){.reason = UT_REASON_TRIGGER, .name = name});
}

const struct ut_extension *UtraceExtension(uint32_t version)
{
    static const struct ut_extension extension = {
        ut_create,     ut_submit,   offer,         intern,  category_flag,
        rules_version, rules_allow, count_trimmed, trigger,
    };
    return version == UT_EXTENSION_VERSION ? &extension : NULL;
}
