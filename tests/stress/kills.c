/*
 * usage: kills COUNT SEED
 * Kills a host at random moments while it records, forks, starts threads, creates, destroys and exits. The
 * host notes in shared memory each submit that has returned, and its ring files must then agree with those
 * notes.
 */
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "decoder/reader/input/input.h"
#include "decoder/reader/query/merge.h"
#include "decoder/support/progress.h"
#include "runtime/snapshot/stub.h"
#include "tests/guest/mark.h"

enum {
    STREAMS_MAX = 1024,
    PROCESSES_MAX = 4,
    THREADS_MAX_STARTED = 8,
    STEPS = 24,
    KEPT_AT_LEAST = 16,
    PATIENCE_SECONDS = 60,
};

/* The records of one thread for one object. */
struct stream_note {
    uint32_t process;
    uint64_t completed;
};

struct process_note {
    pid_t pid;
    bool has_succeeded; /* It has called exit(0), and so may have removed its ring. */
};

static struct notes {
    uint32_t stream_count;
    uint32_t process_count;
    uint32_t thread_count;
    struct process_note processes[PROCESSES_MAX];
    struct stream_note streams[STREAMS_MAX];
} * notes;

static uint32_t own_process;
static TraHandle common;

static uint32_t draw(uint64_t *seed, uint32_t bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((*seed >> 32) * bound >> 32);
}

static uint32_t take_number(uint32_t *count)
{
    return __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
}

static uint32_t start_stream(void)
{
    const uint32_t number = take_number(&notes->stream_count);
    CHECK(number < STREAMS_MAX);
    notes->streams[number].process = own_process;
    return number;
}

static void submit(TraHandle object, uint32_t stream, uint32_t count)
{
    for (uint64_t *completed = &notes->streams[stream].completed; count > 0; count--) {
        mark_submit(object, stream, *completed, *completed + 1);
        /* Release, so that the note is not made before the record is. It pairs with the wait for the host. */
        __atomic_store_n(completed, *completed + 1, __ATOMIC_RELEASE);
    }
}

static void use_passing_object(uint64_t *seed)
{
    const uint32_t stream = start_stream();
    const TraHandle object =
        mark_try_create("passing", (TraceAttr){.msgNum = (uint16_t)(16 + draw(seed, 200))});
    if (object <= 0)
        return;
    submit(object, stream, draw(seed, 100));
    UtraceDestroy(object);
}

static _Noreturn void end_process(uint64_t *seed)
{
    const uint32_t way = draw(seed, 3);
    if (way == 2)
        _exit(0);
    notes->processes[own_process].has_succeeded = way == 0;
    exit((int)way);
}

/* Only a process's first thread forks and exits, since two exits at once are undefined. */
static void live(uint64_t seed, bool is_first);

static void *live_in_thread(void *seed)
{
    live((uintptr_t)seed, false);
    return NULL;
}

static void live(uint64_t seed, bool is_first)
{
    uint32_t stream = start_stream();
    for (int step = 0; step < (is_first ? STEPS : STEPS / 4); step++) {
        const uint32_t choice = draw(&seed, 16);
        uint32_t process;
        pthread_t thread;
        if (choice < 2) {
            use_passing_object(&seed);
        } else if (choice < 5 && take_number(&notes->thread_count) < THREADS_MAX_STARTED) {
            CHECK(pthread_create(&thread, NULL, live_in_thread, (void *)(seed + 1)) == 0);
            pthread_detach(thread);
        } else if (choice == 5 && is_first &&
                   (process = take_number(&notes->process_count)) < PROCESSES_MAX && fork() == 0) {
            own_process = process;
            notes->processes[process].pid = getpid();
            stream = start_stream();
            seed += process;
            step = STEPS - 1 - (int)draw(&seed, STEPS / 2);
        } else {
            submit(common, stream, draw(&seed, choice == 15 ? 1200 : 60));
        }
    }
    if (is_first)
        end_process(&seed);
}

static void be_host(uint64_t seed, bool is_cramped)
{
    setpgid(0, 0);
    setenv("UTRACE_BUDGET", is_cramped ? "256K" : "4M", 1);
    notes->process_count = 1;
    notes->processes[0].pid = getpid();
    common = mark_create("common", (TraceAttr){0});
    live(seed, true);
}

static struct {
    uint64_t kills;
    uint64_t stubs;
    uint64_t rings;
    uint64_t records;
    uint64_t torn;
} totals;

static uint64_t round_number;

static void expect(bool holds, const char *what, uint64_t stream)
{
    if (holds)
        return;
    fprintf(stderr, "round %" PRIu64 ", stream %" PRIu64 ": wrong: %s\n", round_number, stream, what);
    exit(1);
}

/* Returns how many ring files there are. */
static size_t remove_files(bool only_stubs)
{
    size_t left = 0;
    const char *rings = getenv("UTRACE_RING_DIR");
    DIR *folder = rings ? opendir(rings) : NULL;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (entry->d_name[0] == '.')
            continue;
        const int fd = openat(dirfd(folder), entry->d_name, O_RDONLY);
        const bool goes = !only_stubs || ut_stub_is_empty(fd);
        CHECK(close(fd) == 0 && (!goes || unlinkat(dirfd(folder), entry->d_name, 0) == 0));
        totals.stubs += goes && only_stubs;
        left += !goes;
    }
    if (folder)
        closedir(folder);
    return left;
}

