#include "runtime/dump/dump_file.h"

#include <errno.h>
#include <lz4.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/dump/retention.h"
#include "runtime/process/clock.h"
#include "runtime/process/errors.h"
#include "runtime/process/lifecycle.h"
#include "runtime/process/settings.h"
#include "runtime/system/format.h"
#include "runtime/system/procfs.h"
#include "runtime/system/sys.h"

struct file_sink {
    int fd;
    int error;
    uint64_t size;
    uint32_t owner_pid;
};

static bool write_to_file(void *context, const void *bytes, size_t size)
{
    struct file_sink *sink = context;
    sink->size += size;
    if (sink->owner_pid != (uint32_t)getpid()) /* A signal handler has forked, and this is the child. */
        sink->error = -ESRCH;
    else
        sink->error = ut_file_size_allowed(sink->size) ? ut_write_all(sink->fd, bytes, size) : -EFBIG;
    return sink->error == 0;
}

/* Returns 0 or a negative errno. A dump that fails is removed, since the ring still has its records. */
static int write_file(const struct ut_ring_view *view, struct ut_snapshot_request *request, bool sync,
                      int folder, struct ut_dump_file *file)
{
    struct file_sink sink = {.fd = ut_open(folder, file->name, O_WRONLY | O_CREAT | O_EXCL),
                             .owner_pid = (uint32_t)getpid()};
    if (sink.fd < 0)
        return sink.fd;
    request->sink = write_to_file;
    request->sink_context = &sink;
    if (ut_snapshot(view, request) && sync)
        sink.error = ut_sync(sink.fd);
    /* A network file system may report a full disk only here. */
    if (syscall(SYS_close, sink.fd) != 0 && errno != EINTR && sink.error == 0)
        sink.error = -errno;
    const int folder_error = sink.error == 0 && sync ? ut_sync(folder) : 0;
    if (folder_error != -EINVAL && folder_error != -EBADF &&
        sink.error == 0) /* Not every folder can be synced. */
        sink.error = folder_error;
    if (sink.error != 0 && sink.error != -ESRCH)
        unlinkat(folder, file->name, 0);
    request->sink_context = NULL;
    file->size = sink.size;
    return sink.error;
}

static int open_dump_folder(struct ut_dump_file *file)
{
    const struct ut_user_folders *folders = ut_settings_folders();
    file->folder = &folders->dumps;
    const int folder = ut_folder_open(file->folder, true);
    if (folder >= 0 || folders->fallback_dumps.path[0] == '\0')
        return folder;
    ut_log(folder, "dumps go to %s: cannot use %s", folders->fallback_dumps.path, file->folder->path);
    file->folder = &folders->fallback_dumps;
    return ut_folder_open(file->folder, true);
}

/* The last error is thread-local, which a crash must not touch. And a recovery is no call of the host's. */
static TraStatus refuse(const struct ut_snapshot_request *request, int cause, const char *before,
                        const struct ut_folder *folder, const char *after)
{
    if (request->cause.reason != UT_REASON_CRASH && request->cause.reason != UT_REASON_RECOVERED)
        return ut_fail(TRACE_FAILURE, cause, "%s %s%s", before, folder->path, after);
    ut_log(cause, "%s %s%s", before, folder->path, after);
    return TRACE_FAILURE;
}

TraStatus ut_dump_view(const struct ut_ring_view *view, struct ut_snapshot_request *request, bool sync,
                       struct ut_dump_file *file)
{
    request->dump_id = ut_random();
    request->cause.taken_ns = ut_clock_ns(CLOCK_REALTIME);
    ut_dump_name(file->name, &ut_ring_view_header(view)->process, &request->cause, request->dump_id);
    const int folder = open_dump_folder(file);
    if (folder == -EPERM && file->folder->is_default)
        return refuse(request, 0, "cannot write a dump:", file->folder,
                      " is not a folder of this user's own");
    if (folder < 0)
        return refuse(request, folder, "cannot open the dump folder", file->folder, "");
    if (ut_retention_folder_is_full(folder)) {
        ut_close(folder);
        return refuse(request, 0, "cannot write a dump:", file->folder,
                      " is at its cap of 4 GiB or 100,000 dumps");
    }
    void *own_scratch = request->scratch ? NULL : ut_map(ut_snapshot_scratch_size());
    if (own_scratch)
        request->scratch = own_scratch;
    const int error = request->scratch ? write_file(view, request, sync, folder, file) : -ENOMEM;
    if (own_scratch)
        munmap(own_scratch, ut_snapshot_scratch_size());
    ut_close(folder);
    return error == 0 ? TRACE_SUCCESS : refuse(request, error, "cannot write a dump in", file->folder, "");
}

/*
 * liblz4 binds its own calls lazily. The loader saves all vector registers to do so, which with AVX-512
 * overflows a small signal stack.
 */
void ut_dump_start(void)
{
    LZ4_stream_t *compressor = ut_map(sizeof *compressor);
    if (!compressor) {
        ut_log(errno, "the first dump will need more stack: cannot try out the compressor");
        return;
    }
    static const char sample[] = "utrace";
    char stored[LZ4_COMPRESSBOUND(sizeof sample)];
    LZ4_compress_fast_extState(compressor, sample, stored, sizeof sample, sizeof stored, 1);
    munmap(compressor, sizeof *compressor);
}

static bool select_lane(void *context, const struct ut_lane_info *lane, uint64_t *first_sequence)
{
    (void)first_sequence;
    const struct ut_dump_order *order = context;
    return !order->select || order->select(order->context, lane);
}

TraStatus ut_dump(const struct ut_dump_order *order)
{
    const int saved_errno = errno;
    struct ut_ring *ring = ut_ring_ensure();
    TraStatus status = TRACE_FAILURE;
    if (ring) {
        ut_clock_refresh(ring->header);
        struct ut_snapshot_request request = {
            .cause = {.tid = ut_gettid(),
                      .reason = (uint16_t)order->reason,
                      .liveness = order->reason == UT_REASON_CRASH ? UT_LIVENESS_DEAD : UT_LIVENESS_ALIVE},
            .scratch = order->scratch,
            .select = select_lane,
            .select_context = (void *)order,
            .live = &ut_procfs_hooks,
        };
        ut_format(request.cause.name, sizeof request.cause.name, "%s", order->name ? order->name : "");
        struct ut_dump_file own_file;
        status = ut_dump_view(&ring->view, &request, order->sync, order->file ? order->file : &own_file);
        if (status != TRACE_SUCCESS &&
            (order->reason == UT_REASON_DESTROY || order->reason == UT_REASON_EXIT))
            __atomic_store_n(&ring->holds_unsaved, true, __ATOMIC_RELAXED);
        if (status != TRACE_SUCCESS)
            ut_count(&ring->header->status.failed_reports);
        else if (!order->file)
            ut_retention_add(&own_file, order->first_of_its_kind, &ring->header->status);
    }
    errno = saved_errno;
    return status;
}

void ut_dump_remove(const struct ut_dump_file *file)
{
    const int folder = ut_folder_open(file->folder, false);
    if (folder >= 0)
        unlinkat(folder, file->name, 0);
    ut_close(folder);
}
