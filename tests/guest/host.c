#include "tests/guest/host.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

uint64_t number_of(const char *text)
{
    CHECK(text);
    return strtoull(text, NULL, 0);
}

pid_t thread_id(void)
{
    return (pid_t)syscall(SYS_gettid);
}

pthread_t start_thread(void *(*run)(void *), uintptr_t argument)
{
    pthread_t thread;
    pthread_attr_t attributes;
    CHECK(pthread_attr_init(&attributes) == 0 && pthread_attr_setstacksize(&attributes, 512 * 1024) == 0);
    CHECK(pthread_create(&thread, &attributes, run, (void *)argument) == 0);
    pthread_attr_destroy(&attributes);
    return thread;
}

void join_thread(pthread_t thread)
{
    CHECK(pthread_join(thread, NULL) == 0);
}

TraEventHandle event_for(const char *name, TraHandle object)
{
    const TraEventHandle event = UtraceEventCreate(name);
    CHECK(UtraceEventBindTrace(event, object) == TRACE_SUCCESS);
    return event;
}

void sleep_for_ever(void)
{
    for (;;)
        pause();
}

void *share_file(const char *path, size_t size)
{
    const int fd = open(path, O_RDWR | O_CREAT, 0600);
    CHECK(fd >= 0 && ftruncate(fd, (off_t)size) == 0);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    CHECK(memory != MAP_FAILED && close(fd) == 0);
    return memory;
}

void meet_test(long value)
{
    char answer;
    dprintf(STDOUT_FILENO, "%ld\n", value);
    CHECK(read(STDIN_FILENO, &answer, 1) == 1);
}

int main(int argc, char **argv)
{
    const struct scenario *const lists[] = {crash_scenarios, fork_scenarios, injected_scenarios,
                                            life_scenarios, load_scenarios};
    for (size_t i = 0; argc > 1 && i < sizeof lists / sizeof *lists; i++) {
        for (const struct scenario *scenario = lists[i]; scenario->name; scenario++) {
            if (strcmp(scenario->name, argv[1]) == 0) {
                scenario->play(argv + 2);
                return 0;
            }
        }
    }
    dprintf(STDERR_FILENO, "no such scenario\n");
    return CHECK_FAILED;
}
