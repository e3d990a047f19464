#include "runtime/dump/dump_file.h"

#include <errno.h>
#include <lz4.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/dump/folder_cap.h"
#include "runtime/dump/retention.h"
#include "runtime/process/clock.h"
#include "runtime/process/errors.h"
#include "runtime/process/lifecycle.h"
#include "runtime/process/settings.h"
#include "runtime/ring/backing.h"
#include "runtime/snapshot/procfs.h"
#include "runtime/system/format.h"
#include "runtime/system/sys.h"

struct scratch {
    char path[UT_FILE_PATH_SIZE];
    struct ut_listing listing;
    uint64_t snapshot[];
};

/* It holds one descriptor at a time, which may be all that there is. */
struct file_sink {
    const struct ut_ring_view *view;
    const struct ut_snapshot_request *request;
    struct ut_dump_file *file;
    struct scratch *scratch;
    int fd;
    int error; /* A negative errno. */
    enum {
        REFUSED_BY_FILE,
        REFUSED_BY_FOLDER,
        REFUSED_BY_CAP,
    } refusal;
    uint32_t owner_pid;
};

size_t ut_dump_scratch_size(void)
{
    return sizeof(struct scratch) + ut_snapshot_scratch_size();
}

static int choose_folder(struct file_sink *sink)
{
    const struct ut_user_folders *folders = ut_settings_folders();
    sink->file->folder = &folders->dumps;
    const int error = ut_folder_prepare(&folders->dumps, sink->scratch->path);
    if (error == 0 || folders->fallback_dumps.path[0] == '\0')
        return error;
    ut_log(error, "dumps go to %s: cannot use %s", folders->fallback_dumps.path, folders->dumps.path);
    sink->file->folder = &folders->fallback_dumps;
    return ut_folder_prepare(&folders->fallback_dumps, sink->scratch->path);
}

static int create_file(struct file_sink *sink)
{
    struct ut_dump_file *file = sink->file;
    sink->refusal = REFUSED_BY_FOLDER;
    const int error = choose_folder(sink);
    if (error != 0)
        return error;
    sink->refusal = REFUSED_BY_CAP;
    if (ut_folder_cap_is_reached(file->folder, &sink->scratch->listing))
        return -EDQUOT;
    sink->refusal = REFUSED_BY_FILE;
    ut_dump_name(file->name, &ut_ring_view_header(sink->view)->process, &sink->request->cause,
                 sink->request->dump_id);
    ut_format(sink->scratch->path, sizeof sink->scratch->path, "%s/%s", file->folder->path, file->name);
    sink->fd = ut_open(AT_FDCWD, sink->scratch->path, O_WRONLY | O_CREAT | O_EXCL);
    return sink->fd < 0 ? sink->fd : 0;
}

/* The folder is first touched here, when the lanes have long been copied. */
static bool write_to_file(void *context, const void *bytes, size_t size)
{
    struct file_sink *sink = context;
    sink->file->size += size;
    if (sink->owner_pid != (uint32_t)getpid()) /* A signal handler has forked, and this is the child. */
        sink->error = -ESRCH;
    else if (sink->fd < 0)
        sink->error = create_file(sink);
    if (sink->error == 0)
        sink->error = ut_file_size_allowed(sink->file->size) ? ut_write_all(sink->fd, bytes, size) : -EFBIG;
    return sink->error == 0;
}

static int sync_folder(const struct ut_folder *folder)
{
    const int fd = ut_folder_open(folder, false);
    const int error = fd < 0 ? 0 : ut_sync(fd);
    ut_close(fd);
    return error == -EINVAL || error == -EBADF ? 0 : error; /* Not every folder can be synced. */
}

/* A dump that fails is removed, since the ring still has its records. */
static void finish_file(struct file_sink *sink, bool sync)
{
    if (sink->error == 0 && sync)
        sink->error = ut_sync(sink->fd);
    /* A network file system may report a full disk only here. */
    if (syscall(SYS_close, sink->fd) != 0 && errno != EINTR && sink->error == 0)
        sink->error = -errno;
    if (sink->error == 0 && sync)
        sink->error = sync_folder(sink->file->folder);
    if (sink->error == 0)
        ut_folder_cap_note(sink->file->folder, 1, (int64_t)sink->file->size);
    else if (sink->error != -ESRCH)
        unlink(sink->scratch->path);
}

/* The last error is thread-local, which a crash must not touch. And a recovery is no call of the host's. */
static TraStatus refuse(const struct file_sink *sink, int cause, const char *before, const char *after)
{
    const enum ut_reason reason = sink->request->cause.reason;
    if (reason != UT_REASON_CRASH && reason != UT_REASON_RECOVERED)
        return ut_fail(TRACE_FAILURE, cause, "%s %s%s", before, sink->file->folder->path, after);
    ut_log(cause, "%s %s%s", before, sink->file->folder->path, after);
    return TRACE_FAILURE;
}

