/* usage: record_hosts CASE [PLUGIN]: first uses of a call site at awkward times, and kinds described at run
 * time. */
#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utrace.h>

#ifdef PLUGIN
void plugin_run(TraHandle queue, int round);
void plugin_run(TraHandle queue, int round)
{
    UTRACE_RECORD(queue, "plugin", round, UTRACE_AS(from, "a library"));
    UTRACE_PRINTF(queue, "round %d", round);
}
#else

enum {
    THREADS = 4,
    KINDS = 300,
};

static TraHandle queue;
static pthread_barrier_t barrier;

static void on_signal(int number)
{
    UTRACE_RECORD(queue, "handler", number);
}

/* Each kind is used once, so a description that lost a race would not be made again. */
static void *describe_many(void *thread)
{
    pthread_barrier_wait(&barrier);
    UTRACE_RECORD(queue, "shared", thread);
    for (uint32_t i = 0; i < KINDS; i++) {
        char name[32];
        snprintf(name, sizeof name, "kind%u", (unsigned)(uintptr_t)thread * KINDS + i);
        const UtraceField field = {.name = "i", .type = TRACE_STRUCT_FIELD_TYPE_UINT32};
        assert(UtraceSubmitKind(queue, UtraceDescribe(name, &field, 1, NULL, 0, NULL), &i, sizeof i) ==
               TRACE_SUCCESS);
        UtraceSetIdentity("busy", name); /* Holds the catalog against the other threads. */
    }
    return NULL;
}

static void race(void)
{
    pthread_t threads[THREADS];
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    for (uintptr_t i = 0; i < THREADS; i++)
        assert(pthread_create(&threads[i], NULL, describe_many, (void *)i) == 0);
    pthread_barrier_wait(&barrier);
    raise(SIGUSR1);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void record_side(const char *side)
{
    UTRACE_RECORD(queue, "inherited", side);
}

static void fork_once(void)
{
    record_side("parent");
    const pid_t child = fork();
    if (child == 0) {
        UTRACE_PRINTF(queue, "new in the %s", "child");
        record_side("child");
        _exit(UtraceSave(TRACER_TYPE_SCHEDULE, false) != TRACE_SUCCESS);
    }
    int status;
    assert(waitpid(child, &status, 0) == child && status == 0);
}

static void load_and_close(const char *path)
{
    for (int round = 0; round < 2; round++) {
        void *plugin = dlopen(path, RTLD_NOW);
        assert(plugin);
        ((void (*)(TraHandle, int))dlsym(plugin, "plugin_run"))(queue, round);
        assert(dlclose(plugin) == 0 && !dlopen(path, RTLD_NOW | RTLD_NOLOAD));
    }
}

static void print_refusal(bool is_refused)
{
    puts(is_refused ? UtraceLastError() : "accepted");
}

static void describe(void)
{
    const UtraceField fields[] = {
        {"phase", (const char *const[]){"issued", "started", NULL}, TRACE_STRUCT_FIELD_TYPE_UINT8, 0,
         UTRACE_ROLE_PHASE},
        {.name = "op name", .type = UTRACE_FIELD_TYPE_STRING},
        {.name = "none", .type = UTRACE_FIELD_TYPE_STRING},
        {.name = "ok", .type = TRACE_STRUCT_FIELD_TYPE_UINT8, .mode = UTRACE_SHOW_MODE_BOOL},
    };
    const UtraceKind *kind = UtraceDescribe("step", fields, 4, "/src/train.py", 12, "loop");
    assert(kind && kind == UtraceDescribe("step", fields, 4, "/src/train.py", 12, "loop"));
    static const char bytes[] = "\1\3\0\377\377\1sum";
    assert(UtraceSubmitKind(queue, kind, bytes, sizeof bytes - 1) == TRACE_SUCCESS);
    assert(UtraceSubmitKind(queue, UtraceDescribe("empty", NULL, 0, NULL, 0, NULL), NULL, 0) ==
           TRACE_SUCCESS);
    print_refusal(UtraceSubmitKind(queue, kind, bytes, sizeof bytes - 2) == TRACE_INVALID_PARAM);
    print_refusal(UtraceSubmitKind(queue, NULL, bytes, 1) == TRACE_INVALID_PARAM);
    print_refusal(!UtraceDescribe("", fields, 1, NULL, 0, NULL));
    print_refusal(!UtraceDescribe("twice", (UtraceField[]){fields[1], fields[1]}, 2, NULL, 0, NULL));
    print_refusal(!UtraceDescribe("odd", &(UtraceField){.name = "x", .type = 64}, 1, NULL, 0, NULL));
    print_refusal(!UtraceDescribe("wide", fields, 256, NULL, 0, NULL));
}

static void submit_misfits(void)
{
    TraceAttr attr = {0};
    TRACE_STRUCT_DEFINE_ENTRY(entry);
    TRACE_STRUCT_DEFINE_ENTRY_NAME(entry, "pair");
    TRACE_STRUCT_DEFINE_FIELD_INT32(entry, first);
    TRACE_STRUCT_DEFINE_FIELD_INT32(entry, second);
    TRACE_STRUCT_SET_ATTR(entry, 0, &attr);
    const TraHandle typed = UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, "typed", &attr);
    TRACE_STRUCT_UNDEFINE_ENTRY(entry);
    for (uint32_t size = 8; size <= 16; size += 4)
        UtraceSubmit(typed, (int32_t[4]){0}, size);
}

int main(int argc, char **argv)
{
    queue = UtraceCreate(TRACER_TYPE_SCHEDULE, "queue");
    assert(argc > 1 && queue > 0);
    if (strcmp(argv[1], "race") == 0)
        race();
    else if (strcmp(argv[1], "fork") == 0)
        fork_once();
    else if (strcmp(argv[1], "plugin") == 0)
        load_and_close(argv[2]);
    else if (strcmp(argv[1], "misfit") == 0)
        submit_misfits();
    else
        describe();
    return UtraceSave(TRACER_TYPE_SCHEDULE, false) != TRACE_SUCCESS;
}
#endif
