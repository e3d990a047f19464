/*
 * A target for the live commands. It obeys its arguments, then the lines of stdin, and answers each line with
 * its pid. Records count up within their object, and hold their number three times over, so a torn one shows.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "utrace.h"
#include "utrace_perfetto.h"

struct tick {
    uint64_t n;
    uint64_t twice;
    uint64_t thrice;
};

struct object {
    char name[TRACE_NAME_LENGTH];
    TraHandle handle;
    uint64_t count;
};

static struct object objects[64];
static size_t object_count;

static void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "puppet: %s: %s\n", what, UtraceLastError());
        _exit(99);
    }
}

static void create(const char *name, uint16_t min_records)
{
    TraceAttr attr = {.msgNum = min_records, .msgSize = sizeof(struct tick)};
    TRACE_STRUCT_DEFINE_ENTRY(entry);
    TRACE_STRUCT_DEFINE_ENTRY_NAME(entry, "tick");
    TRACE_STRUCT_DEFINE_FIELD_UINT64(entry, n, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_DEFINE_FIELD_UINT64(entry, twice, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_DEFINE_FIELD_UINT64(entry, thrice, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_SET_ATTR(entry, 0, &attr);
    require(object_count < sizeof objects / sizeof *objects, "too many objects");
    struct object *object = &objects[object_count++];
    snprintf(object->name, sizeof object->name, "%s", name);
    object->handle = UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, name, &attr);
    require(object->handle >= 0, "create");
    TRACE_STRUCT_UNDEFINE_ENTRY(entry);
}

static struct object *find(const char *name)
{
    for (size_t i = 0; i < object_count; i++) {
        if (strcmp(objects[i].name, name) == 0)
            return &objects[i];
    }
    create(name, 0);
    return &objects[object_count - 1];
}

static void *submit(void *argument)
{
    struct object *object = argument;
    const uint64_t n = object->count++;
    require(UtraceSubmit(object->handle, &(struct tick){n, 2 * n, 3 * n}, sizeof(struct tick)) ==
                TRACE_SUCCESS,
            "submit");
    return NULL;
}

static void *spin(void *object)
{
    while (!submit(object))
        continue;
    return NULL;
}

static pthread_t start(void *(*routine)(void *), void *argument)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, routine, argument) == 0, "pthread_create");
    return thread;
}

/* On a shared lane a submit may find no free slot, which the ring counts. */
static void *submit_many(void *argument)
{
    const struct object *object = argument;
    for (uint64_t n = 0; n < 20000; n++)
        UtraceSubmit(object->handle, &(struct tick){n, 2 * n, 3 * n}, sizeof(struct tick));
    return NULL;
}

static void crowd(struct object *object)
{
    pthread_t threads[8];
    for (size_t i = 0; i < sizeof threads / sizeof *threads; i++)
        threads[i] = start(submit_many, object);
    for (size_t i = 0; i < sizeof threads / sizeof *threads; i++)
        pthread_join(threads[i], NULL);
}

/* They grow, so that later ones span several slots. */
static void emit_events(unsigned long count)
{
    static UtraceCategory gpu = UTRACE_CATEGORY_INIT("gpu");
    static int next;
    if (!gpu.impl)
        UtraceCategoryRegister(&gpu);
    for (; count > 0; count--, next++) {
        char padding[512];
        snprintf(padding, sizeof padding, "%0*d", next % 20 * 25, 0);
        UTRACE_INSTANT(gpu, "step", UTRACE_ARG_INT("n", next), UTRACE_ARG_STRING("padding", padding));
    }
}

static void answer(void)
{
    printf("%d\n", getpid());
    fflush(stdout);
}

static void *lock_stdio(void *unused)
{
    flockfile(stderr);
    flockfile(stdout);
    return unused;
}

static void deadlock(void)
{
    flockfile(stdout);
    const pthread_t other = start(lock_stdio, NULL);
    answer();
    pthread_join(other, NULL);
}

static void *serve(void *unused);

static void obey(const char *line)
{
    char verb[32] = "", name[TRACE_NAME_LENGTH] = "", count[32] = "";
    sscanf(line, "%31s %31s %31s", verb, name, count);
    unsigned long number = strtoul(*count ? count : name, NULL, 10);
    if (strcmp(verb, "create") == 0) {
        create(name, (uint16_t)number);
    } else if (strcmp(verb, "submit") == 0) {
        for (struct object *object = find(name); number > 0; number--)
            submit(object);
    } else if (strcmp(verb, "threads") == 0) {
        for (struct object *object = find(name); number > 0; number--)
            pthread_join(start(submit, object), NULL);
    } else if (strcmp(verb, "spin") == 0) {
        pthread_detach(start(spin, find(name)));
    } else if (strcmp(verb, "use-up-budget") == 0) {
        while (UtraceCreate(TRACER_TYPE_STATISTICS, "filler") > 0)
            continue;
    } else if (strcmp(verb, "crowd") == 0) {
        crowd(find(name));
    } else if (strcmp(verb, "events") == 0) {
        emit_events(number);
    } else if (strcmp(verb, "destroy") == 0) {
        UtraceDestroy(find(name)->handle);
    } else if (strcmp(verb, "report") == 0) {
        const TraEventHandle event = UtraceEventCreate("fault");
        UtraceEventBindTrace(event, find(name)->handle);
        require(UtraceEventReport(event) == TRACE_SUCCESS, "report");
        UtraceEventDestroy(event);
    } else if (strcmp(verb, "group") == 0) {
        require(UtraceDeclareGroup(7, name, (const uint32_t[]){0, 2, 4, 6}, 4) == TRACE_SUCCESS, "group");
    } else if (strcmp(verb, "close-all") == 0) {
        for (int fd = STDERR_FILENO + 1; fd < 2048; fd++)
            close(fd);
    } else if (strcmp(verb, "deadlock") == 0) {
        deadlock();
    } else if (strcmp(verb, "hang-in-exit") == 0) {
        atexit(deadlock);
        exit(0);
    } else if (strcmp(verb, "end-main-thread") == 0) {
        pthread_detach(start(serve, NULL));
        answer();
        pthread_exit(NULL);
    } else if (strcmp(verb, "crash") == 0) {
        abort();
    } else if (strcmp(verb, "exit") == 0) {
        exit((int)number);
    } else {
        require(strcmp(verb, "ping") == 0, line);
    }
}

static void *serve(void *unused)
{
    (void)unused;
    for (char line[128]; fgets(line, sizeof line, stdin); answer())
        obey(line);
    exit(0);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        obey(argv[i]);
    serve(NULL);
}
