/* usage: stack_crashes HOW [ARGUMENT...]   Crashes below frames that keep no frame pointer. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include <utrace.h>

#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))
#define OWN_FRAME UNCHECKED __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static const char *how;
static int *volatile nowhere;
static void (*volatile no_function)(void);
static volatile size_t room = 100;

UNCHECKED static inline __attribute__((always_inline)) void poke(void)
{
    *nowhere = 1; /* NOLINT(clang-analyzer-core.NullDereference) */
}

UNCHECKED static void on_signal(int number)
{
    (void)number;
    poke();
}

OWN_FRAME static void recurse(size_t depth)
{
    volatile char padding[200];
    padding[0] = 0;
    if (depth > 0)
        recurse(depth - 1);
    padding[1] = padding[0];
}

OWN_FRAME static void crash(void)
{
    if (strcmp(how, "abort") == 0)
        abort();
    if (strcmp(how, "call") == 0)
        no_function(); /* NOLINT(clang-analyzer-core.CallAndMessage) */
    if (strcmp(how, "handler") == 0 && signal(SIGUSR1, on_signal) != SIG_ERR)
        raise(SIGUSR1);
    if (strcmp(how, "overflow") == 0)
        recurse(room << 30);
    poke();
    NO_TAIL_CALL();
}

UNCHECKED static int compare(const void *left, const void *right)
{
    volatile char *secret = alloca(room);
    for (const char *text = "NEGATED ON THE STACK"; *text; text++)
        *secret++ = (char)~*text;
    crash();
    return left < right;
}

OWN_FRAME static void *sort(void *argument)
{
    int numbers[] = {2, 1};
    qsort(numbers, 2, sizeof *numbers, compare);
    NO_TAIL_CALL();
    return argument;
}

int main(int argc, char **argv)
{
    how = argc > 1 ? argv[1] : "";
    UtraceInstallCrashHandler();
    UtraceSubmit(UtraceCreate(TRACER_TYPE_SCHEDULE, "log"), "a private record", 16);
    pthread_t thread;
    if (strcmp(how, "thread") == 0 && pthread_create(&thread, NULL, sort, NULL) == 0)
        pthread_join(thread, NULL);
    sort(NULL);
    return 1;
}
