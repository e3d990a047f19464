#include "runtime/api/entries.h"

#include <stdlib.h>

#include "runtime/process/errors.h"
#include "runtime/process/lifecycle.h"
#include "runtime/ring/catalog.h"
#include "runtime/system/format.h"
#include "schema/layout_codec.h"

enum {
    ARRAY_TYPE_BASE = TRACE_STRUCT_ARRAY_TYPE_CHAR,
    CHAINS = 1021, /* A prime. */
};

/* What TraceStructEntry.list points to. */
struct field_list {
    struct ut_layout *layout;
    char refusal[160]; /* Why the entry is spoilt, or empty. */
};

/*
 * What is live, so that a stale or made-up pointer is never followed. Chains, which one store changes, since
 * a fork may catch another thread at it.
 */
struct live_set {
    struct member {
        const void *pointer;
        struct member *next;
    } * chains[CHAINS];
};

static struct live_set live_lists;
static struct live_set live_heap_entries;

/* The link that leads to its member, or that ends its chain. */
static struct member **link_to(struct live_set *set, const void *pointer)
{
    struct member **link = &set->chains[(uintptr_t)pointer % CHAINS];
    while (*link && (*link)->pointer != pointer)
        link = &(*link)->next;
    return link;
}

static bool add_member(struct live_set *set, const void *pointer)
{
    struct member *member = malloc(sizeof *member);
    if (member) {
        *member = (struct member){pointer, NULL};
        /* Release, so that a child which has the link has the member. */
        __atomic_store_n(link_to(set, pointer), member, __ATOMIC_RELEASE);
    }
    return member != NULL;
}

static bool remove_member(struct live_set *set, const void *pointer)
{
    struct member **link = link_to(set, pointer), *member = *link;
    if (!member)
        return false;
    *link = member->next;
    free(member);
    return true;
}

static struct field_list *list_of(const TraceStructEntry *entry)
{
    return entry && entry->list && *link_to(&live_lists, entry->list) ? entry->list : NULL;
}

void *UtraceStructEntryListInit(void)
{
    struct field_list *list = calloc(1, sizeof *list);
    struct ut_layout *layout = ut_layout_create("");
    ut_lock_tables();
    const bool listed = list && layout && add_member(&live_lists, list);
    ut_unlock();
    if (listed) {
        list->layout = layout;
        return list;
    }
    ut_layout_free(layout);
    free(list);
    ut_fail(TRACE_FAILURE, 0, "no memory for a struct entry");
    return NULL;
}

void UtraceStructEntryExit(TraceStructEntry *entry)
{
    ut_lock_tables();
    struct field_list *list = list_of(entry);
    if (list) {
        remove_member(&live_lists, list);
        ut_layout_free(list->layout);
        free(list);
    }
    if (entry)
        entry->list = NULL;
    ut_unlock();
}

void UtraceStructEntryName(TraceStructEntry *entry, const char *name)
{
    if (!entry || !name) {
        ut_fail(TRACE_INVALID_PARAM, 0, "cannot name a struct: the %s is null", entry ? "name" : "entry");
        return;
    }
    ut_format(entry->name, sizeof entry->name, "%s", name);
}

TraceStructEntry *UtraceStructEntryCreate(const char *name)
{
    if (!name) {
        ut_fail(TRACE_INVALID_PARAM, 0, "cannot create a struct entry: the name is null");
        return NULL;
    }
    TraceStructEntry *entry = calloc(1, sizeof *entry);
    if (entry && (entry->list = UtraceStructEntryListInit())) {
        UtraceStructEntryName(entry, name);
        ut_lock_tables();
        const bool listed = add_member(&live_heap_entries, entry);
        ut_unlock();
        if (listed)
            return entry;
        UtraceStructEntryExit(entry);
    }
    free(entry);
    ut_fail(TRACE_FAILURE, 0, "no memory for the struct entry '%s'", name);
    return NULL;
}

void UtraceStructEntryDestroy(TraceStructEntry *entry)
{
    ut_lock_tables();
    const bool was_live = entry && remove_member(&live_heap_entries, entry);
    ut_unlock();
    if (was_live) {
        UtraceStructEntryExit(entry);
        free(entry);
    } else if (entry) {
        ut_fail(TRACE_INVALID_PARAM, 0,
                "cannot destroy a struct entry that UtraceStructEntryCreate did not make");
    }
}

static const char *append_field(struct ut_layout *layout, const char *name, uint8_t type, uint8_t mode,
                                uint16_t length, uint32_t offset)
{
    struct ut_field field = {
        .type = (enum ut_type)(type >= ARRAY_TYPE_BASE ? type - ARRAY_TYPE_BASE : type),
        .show = (enum ut_show)mode,
        .is_array = type >= ARRAY_TYPE_BASE,
        .declared_offset = offset,
    };
    const uint32_t element_size = ut_type_size(field.type);
    if (element_size == 0 || field.type == UT_TYPE_STRING)
        return "its type is unknown";
    if (field.show > UT_SHOW_CHAR)
        return "its show mode is unknown";
    field.count = length % element_size == 0 ? length / element_size : 0;
    if (name && !(field.name = strdup(name)))
        return "out of memory";
    return ut_layout_add(layout, &field);
}

