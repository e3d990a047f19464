/*
 * Writes a dump with known sums, and prints its path.
 *
 *   usage: report_records RETRIES
 *
 * Each of ten steps has a slice "step" of 1,000 ns, in which lie a slice "upload" of 300 ns with three
 * copies, four launches, and RETRIES retries. Then a slice "hang" begins and never ends.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <utrace.h>
#include <utrace_perfetto.h>

#define OWN_FRAME __attribute__((noinline))

struct copy {
    uint64_t bytes;
    double seconds;
    int32_t offset;
    char engine[4];
};

struct launch {
    uint32_t op;
};

static UtraceCategory gpu = UTRACE_CATEGORY_INIT("gpu");
static TraHandle memory, queue;

static TraHandle create(const char *name, TraceStructEntry *entry)
{
    TraceAttr attr = {.msgNum = 1024};
    TRACE_STRUCT_SET_ATTR(*entry, 0, &attr);
    const TraHandle handle = UtraceTryCreate(TRACER_TYPE_SCHEDULE, name, &attr);
    TRACE_STRUCT_UNDEFINE_ENTRY(*entry);
    return handle;
}

static void create_objects(void)
{
    TRACE_STRUCT_DEFINE_ENTRY(copy);
    TRACE_STRUCT_DEFINE_ENTRY_NAME(copy, "copy");
    TRACE_STRUCT_DEFINE_MEMBER(copy, struct copy, bytes, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_DEFINE_MEMBER(copy, struct copy, seconds, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_DEFINE_MEMBER(copy, struct copy, offset, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_DEFINE_MEMBER(copy, struct copy, engine, TRACE_STRUCT_SHOW_MODE_CHAR);
    memory = create("memory", &copy);
    TRACE_STRUCT_DEFINE_ENTRY(launch);
    TRACE_STRUCT_DEFINE_ENTRY_NAME(launch, "launch");
    TRACE_STRUCT_DEFINE_MEMBER(launch, struct launch, op, TRACE_STRUCT_SHOW_MODE_HEX);
    queue = create("queue", &launch);
    UtraceCategoryRegister(&gpu);
}

OWN_FRAME static void upload(uint64_t start_ns)
{
    static const struct copy copies[] = {
        {1000, 0.25, 1, "in"}, {200, 0.125, -1, "in"}, {30, 0.0625, 1, "out"}};
    UTRACE_SLICE_BEGIN(gpu, "upload", UTRACE_AT(start_ns), UTRACE_ARG_INT("pages", 6));
    for (size_t i = 0; i < sizeof copies / sizeof *copies; i++)
        UtraceTrySubmit(memory, 0, &copies[i], sizeof *copies);
    UTRACE_SLICE_END(gpu, UTRACE_AT(start_ns + 300));
}

OWN_FRAME static void launch_kernel(void)
{
    UtraceTrySubmit(queue, 0, &(struct launch){1}, sizeof(struct launch));
}

OWN_FRAME static void retry(void)
{
    UtraceTrySubmit(queue, 0, &(struct launch){2}, sizeof(struct launch));
}

int main(int argc, char **argv)
{
    const long retries = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    pthread_setname_np(pthread_self(), "driver");
    create_objects();
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    uint64_t start_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    for (int step = 0; step < 10; step++, start_ns += 1000) {
        UTRACE_SLICE_BEGIN(gpu, "step", UTRACE_AT(start_ns));
        upload(start_ns + 100);
        for (int i = 0; i < 4; i++)
            launch_kernel();
        for (long i = 0; i < retries; i++)
            retry();
        UTRACE_SLICE_END(gpu, UTRACE_AT(start_ns + 1000));
    }
    UTRACE_SLICE_BEGIN(gpu, "hang", UTRACE_ON_TRACK("device", 0));
    nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);

    PerfettoProducerActivateTriggers((const char *[]){"done", NULL}, 0);
    char path[4096];
    return UtraceLastDumpPath(path, sizeof path) != TRACE_SUCCESS || puts(path) < 0;
}
