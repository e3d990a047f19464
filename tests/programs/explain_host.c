/* `explain_host TROUBLE`: a program on the CPU alone, that gets into trouble. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "tests/guest/mark.h"

enum {
    PAGE = 64 * 1024,
    MAP = 0,
    UNMAP,
    START,
    FINISH,
};

static TraHandle object;

static TraHandle create_object(void)
{
    static const char *const names[][2] = {
        {"map", "bytes"}, {"unmap", "bytes"}, {"start", "job"}, {"finish", "job"}};
    TraceStructEntry entries[4] = {0};
    TraceAttr attr = {0};
    if (!UtraceStructItemSet)
        abort();
    for (uint8_t type = 0; type < 4; type++) {
        entries[type].list = UtraceStructEntryListInit();
        TRACE_STRUCT_DEFINE_ENTRY_NAME(entries[type], names[type][0]);
        TRACE_STRUCT_DEFINE_FIELD_UINT64(entries[type], address, TRACE_STRUCT_SHOW_MODE_HEX);
        UtraceStructItemSet(&entries[type], names[type][1], TRACE_STRUCT_FIELD_TYPE_UINT64,
                            TRACE_STRUCT_SHOW_MODE_DEC, sizeof(uint64_t));
        TRACE_STRUCT_SET_ATTR(entries[type], type, &attr);
    }
    const TraHandle handle = UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, "work", &attr);
    for (int type = 0; type < 4; type++)
        TRACE_STRUCT_UNDEFINE_ENTRY(entries[type]);
    return handle;
}

static void note(uint8_t type, const volatile char *address, uint64_t number)
{
    const uint64_t record[] = {(uintptr_t)address, number};
    CHECK(UtraceSubmitByType(object, type, record, sizeof record) == TRACE_SUCCESS);
}

static __attribute__((noinline)) void touch(volatile char *address)
{
    dprintf(STDOUT_FILENO, "%lu\n", (uintptr_t)address);
    *address = 1;
}

static char *reserve(void)
{
    return mmap(NULL, 4 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* The addresses have had an earlier tenant, and the buffer has a neighbour. */
static void use_freed(void)
{
    char *memory = reserve(), *buffer = memory + PAGE;
    note(MAP, memory, PAGE);
    note(MAP, buffer, 2 * PAGE);
    note(START, buffer + 8, 1);
    note(FINISH, NULL, 1);
    note(UNMAP, buffer, 2 * PAGE);
    note(MAP, buffer, PAGE);
    note(START, buffer + 16, 2);
    note(UNMAP, buffer, PAGE);
    touch(buffer + 100);
}

/* It lands where another buffer once was. */
static void overrun(void)
{
    char *buffer = reserve();
    note(MAP, buffer + PAGE, PAGE);
    note(UNMAP, buffer + PAGE, PAGE);
    note(MAP, buffer, PAGE);
    note(START, buffer, 1);
    touch(buffer + PAGE + 4);
}

static void follow_null(void)
{
    note(START, NULL, 1);
    const volatile uintptr_t member_offset = 24;
    touch((volatile char *)member_offset);
}

static void give_up(int number)
{
    (void)number;
    abort();
}

static void abort_in_handler(void)
{
    signal(SIGSEGV, give_up);
    CHECK(UtraceInstallCrashHandler() == TRACE_SUCCESS);
    follow_null();
}

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t together;

static __attribute__((noinline)) void *take_both(void *first)
{
    prctl(PR_SET_NAME, first == locks ? "left" : "right\033[2J\"");
    note(START, NULL, first == locks);
    pthread_mutex_lock(first);
    pthread_barrier_wait(&together);
    pthread_mutex_lock(first == locks ? locks + 1 : locks);
    return NULL;
}

static void deadlock(void)
{
    pthread_t thread;
    pthread_barrier_init(&together, NULL, 3);
    CHECK(pthread_create(&thread, NULL, take_both, locks) == 0 &&
          pthread_create(&thread, NULL, take_both, locks + 1) == 0);
    pthread_barrier_wait(&together);
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    pthread_join(thread, NULL);
}

static void *start_and_idle(void *job)
{
    for (int i = 0; i < 5; i++)
        note(START, NULL, (uintptr_t)job + 1000 * (unsigned)i);
    pthread_barrier_wait(&together);
    for (;;)
        pause();
    return NULL;
}

static void crowd(void)
{
    pthread_barrier_init(&together, NULL, 2);
    for (uintptr_t job = 10; job < 110; job++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, start_and_idle, (void *)job) == 0);
        pthread_barrier_wait(&together);
    }
    use_freed();
}

static void *work_a_while(void *first_job)
{
    for (uintptr_t job = (uintptr_t)first_job; job < (uintptr_t)first_job + 2000; job++) {
        note(START, NULL, job);
        note(FINISH, NULL, job);
    }
    return NULL;
}

static void crash_when_busy(void)
{
    for (uintptr_t i = 1; i <= 32; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, work_a_while, (void *)(i * 2000)) == 0);
        pthread_join(thread, NULL);
    }
    use_freed();
}

static void succeed(void)
{
    note(START, NULL, 1);
    note(FINISH, NULL, 1);
}

static void fail(void)
{
    succeed();
    exit(3);
}

static void die(void)
{
    succeed();
    raise(SIGKILL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*happen)(void);
    } troubles[] = {{"freed", use_freed},        {"overrun", overrun},   {"null", follow_null},
                    {"abort", abort_in_handler}, {"deadlock", deadlock}, {"crowd", crowd},
                    {"none", succeed},           {"fail", fail},         {"killed", die},
                    {"busy", crash_when_busy}};
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    object = create_object();
    CHECK(!getenv("WITH_SPANS") ||
          (UtraceDeclareRangeSpan("buffer", "map", "unmap", "address", "address", "bytes") == TRACE_SUCCESS &&
           UtraceDeclareSpan("job", "start", "finish", "job") == TRACE_SUCCESS));
    for (size_t i = 0; argc == 2 && i < sizeof troubles / sizeof *troubles; i++) {
        if (strcmp(troubles[i].name, argv[1]) == 0) {
            troubles[i].happen();
            return 0;
        }
    }
    return CHECK_FAILED;
}