static void set_item(TraceStructEntry *entry, const char *name, uint8_t type, uint8_t mode, uint16_t length,
                     uint32_t offset)
{
    ut_lock_tables();
    struct field_list *list = list_of(entry);
    if (!list) {
        ut_fail(TRACE_INVALID_PARAM, 0,
                "cannot add a field: the entry is null, freed, or was never initialised");
    } else if (list->refusal[0] == '\0') {
        const char *refusal = append_field(list->layout, name, type, mode, length, offset);
        char short_name[64];
        ut_format(short_name, sizeof short_name, "%s", name ? name : "");
        if (refusal)
            ut_format(list->refusal, sizeof list->refusal, "field %u, '%s' (type %u, mode %u, length %u): %s",
                      list->layout->field_count + 1, short_name, type, mode, length, refusal);
    }
    ut_unlock();
}

void UtraceStructItemSet(TraceStructEntry *entry, const char *name, uint8_t type, uint8_t mode,
                         uint16_t length)
{
    set_item(entry, name, type, mode, length, UT_NO_OFFSET);
}

void UtraceStructItemFieldSet(TraceStructEntry *entry, const char *name, uint8_t type, uint8_t mode,
                              uint16_t length)
{
    set_item(entry, name, type, mode, length, UT_NO_OFFSET);
}

void UtraceStructItemArraySet(TraceStructEntry *entry, const char *name, uint8_t type, uint8_t mode,
                              uint16_t length)
{
    set_item(entry, name, type, mode, length, UT_NO_OFFSET);
}

void UtraceStructItemSetAt(TraceStructEntry *entry, const char *name, uint8_t type, uint8_t mode,
                           uint16_t length, size_t offset)
{
    set_item(entry, name, type, mode, length,
             offset < UT_LAYOUT_SIZE_MAX ? (uint32_t)offset : UT_LAYOUT_SIZE_MAX);
}

void UtraceStructEntryLoad(TraceStructEntry *entry, const void *layout, size_t size)
{
    const char *refusal = "it is null";
    struct ut_layout *loaded = layout ? ut_layout_decode(layout, size, &refusal) : NULL;
    ut_lock_tables();
    struct field_list *list = list_of(entry);
    if (!list) {
        ut_fail(TRACE_INVALID_PARAM, 0,
                "cannot load a layout: the entry is null, freed, or was never initialised");
        ut_layout_free(loaded);
    } else if (!loaded) {
        ut_format(list->refusal, sizeof list->refusal, "the loaded layout: %s", refusal);
    } else {
        ut_layout_free(list->layout);
        *list = (struct field_list){.layout = loaded};
        ut_format(entry->name, sizeof entry->name, "%s", loaded->name);
    }
    ut_unlock();
}

void UtraceStructSetAttr(TraceStructEntry *entry, uint8_t bufferType, TraceAttr *attr)
{
    if (!attr)
        ut_fail(TRACE_INVALID_PARAM, 0, "cannot set a layout: the attributes are null");
    else if (bufferType >= TRACE_STRUCT_ENTRY_MAX_NUM)
        ut_fail(TRACE_INVALID_PARAM, 0, "buffer type %u cannot have a layout: only 0 to 9 can", bufferType);
    else
        attr->handle[bufferType] = entry;
}

bool ut_entry_register(struct ut_ring *ring, const TraceStructEntry *entry, uint32_t *id, uint32_t *size)
{
    char name[TRACE_NAME_LENGTH + 1] = "";
    memcpy(name, entry->name, TRACE_NAME_LENGTH);
    const struct field_list *list = list_of(entry);
    if (!list || list->refusal[0] != '\0') {
        ut_fail(TRACE_INVALID_PARAM, 0, "struct '%s': %s", name,
                list ? list->refusal : "it was freed, or never initialised");
        return false;
    }
    /* A loaded layout keeps a name that is too long for the entry, unless the entry was renamed. */
    struct ut_layout layout = *list->layout;
    if (strncmp(layout.name, name, TRACE_NAME_LENGTH - 1) != 0)
        layout.name = name;
    const size_t encoded_size = ut_layout_encode(&layout, NULL, 0);
    if (encoded_size > UT_ENTRY_MAX) {
        ut_fail(TRACE_INVALID_PARAM, 0, "struct '%s': its description takes more than 240 KiB", name);
        return false;
    }
    void *encoded = malloc(encoded_size);
    *id = 0;
    if (encoded) {
        ut_layout_encode(&layout, encoded, encoded_size);
        *id = ut_catalog_intern(ring, UT_ENTRY_LAYOUT, encoded, (uint32_t)encoded_size);
    }
    if (*id == 0)
        ut_fail(TRACE_FAILURE, 0, "struct '%s': no memory %s", name,
                encoded ? "is left of UTRACE_BUDGET" : "to copy it");
    free(encoded);
    *size = ut_layout_size(&layout);
    return *id != 0;
}
