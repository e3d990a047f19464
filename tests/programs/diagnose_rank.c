/*
 * usage: diagnose_rank ACTION...
 * One rank that records with the real runtime, in a struct that has no roles, and fails, so that its ring
 * stays. run=GROUP:N     issues and finishes the next N operations      issue=GROUP:ROOT  issues the next
 *   declare=GROUP:N declares the ranks below N                     thread=GROUP:ROOT issues it on a thread
 * that ends churn=N         N short threads record something else          loader            forks a child
 * that does so report          dumps itself                                   off               switches its
 * object off
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "utrace.h"

struct collective {
    char comm[16];
    uint32_t seq;
    uint8_t state;
    int32_t root;
};

static TraHandle object;
static uint32_t sequences[256]; /* By the group's first letter. */

static void *issue(void *record)
{
    struct collective *collective = record;
    collective->seq = sequences[(uint8_t)collective->comm[0]]++;
    collective->state = 0;
    UtraceSubmitByType(object, 0, collective, sizeof *collective);
    return NULL;
}

static void *record_other(void *unused)
{
    UtraceSubmitByType(object, 1, "other", 5);
    return unused;
}

static void on_thread(void *(*work)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, argument) != 0 || pthread_join(thread, NULL) != 0)
        abort();
}

static void create_object(void)
{
    TRACE_STRUCT_DEFINE_ENTRY(entry);
    TRACE_STRUCT_DEFINE_ENTRY_NAME(entry, "collective");
    TRACE_STRUCT_DEFINE_MEMBER(entry, struct collective, comm, TRACE_STRUCT_SHOW_MODE_CHAR);
    TRACE_STRUCT_DEFINE_MEMBER(entry, struct collective, seq, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_DEFINE_MEMBER(entry, struct collective, state, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_DEFINE_MEMBER(entry, struct collective, root, TRACE_STRUCT_SHOW_MODE_DEC);
    TraceAttr attr = {.msgNum = 64};
    TRACE_STRUCT_SET_ATTR(entry, 0, &attr);
    object = UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, "comm", &attr);
    TRACE_STRUCT_UNDEFINE_ENTRY(entry);
}

static void act(char *action)
{
    struct collective collective = {0};
    char *value = strchr(action, '='), *number = strrchr(action, ':');
    const int count = value ? (int)strtol((number ? number : value) + 1, NULL, 10) : 0;
    if (value && number)
        snprintf(collective.comm, sizeof collective.comm, "%.*s", (int)(number - value - 1), value + 1);
    action[strcspn(action, "=")] = '\0';

    for (int i = 0; strcmp(action, "run") == 0 && i < count; i++) {
        issue(&collective);
        collective.state = 2;
        UtraceSubmitByType(object, 0, &collective, sizeof collective);
    }
    for (int i = 0; strcmp(action, "churn") == 0 && i < count; i++)
        on_thread(record_other, NULL);
    collective.root = count;
    if (strcmp(action, "issue") == 0) {
        issue(&collective);
    } else if (strcmp(action, "thread") == 0) {
        on_thread(issue, &collective);
    } else if (strcmp(action, "declare") == 0) {
        UtraceDeclareGroup(0, collective.comm, (const uint32_t[]){0, 1, 2, 3, 4, 5, 6, 7}, (uint32_t)count);
    } else if (strcmp(action, "report") == 0) {
        UtraceSave(TRACER_TYPE_SCHEDULE, false);
    } else if (strcmp(action, "off") == 0) {
        UtraceSetEnabled(object, false);
    } else if (strcmp(action, "loader") == 0 && fork() == 0) {
        record_other(NULL);
        _exit(1);
    }
    wait(NULL);
}

int main(int argc, char **argv)
{
    create_object();
    for (int i = 1; i < argc; i++)
        act(argv[i]);
    printf("%d\n", getpid());
    return 1;
}
