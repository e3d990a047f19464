/* `loader STEP...` is a host that does not link utrace, and gets it with the plugins that it opens. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "tests/guest/held_locks.h"
#include "tests/guest/mark.h"

static void *plugin;
static void (*record)(uint64_t number);
static void (*save)(uint64_t unused);
static uint64_t next_number;
static pthread_barrier_t barrier;

static void open_plugin(const char *path)
{
    plugin = dlopen(path, RTLD_NOW);
    if (!plugin)
        fprintf(stderr, "%s\n", dlerror());
    CHECK(plugin);
    record = dlsym(plugin, "plugin_record");
    save = dlsym(plugin, "plugin_save");
}

static void *record_and_linger(void *unused)
{
    record(next_number++);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

/* A thread that has recorded ends only after the plugin is gone. */
static void cycle(const char *path)
{
    pthread_t thread;
    open_plugin(path);
    pthread_barrier_init(&barrier, NULL, 2);
    CHECK(pthread_create(&thread, NULL, record_and_linger, NULL) == 0);
    pthread_barrier_wait(&barrier);
    CHECK(dlclose(plugin) == 0);
    pthread_barrier_wait(&barrier);
    CHECK(pthread_join(thread, NULL) == 0);
}

static void fork_and_wait(void)
{
    int status;
    if (fork() == 0)
        exit(0);
    CHECK(wait(&status) > 0 && status == 0);
}

/* Opens PREFIX0.so, PREFIX1.so and so on, until the loader has no static TLS left for one. */
static void exhaust_static_tls(const char *prefix)
{
    char path[4096];
    int number = 0;
    do
        snprintf(path, sizeof path, "%s%d.so", prefix, number++);
    while (dlopen(path, RTLD_NOW));
    CHECK(strstr(dlerror(), "static TLS"));
}

static void *await_turn(void *aborts)
{
    pthread_barrier_wait(&barrier);
    if (aborts)
        abort();
    save(0);
    _exit(1);
}

/* In a thread that has never called the library, and so may have no thread-local storage of it yet. */
static void act_under_locks(bool aborts)
{
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    CHECK(pthread_create(&thread, NULL, await_turn, aborts ? &barrier : NULL) == 0);
    hold_all_locks();
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
}

static void meet_test(void)
{
    char answer;
    CHECK(write(STDOUT_FILENO, "0\n", 2) == 2 && read(STDIN_FILENO, &answer, 1) == 1);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        const char *step = argv[i];
        if (strcmp(step, "open") == 0) {
            open_plugin(argv[++i]);
            record(next_number++);
        } else if (strcmp(step, "cycle") == 0) {
            for (long rounds = strtol(argv[i + 2], NULL, 10); rounds > 0; rounds--)
                cycle(argv[i + 1]);
            i += 2;
        } else if (strcmp(step, "exhaust-tls") == 0) {
            exhaust_static_tls(argv[++i]);
        } else if (strcmp(step, "fork") == 0) {
            fork_and_wait();
        } else if (strcmp(step, "meet") == 0) {
            meet_test();
        } else if (strcmp(step, "abort") == 0) {
            abort();
        } else {
            CHECK(strcmp(step, "save-under-locks") == 0 || strcmp(step, "abort-under-locks") == 0);
            act_under_locks(step[0] == 'a');
        }
    }
    return 0;
}
