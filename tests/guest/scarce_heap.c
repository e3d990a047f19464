/* `scarce_heap NUMBER once|lasting` fails that allocation. Prints how each call went, then the heap's counts.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "tests/guest/outcome.h"

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void __libc_free(void *memory);

static long calls, failing, live;
static bool lasting;

static bool fails(void)
{
    if (failing == 0 || ++calls < failing || (calls > failing && !lasting))
        return false;
    errno = ENOMEM;
    return true;
}

static void *counted(void *memory)
{
    live += memory != NULL;
    return memory;
}

void *malloc(size_t size)
{
    return fails() ? NULL : counted(__libc_malloc(size));
}

void *calloc(size_t nmemb, size_t size)
{
    return fails() ? NULL : counted(__libc_calloc(nmemb, size));
}

void *realloc(void *ptr, size_t size)
{
    return !ptr ? malloc(size) : fails() ? NULL : __libc_realloc(ptr, size);
}

void free(void *ptr)
{
    live -= ptr != NULL;
    __libc_free(ptr);
}

int main(int argc, char **argv)
{
    static char text[OUTCOME_SIZE];
    struct outcome outcome = {.text = text};
    CHECK(argc == 3);
    lasting = strcmp(argv[2], "lasting") == 0;
    const long writer = failing = strtol(argv[1], NULL, 10);
    live = 0;

    outcome_create(&outcome);
    TraceStructEntry *entry = UtraceStructEntryCreate("spare");
    outcome_note(&outcome, "entry", entry != NULL);
    UtraceStructEntryDestroy(entry);
    const long calls_before = calls;
    outcome_record_and_report(&outcome, (uint64_t)writer);
    CHECK(calls == calls_before);

    failing = 0;
    /* An event's memory is kept for the next one. */
    printf("%sallocations %ld\nleaked %ld\n", text, calls, live - (outcome.event > 0));
    return 1;
}