/* `scratch` is null for want of memory. */
static TraStatus write_dump(const struct ut_ring_view *view, struct ut_snapshot_request *request,
                            struct scratch *scratch, bool sync, struct ut_dump_file *file)
{
    *file = (struct ut_dump_file){.folder = &ut_settings_folders()->dumps};
    struct file_sink sink = {view, request, file, scratch, .fd = -1, .owner_pid = (uint32_t)getpid()};
    request->dump_id = ut_random();
    request->cause.taken_ns = ut_clock_ns(CLOCK_REALTIME);
    if (scratch) {
        request->scratch = scratch->snapshot;
        request->sink = write_to_file;
        request->sink_context = &sink;
        ut_snapshot(view, request);
        request->sink_context = NULL;
    } else {
        sink.error = -ENOMEM;
    }
    if (sink.fd >= 0)
        finish_file(&sink, sync);
    if (sink.error == 0)
        return TRACE_SUCCESS;
    if (sink.refusal == REFUSED_BY_FILE)
        return refuse(&sink, sink.error, "cannot write a dump in", "");
    if (sink.refusal == REFUSED_BY_CAP)
        return refuse(&sink, 0, "cannot write a dump:", " is at its cap of 4 GiB or 100,000 dumps");
    if (sink.error == -EPERM && file->folder->is_default)
        return refuse(&sink, 0, "cannot write a dump:", " is not a folder of this user's own");
    return refuse(&sink, sink.error, "cannot open the dump folder", "");
}

TraStatus ut_dump_recover(const struct ut_ring_view *view, struct ut_dump_file *file)
{
    struct ut_snapshot_request request = {
        .cause = {.reason = UT_REASON_RECOVERED, .liveness = UT_LIVENESS_DEAD}};
    struct scratch *scratch = ut_map(ut_dump_scratch_size());
    const TraStatus status = write_dump(view, &request, scratch, true, file);
    if (scratch)
        munmap(scratch, ut_dump_scratch_size());
    return status;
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

static TraStatus dump_own_ring(struct ut_ring *ring, const struct ut_dump_order *order,
                               struct scratch *scratch)
{
    struct ut_snapshot_request request = {
        .cause = {.tid = ut_gettid(),
                  .reason = (uint16_t)order->reason,
                  .liveness = order->reason == UT_REASON_CRASH ? UT_LIVENESS_DEAD : UT_LIVENESS_ALIVE},
        .stage.size = ut_stage_size(&ring->view),
        .select = select_lane,
        .select_context = (void *)order,
        .add_entries = order->add_entries,
        .add_entries_context = order->context,
        .live = &ut_procfs_hooks,
    };
    request.stage.memory = ut_map(request.stage.size);
    ut_format(request.cause.name, sizeof request.cause.name, "%s", order->name ? order->name : "");
    struct ut_dump_file own_file;
    const TraStatus status =
        write_dump(&ring->view, &request, scratch, order->sync, order->file ? order->file : &own_file);
    if (request.stage.memory)
        munmap(request.stage.memory, request.stage.size);
    if (status != TRACE_SUCCESS && (order->reason == UT_REASON_DESTROY || order->reason == UT_REASON_EXIT))
        __atomic_store_n(&ring->holds_unsaved, true, __ATOMIC_RELAXED);
    if (status != TRACE_SUCCESS)
        ut_count(&ring->header->status.failed_reports);
    else if (!order->file)
        ut_retention_add(&own_file, order->first_of_its_kind, &ring->header->status);
    return status;
}

TraStatus ut_dump(const struct ut_dump_order *order)
{
    const int saved_errno = errno;
    struct ut_ring *ring = ut_ring_ensure();
    TraStatus status = TRACE_FAILURE;
    if (ring) {
        ut_clock_refresh(ring->header);
        struct scratch *scratch = order->scratch ? order->scratch : ut_map(ut_dump_scratch_size());
        const bool is_lent = scratch && ut_backing_lend_descriptor(ring, order->reason == UT_REASON_CRASH);
        status = dump_own_ring(ring, order, scratch);
        if (is_lent)
            ut_backing_regain_descriptor(ring, scratch->path);
        if (scratch && !order->scratch)
            munmap(scratch, ut_dump_scratch_size());
    }
    errno = saved_errno;
    return status;
}

void ut_dump_remove(const struct ut_dump_file *file)
{
    const int folder = ut_folder_open(file->folder, false);
    if (folder >= 0 && unlinkat(folder, file->name, 0) == 0)
        ut_folder_cap_note(file->folder, -1, -(int64_t)file->size);
    ut_close(folder);
}
