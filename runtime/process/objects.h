/* The table of objects. It is private to the process, so a forked child inherits it as it was. */
#ifndef UTRACE_RUNTIME_PROCESS_OBJECTS_H
#define UTRACE_RUNTIME_PROCESS_OBJECTS_H

#include "runtime/process/handles.h"
#include "runtime/ring/ring.h"

struct ut_object {
    uint64_t live_handle; /* 0 while the entry is free. */
    struct ut_object_info info;
    uint32_t pins;
    bool exit_save;
    bool off_at_fork;
};

/* These need the runtime's mutex. */

/* Gives `info` a handle and a shared lane, and opens its gate. Returns the handle, or 0 after ut_fail. */
uint64_t ut_object_add(struct ut_ring *ring, struct ut_object_info info, bool exit_save, bool enabled);
void ut_object_remove(uint64_t handle);

/* The rest take no lock, and are async-signal-safe. */

bool ut_object_is_live(uint64_t handle);

/* Null unless it is live. Until it is unpinned, no lane of it changes hands. */
struct ut_object *ut_object_pin(uint64_t handle);
void ut_object_unpin(struct ut_object *object);
bool ut_object_is_pinned(uint64_t handle);

/* Its msgSize. For a handle that is not live, some other object's, or 0. */
static inline uint32_t ut_object_payload_size(uint64_t handle)
{
    extern struct ut_object ut_objects[UT_GATES_MAX] __attribute__((visibility("hidden")));
    return __atomic_load_n(&ut_objects[ut_handle_index(handle)].info.payload_size, __ATOMIC_RELAXED);
}

bool ut_object_saves_at_exit(uint64_t handle);
bool ut_objects_any_saved_at_exit(void);

/* The oldest live object of that type and name, or 0. */
uint64_t ut_object_find(uint8_t tracer_type, const char *name);

static inline struct ut_lane *ut_object_shared_lane(const struct ut_ring *ring, uint64_t handle)
{
    return (struct ut_lane *)ut_ring_unit(ring, ring->shared_units[ut_handle_index(handle)]);
}

/* Gives each inherited object a shared lane and a gate in a forked child's new ring. */
bool ut_objects_plant(struct ut_ring *ring);

/* Once that ring is the current one: for objects that were destroyed while it was made. */
void ut_objects_close_stale_gates(struct ut_ring *ring);

/* Notes which objects are switched off. */
void ut_objects_before_fork(const struct ut_ring *ring);
void ut_objects_after_fork(void);

#endif
