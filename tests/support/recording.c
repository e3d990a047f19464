#include "tests/support/recording.h"

#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "decoder/reader/input/input.h"
#include "decoder/support/progress.h"

static _Thread_local struct diag diag = {.listener = print_message};
static _Thread_local struct input *input;
static _Thread_local struct trace *current;

void forget_trace(void)
{
    input_close(input);
    input = NULL;
    current = NULL;
    if (diag_status(&diag) != EXIT_WHOLE)
        suite_abandon("a dump with no damage", __FILE__, __LINE__);
}

struct trace *read_path(const char *path)
{
    forget_trace();
    input = input_open_path(path, INPUT_RECORDS, &diag);
    current = input ? input->trace : NULL;
    if (!current || diag_status(&diag) != EXIT_WHOLE)
        suite_abandon("a whole dump", path, 0);
    return current;
}

struct trace *read_last_dump(void)
{
    char path[PATH_MAX];
    REQUIRE(UtraceLastDumpPath(path, sizeof path) == TRACE_SUCCESS);
    return read_path(path);
}

struct trace *report_and_read(TraHandle object)
{
    const TraEventHandle event = UtraceEventCreate("report_and_read");
    REQUIRE(UtraceEventBindTrace(event, object) == TRACE_SUCCESS);
    REQUIRE(UtraceEventReport(event) == TRACE_SUCCESS);
    UtraceEventDestroy(event);
    return read_last_dump();
}

struct merge *merge_all(struct trace *trace)
{
    struct merge *merge = merge_open(trace, trace->lanes.items, trace->lanes.count);
    if (!merge)
        suite_abandon("a merge", __FILE__, __LINE__);
    return merge;
}

uint64_t count_records(struct trace *trace, const char *object)
{
    uint64_t count = 0;
    struct merge *merge = merge_all(trace);
    for (const struct record *record; (record = merge_next(merge));)
        count += strcmp(record->lane->info.object.name, object) == 0;
    merge_close(merge);
    return count;
}

const char *own_ring_file(void)
{
    static char path[PATH_MAX];
    glob_t found;
    snprintf(path, sizeof path, "rings/*-%d-*.ring", getpid());
    REQUIRE(glob(path, 0, NULL, &found) == 0 && found.gl_pathc == 1);
    snprintf(path, sizeof path, "%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

size_t count_dumps(void)
{
    glob_t found;
    if (glob("dumps/*.utrace", 0, NULL, &found) != 0)
        return 0;
    const size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

void run_in_thread(void *(*work)(void *), void *argument)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, work, argument) == 0);
    pthread_join(thread, NULL);
}
