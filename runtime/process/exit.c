/*
 * What happens at exit: dumps that exitSave asked for, and the removal of the ring file. The host's exit
 * handlers and destructors may yet record, hang or crash, so this has to come after all of them, in any order
 * of linking. exit() runs
 *   1. the handlers that were registered since main began,
 *   2. the destructors, among them ours, which registers a handler,
 *   3. that handler, which learns the status and leaves a byte in a stream,
 *   4. the handlers that libraries' constructors registered,
 *   5. and last the flush of all streams, which brings the byte to `leave`.
 */
#include "runtime/process/exit.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/dump/crash.h"
#include "runtime/dump/dump_file.h"
#include "runtime/process/errors.h"
#include "runtime/process/objects.h"
#include "runtime/process/settings.h"

/* Weak, so that a fully static program does not pull in the loader. */
#pragma weak dladdr1
#pragma weak dlopen

static FILE *last_word;
static uint16_t exit_status;

static bool is_saved_at_exit(void *context, const struct ut_lane_info *lane)
{
    (void)context;
    return ut_object_saves_at_exit(lane->object.handle);
}

static void leave(void)
{
    struct ut_ring *ring = ut_ring_current();
    /* A child of vfork shares its parent's memory. */
    if (!ring || ut_life.pid != (uint32_t)getpid())
        return;
    ut_crash_await();
    ring->header->status.exit_status = exit_status;
    ring->header->status.exited = 1;
    if (ut_objects_any_saved_at_exit())
        ut_dump(&(struct ut_dump_order){.reason = UT_REASON_EXIT, .select = is_saved_at_exit});
    const bool succeeded = exit_status == 0 && !__atomic_load_n(&ring->holds_unsaved, __ATOMIC_RELAXED);
    if (ut_settings.keep == UT_KEEP_NEVER || (ut_settings.keep == UT_KEEP_ON_FAILURE && succeeded))
        ut_ring_remove_file(ring);
}

static ssize_t on_flush(void *cookie, const char *bytes, size_t size)
{
    (void)cookie, (void)bytes;
    leave();
    return (ssize_t)size;
}

static int on_close(void *cookie)
{
    (void)cookie;
    last_word = NULL;
    return 0;
}

static void after_destructors(int status, void *unused)
{
    (void)unused;
    exit_status = (uint16_t)(status & 0xff);
    if (!last_word || fputc_unlocked('.', last_word) == EOF)
        leave();
}

__attribute__((destructor(101))) static void on_unload(void)
{
    if (on_exit(after_destructors, NULL) != 0)
        ut_log(0, "cannot register an exit handler, so the ring file will be left behind");
}

/* libutrace.so is linked with -z nodelete. This does the same for a plugin that holds libutrace.a. */
__attribute__((constructor(101))) static void stay_loaded(void)
{
    Dl_info symbol;
    struct link_map *self;
    const bool is_library = dladdr1 && dlopen &&
                            dladdr1(&last_word, &symbol, (void **)&self, RTLD_DL_LINKMAP) != 0 &&
                            self->l_name[0] != '\0';
    if (is_library && !dlopen(self->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE))
        dlerror(); /* Leave the host no stale message. */
}

__attribute__((constructor(101))) void ut_exit_start(void)
{
    if (last_word)
        return;
    /* Not from malloc at exit, which a signal handler may call. glibc does not use a shorter buffer. */
    static char buffer[128];
    FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = on_flush, .close = on_close});
    if (stream && setvbuf(stream, buffer, _IOFBF, sizeof buffer) == 0)
        last_word = stream;
}
