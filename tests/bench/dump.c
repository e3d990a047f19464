/* What a report costs against plain LZ4 and write(), what it costs a writer, and the runtime's memory. */
#include <fcntl.h>
#include <glob.h>
#include <lz4.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/bench/task_record.h"
#include "tests/bench/timing.h"

enum {
    LANES = 8,
    RECORDS = 32768,
    BLOCK = 256 * 1024,
    ROUNDS = 20,
};

/* A record with all that a dump holds of it. */
struct stamped {
    uint64_t counter;
    uint64_t caller;
    uint32_t tid;
    uint32_t length;
    struct task_record task;
};

static struct stamped plain[LANES * RECORDS];

static void check(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "%s failed: %s\n", what, UtraceLastError());
        exit(EXIT_FAILURE);
    }
}

static int64_t time_plain(void)
{
    static char packed[LZ4_COMPRESSBOUND(BLOCK)];
    const int64_t start = now_ns();
    const int fd = open("plain.lz4", O_WRONLY | O_CREAT | O_EXCL, 0600);
    for (size_t at = 0; at < sizeof plain; at += BLOCK) {
        const int size = LZ4_compress_default((const char *)plain + at, packed, BLOCK, sizeof packed);
        check(write(fd, packed, (size_t)size) == size, "write");
    }
    close(fd);
    const int64_t elapsed = now_ns() - start;
    unlink("plain.lz4");
    return elapsed;
}

static int64_t time_report(TraEventHandle event)
{
    char path[4096];
    const int64_t start = now_ns();
    check(UtraceEventReport(event) == TRACE_SUCCESS, "report");
    const int64_t elapsed = now_ns() - start;
    check(UtraceLastDumpPath(path, sizeof path) == TRACE_SUCCESS && unlink(path) == 0, "unlink");
    return elapsed;
}

static void run_submit(void *object, uint32_t count)
{
    struct task_record record = task_record_make(1);
    for (record.id = 0; record.id < count; record.id++)
        UtraceSubmit(*(const TraHandle *)object, &record, sizeof record);
}

static void measure_report(void)
{
    _Static_assert(sizeof plain % BLOCK == 0, "time_plain takes whole blocks");
    const TraEventHandle event = UtraceEventCreate("large");
    for (uint32_t lane = 0; lane < LANES; lane++) {
        const TraHandle object = task_record_create_object("queue", RECORDS);
        check(UtraceEventBindTrace(event, object) == TRACE_SUCCESS, "bind");
        for (uint32_t i = lane * RECORDS; i < (lane + 1) * RECORDS; i++) {
            plain[i] = (struct stamped){read_counter(), (uintptr_t)&plain, 4711, sizeof plain->task,
                                        task_record_make(i)};
            UtraceSubmit(object, &plain[i].task, sizeof plain->task);
        }
    }
    int64_t best_plain = INT64_MAX, best_report = INT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        const int64_t plain_ns = time_plain(), report_ns = time_report(event);
        best_plain = plain_ns < best_plain ? plain_ns : best_plain;
        best_report = report_ns < best_report ? report_ns : best_report;
    }
    printf("Dumping %d records, %zu MiB\n", LANES * RECORDS, sizeof plain >> 20);
    figure("  LZ4 and write()", NULL, "%6.0f MB/s", sizeof plain * 1e3 / (double)best_plain);
    figure("  UtraceEventReport", "0.5x or more", "%6.0f MB/s  %4.2fx",
           sizeof plain * 1e3 / (double)best_report, (double)best_plain / (double)best_report);
}

struct reporter {
    TraEventHandle event;
    bool stop;
    int64_t best_ns;
};

static void *report_constantly(void *argument)
{
    struct reporter *reporter = argument;
    while (!__atomic_load_n(&reporter->stop, __ATOMIC_RELAXED)) {
        const int64_t elapsed = time_report(reporter->event);
        reporter->best_ns = elapsed < reporter->best_ns ? elapsed : reporter->best_ns;
    }
    return NULL;
}

static void measure_disturbance(void)
{
    enum {
        SUBMITS = 50000000
    };
    TraHandle object = task_record_create_object("busy", 0);
    struct reporter reporter = {UtraceEventCreate("small"), false, INT64_MAX};
    UtraceEventBindTrace(reporter.event, object);
    run_submit(&object, 2000);
    pthread_t thread;
    pthread_create(&thread, NULL, report_constantly, &reporter);
    const int64_t start = now_ns();
    run_submit(&object, SUBMITS);
    const int64_t elapsed = now_ns() - start;
    __atomic_store_n(&reporter.stop, true, __ATOMIC_RELAXED);
    pthread_join(thread, NULL);
    figure("  a report of one default lane", NULL, "%6.0f us", (double)reporter.best_ns / 1e3);
    figure("  a submit to that lane under constant reports: mean", NULL, "%6.1f ns",
           (double)elapsed / SUBMITS);
}

/* Counted page by page; the totals in /proc/self/status are approximate. */
static long anonymous_kib(void)
{
    char text[4096] = "";
    const int fd = open("/proc/self/smaps_rollup", O_RDONLY);
    check(read(fd, text, sizeof text - 1) > 0, "read");
    close(fd);
    const char *line = strstr(text, "\nAnonymous:");
    return line ? strtol(line + strlen("\nAnonymous:"), NULL, 10) : 0;
}

static long ring_kib(void)
{
    char pattern[4096];
    glob_t found;
    struct stat status = {0};
    snprintf(pattern, sizeof pattern, "%s/*-%d-*.ring", getenv("UTRACE_RING_DIR"), getpid());
    check(glob(pattern, 0, NULL, &found) == 0 && stat(found.gl_pathv[0], &status) == 0,
          "finding the ring file");
    globfree(&found);
    return status.st_blocks / 2;
}

static void measure_memory(void)
{
    enum {
        LANES_KIB = 148 + 8
    };
    puts("Memory with one object and one thread, beyond its 156 KiB of lanes (the catalog included)");
    anonymous_kib();
    const long before = anonymous_kib();
    TraHandle object = task_record_create_object("memory", 0);
    ring_kib();
    run_submit(&object, 1000000);
    const long after_million = anonymous_kib() - before + ring_kib() - LANES_KIB;
    run_submit(&object, 999000000);
    const long after_billion = anonymous_kib() - before + ring_kib() - LANES_KIB;
    figure("  after a million records", "256 KiB or less", "%6ld KiB", after_million);
    figure("  after a billion", "the same", "%6ld KiB", after_billion);
}

int main(void)
{
    measure_memory();
    measure_report();
    measure_disturbance();
    return EXIT_SUCCESS;
}
