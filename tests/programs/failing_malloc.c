/*
 * A library to preload. It fails one allocation: the first from the FAILING_STACK-th distinct call stack,
 * counted from 1. It then creates the file `failed`, so that the caller knows when to stop counting.
 */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

enum {
    FRAMES = 6,
    STACKS_MAX = 8192
};

static uintptr_t stacks[STACKS_MAX];
static size_t stack_count, failing;
static bool is_inside;

__attribute__((constructor)) static void start(void)
{
    /* The first backtrace loads the unwinder. */
    backtrace((void *[1]){0}, 1);
    const char *number = getenv("FAILING_STACK");
    failing = number ? strtoul(number, NULL, 10) : 0;
}

/* libdw, libelf and glibc's fts_open do not survive every failed allocation. */
static bool is_spared(const void *frame)
{
    Dl_info place;
    return dladdr(frame, &place) &&
           (strstr(place.dli_fname, "/libdw") || strstr(place.dli_fname, "/libelf") ||
            (place.dli_sname && strncmp(place.dli_sname, "fts", 3) == 0));
}

/* 0 if the allocation is spared. */
static uintptr_t hash_stack(void)
{
    void *frames[FRAMES];
    uintptr_t hash = 0;
    for (int i = backtrace(frames, FRAMES) - 1; i >= 0; i--) {
        if (is_spared(frames[i]))
            return 0;
        hash = hash * 1000003 + (uintptr_t)frames[i];
    }
    return hash;
}

static bool fails(void)
{
    if (stack_count >= failing || is_inside)
        return false;
    is_inside = true;
    const uintptr_t hash = hash_stack();
    is_inside = false;
    size_t index = 0;
    while (index < stack_count && stacks[index] != hash)
        index++;
    if (hash == 0 || index < stack_count || index == STACKS_MAX)
        return false;
    stacks[stack_count++] = hash;
    if (stack_count < failing)
        return false;
    close(creat("failed", 0600));
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return fails() ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return fails() ? NULL : __libc_realloc(ptr, size);
}