struct found_stream {
    uint64_t count;
    uint64_t next;
};

/* A cramped budget gives warnings. */
static void print_losses(void *context, enum diag_kind kind, const char *message)
{
    if (kind != DIAG_WARNING)
        print_message(context, kind, message);
}

static void read_rings(struct found_stream *found, bool is_cramped)
{
    struct diag diag = {.listener = print_losses};
    struct input *input = input_open_path(getenv("UTRACE_RING_DIR"), INPUT_RECORDS, &diag);
    expect(input, "the ring files open", 0);
    const struct trace *trace = input->trace;
    for (size_t i = 0; i < trace->lanes.count; i++) {
        struct merge *merge = merge_open(trace, &trace->lanes.items[i], 1);
        for (const struct record *record; (record = merge_next(merge)); totals.records++) {
            struct mark mark;
            expect(record->size == sizeof mark, "a record has its size", 0);
            memcpy(&mark, record->payload, sizeof mark);
            const struct mark whole = mark_make(mark.writer, mark.number);
            expect(memcmp(&mark, &whole, sizeof mark) == 0 && mark.writer < STREAMS_MAX, "no record is torn",
                   0);
            const struct stream_note *note = &notes->streams[mark.writer];
            expect((uint32_t)notes->processes[note->process].pid == record->lane->process->identity.pid,
                   "a record is in its own process's ring", mark.writer);
            expect(mark.number <= note->completed, "a record was submitted", mark.writer);
            struct found_stream *stream = &found[mark.writer];
            expect(is_cramped || stream->count == 0 || mark.number == stream->next, "no record is missing",
                   mark.writer);
            *stream = (struct found_stream){stream->count + 1, mark.number + 1};
        }
        merge_close(merge);
        totals.torn += trace->lanes.items[i]->counts.torn;
    }
    totals.rings += trace->processes.count;
    input_close(input);
    expect(diag_status(&diag) == EXIT_WHOLE, "no ring file is damaged", 0);
}

/* In a cramped budget lanes change hands, and only the absence of false records is promised. */
static void check_rings(bool is_cramped)
{
    static struct found_stream found[STREAMS_MAX];
    memset(found, 0, sizeof found);
    if (remove_files(true) > 0)
        read_rings(found, is_cramped);
    for (uint32_t i = 0; i < notes->stream_count && !is_cramped; i++) {
        const struct stream_note *note = &notes->streams[i];
        if (notes->processes[note->process].has_succeeded && found[i].count == 0)
            continue;
        expect(found[i].next >= note->completed, "the last record is there", i);
        expect(found[i].count >= MIN(note->completed, KEPT_AT_LEAST), "those before it are there", i);
    }
    remove_files(false);
}

/* Returns whether the kill found any process alive. Now and then there is none, which shows a host that
 * hangs. */
static bool run_host(uint64_t *seed, bool is_cramped, uint32_t life_us)
{
    memset(notes, 0, sizeof *notes);
    const uint64_t hosts_seed = draw(seed, UINT32_MAX);
    const pid_t host = fork();
    CHECK(host >= 0);
    if (host == 0)
        be_host(hosts_seed, is_cramped);
    setpgid(host, host);
    if (life_us > 0) {
        usleep(draw(seed, life_us));
        kill(-host, SIGKILL);
    }
    alarm(PATIENCE_SECONDS);
    bool was_killed = false;
    for (int status; wait(&status) > 0;) {
        was_killed |= WIFSIGNALED(status);
        expect(WIFSIGNALED(status) ? WTERMSIG(status) == SIGKILL : WEXITSTATUS(status) <= 1,
               "the host is unharmed", 0);
    }
    return was_killed;
}

static void on_alarm(int number)
{
    (void)number;
    kill(-notes->processes[0].pid, SIGKILL);
    expect(false, "the host ends", 0);
}

static uint32_t now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint32_t)(now.tv_sec * 1000000 + now.tv_nsec / 1000);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    notes = mmap(NULL, sizeof *notes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(notes != MAP_FAILED);
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) {
        puts("skipped: cannot adopt the host's children");
        return 77;
    }
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    uint32_t life_us = 0;
    for (uint64_t seed = strtoull(argv[2], NULL, 10); totals.kills < strtoull(argv[1], NULL, 10);
         round_number++) {
        const bool is_cramped = draw(&seed, 4) == 0, is_timed = round_number % 128 == 0;
        const uint32_t start_us = now_us();
        /* Most of a life's kinds of moment come in its first part, where a kill is also cheapest. */
        totals.kills += run_host(&seed, is_cramped, is_timed ? 0 : 1 + life_us / (1 + draw(&seed, 6)));
        if (is_timed)
            life_us = round_number == 0 ? now_us() - start_us : (life_us + now_us() - start_us) / 2;
        check_rings(is_cramped);
    }
    printf("%" PRIu64 " kills: %" PRIu64 " rings read, %" PRIu64 " records checked, %" PRIu64
           " caught half written; %" PRIu64 " rings caught half made\n",
           totals.kills, totals.rings, totals.records, totals.torn, totals.stubs);
    return totals.records == 0;
}
