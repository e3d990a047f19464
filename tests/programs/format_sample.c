/*
 * Records a little of everything that the file formats can hold, reports it, and exits with the ring file
 * left behind. Run it with a budget so small that the lanes of exited threads are trimmed.
 */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format_sample.h"

enum buffer_type {
    TYPE_TEXT,
    TYPE_SCALARS,
    TYPE_ARRAYS,
    TYPE_PADDED,
    TYPE_BYTES
};
enum {
    STEPS = 1000,
    HELPERS = 2
};

struct __attribute__((packed)) scalars {
    char letter;
    int8_t i8;
    uint8_t u8;
    int16_t i16;
    uint16_t u16;
    int32_t i32;
    uint32_t u32;
    int64_t i64;
    uint64_t u64;
    float f32;
    double f64;
};

struct arrays {
    int64_t i64[2];
    uint64_t u64[2];
    double f64[2];
    int32_t i32[2];
    uint32_t u32[2];
    float f32[2];
    int16_t i16[2];
    uint16_t u16[2];
    int8_t i8[2];
    uint8_t u8[2];
    char name[12];
};

struct padded {
    uint8_t first;
    uint32_t middle;
    uint8_t last;
};

static TraHandle steps;
static sem_t parked;

static void describe_scalars(TraceStructEntry *entry)
{
    TRACE_STRUCT_DEFINE_FIELD_CHAR(*entry, letter);
    TRACE_STRUCT_DEFINE_FIELD_INT8(*entry, i8);
    TRACE_STRUCT_DEFINE_FIELD_UINT8(*entry, u8, TRACE_STRUCT_SHOW_MODE_CHAR);
    TRACE_STRUCT_DEFINE_FIELD_INT16(*entry, i16);
    TRACE_STRUCT_DEFINE_FIELD_UINT16(*entry, u16, TRACE_STRUCT_SHOW_MODE_BIN);
    TRACE_STRUCT_DEFINE_FIELD_INT32(*entry, i32);
    TRACE_STRUCT_DEFINE_FIELD_UINT32(*entry, u32, TRACE_STRUCT_SHOW_MODE_HEX);
    TRACE_STRUCT_DEFINE_FIELD_INT64(*entry, i64);
    TRACE_STRUCT_DEFINE_FIELD_UINT64(*entry, u64, TRACE_STRUCT_SHOW_MODE_DEC);
    UtraceStructItemFieldSet(entry, "f32", TRACE_STRUCT_FIELD_TYPE_FLOAT32, TRACE_STRUCT_SHOW_MODE_DEC, 4);
    UtraceStructItemFieldSet(entry, "f64", TRACE_STRUCT_FIELD_TYPE_FLOAT64, TRACE_STRUCT_SHOW_MODE_DEC, 8);
}

static void describe_arrays(TraceStructEntry *entry)
{
    TRACE_STRUCT_DEFINE_ARRAY_INT64(*entry, i64, 16);
    TRACE_STRUCT_DEFINE_ARRAY_UINT64(*entry, u64, TRACE_STRUCT_SHOW_MODE_HEX, 16);
    UtraceStructItemArraySet(entry, "f64", TRACE_STRUCT_ARRAY_TYPE_FLOAT64, TRACE_STRUCT_SHOW_MODE_DEC, 16);
    TRACE_STRUCT_DEFINE_ARRAY_INT32(*entry, i32, 8);
    TRACE_STRUCT_DEFINE_ARRAY_UINT32(*entry, u32, TRACE_STRUCT_SHOW_MODE_CHAR, 8);
    UtraceStructItemArraySet(entry, "f32", TRACE_STRUCT_ARRAY_TYPE_FLOAT32, TRACE_STRUCT_SHOW_MODE_DEC, 8);
    TRACE_STRUCT_DEFINE_ARRAY_INT16(*entry, i16, 4);
    TRACE_STRUCT_DEFINE_ARRAY_UINT16(*entry, u16, TRACE_STRUCT_SHOW_MODE_DEC, 4);
    TRACE_STRUCT_DEFINE_ARRAY_INT8(*entry, i8, 2);
    TRACE_STRUCT_DEFINE_ARRAY_UINT8(*entry, u8, TRACE_STRUCT_SHOW_MODE_BIN, 2);
    TRACE_STRUCT_DEFINE_ARRAY_CHAR(*entry, name, 12);
}

static void describe_padded(TraceStructEntry *entry)
{
    TRACE_STRUCT_DEFINE_FIELD_UINT8(*entry, first, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_DEFINE_FIELD_UINT32(*entry, middle, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_DEFINE_FIELD_UINT8(*entry, last, TRACE_STRUCT_SHOW_MODE_DEC);
}

static void record_types(void)
{
    TraceAttr attr = {.msgNum = 16, .msgSize = sizeof(struct arrays)};
    describe_scalars(attr.handle[TYPE_SCALARS] = UtraceStructEntryCreate("scalars"));
    describe_arrays(attr.handle[TYPE_ARRAYS] = UtraceStructEntryCreate("arrays"));
    describe_padded(attr.handle[TYPE_PADDED] = UtraceStructEntryCreate("padded"));
    const TraHandle types = UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, "types", &attr);

    static const struct scalars scalars = {'A',        INT8_MIN,  'z',        INT16_MIN, 5,       INT32_MIN,
                                           0xdeadbeef, INT64_MIN, UINT64_MAX, 1.5F,      -2.5e300};
    static const struct arrays arrays = {
        {-1, INT64_MAX}, {0, 0x7f0012345000}, {0.125, 1e-9}, {-3, 4},   {0x33424752, 0x32315659}, {0.5F, -8},
        {-5, 6},         {7, 65535},          {-9, 10},      {1, 0x80}, "g\xc3\xa9mm\n"};
    UtraceSubmitByType(types, TYPE_SCALARS, &scalars, sizeof scalars);
    UtraceSubmitByType(types, TYPE_ARRAYS, &arrays, sizeof arrays);
    UtraceSubmitByType(types, TYPE_ARRAYS, &arrays, offsetof(struct arrays, u64[1]) + 3);

    static const struct padded padded = {1, 2, 3};
    UtraceSubmitByType(types, TYPE_PADDED, &padded, sizeof padded);
    UtraceSubmitByType(types, TYPE_PADDED, &padded, offsetof(struct padded, last) + 1);
    UtraceSubmitByType(types, TYPE_PADDED, "\1\2\0\0\0\3", 6);

    char too_long[200];
    memset(too_long, '.', sizeof too_long);
    UtraceSubmitByType(types, TYPE_TEXT, "link is down", strlen("link is down"));
    UtraceSubmitByType(types, TYPE_TEXT, too_long, sizeof too_long);
    UtraceSubmitByType(types, TYPE_BYTES, "\0\xff\x10", 3);
    UtraceDestroy(types);
}

static void record_schema(void)
{
    const TraHandle queue = sample_create_object(TRACER_TYPE_SCHEDULE, "queue", &(TraceAttr){.msgNum = 16});
    static const struct sample_task tasks[] = {
        {SAMPLE_OPCODE_LAUNCH, {{{-1, 0x10}, {2, 0x20}}, 0.75F}, SAMPLE_ERROR_AGAIN, {3, 0, 0x131}, 1.25},
        {9, {{{0, 0}, {0, 0}}, 0}, -5, {0x10, 0x12, 0x30}, 0},
    };
    static const struct sample_collective send = {.seq = 41, .comm = 7, .phase = 1, .peer = 2, .count = 258};
    sample_submit_task(queue, &tasks[0]);
    sample_submit_task(queue, &tasks[1]);
    sample_submit_collective(queue, &send);
}

static void submit_step(const char *who, int number)
{
    char text[16];
    UtraceSubmit(steps, text, (uint32_t)snprintf(text, sizeof text, "%s %d", who, number));
}

static void park(int signal)
{
    (void)signal;
    sem_post(&parked);
    for (;;)
        pause();
}

/* The copy of the second record faults and never goes on, which leaves its slot torn. */
static void *tear_a_slot(void *unused)
{
    submit_step("whole", 0);
    UtraceSubmit(steps, mmap(NULL, 16, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 16);
    return unused;
}

static void *help(void *unused)
{
    static int helpers;
    submit_step("helper", helpers++);
    park(0);
    return unused;
}

static TraHandle history;

static void *write_history(void *writer)
{
    char text[16];
    for (int number = 0; number < 150 + 7 * (int)(intptr_t)writer; number++) {
        const uint32_t size = (uint32_t)snprintf(text, sizeof text, "%d.%d", (int)(intptr_t)writer, number);
        if (number == 3 || number == 4 || number == 148)
            UtraceKeep(history, 0, (uintptr_t)writer * 1000 + (uintptr_t)number, text, size);
        else
            UtraceSubmit(history, text, size);
    }
    UtraceRelease(history, (uintptr_t)writer * 1000 + 4);
    return NULL;
}

/* Lanes that have grown and lanes that were trimmed, with kept records within them and long overwritten. */
static void record_history(void)
{
    history =
        UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, "history", &(TraceAttr){.msgNum = 140, .msgSize = 64});
    for (intptr_t writer = 0; writer < 8; writer++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, write_history, (void *)writer) != 0 ||
            pthread_join(thread, NULL) != 0)
            abort();
        usleep(1000);
    }
}

static void run_until_parked(void *(*work)(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, NULL) != 0 || sem_wait(&parked) != 0)
        abort();
}

int main(void)
{
    sem_init(&parked, 0, 0);
    signal(SIGSEGV, park);
    record_schema();
    steps = UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, "steps", &(TraceAttr){.msgNum = 16, .msgSize = 96});
    UtraceSetIdentity("rank", "1");
    UtraceSetIdentity("job", "sample");
    UtraceSetIdentity("rank", "3");
    UtraceDeclareGroup(7, "odd", (const uint32_t[]){1, 3, 5, 7, 2}, 5);
    for (int step = 0; step < STEPS; step++) {
        submit_step("step", step);
        if (step % 16 == 0 && step > STEPS - 48)
            usleep(60000); /* So that the kept records lie between several anchors. */
    }
    run_until_parked(tear_a_slot);
    record_types();
    record_history();
    for (int helper = 0; helper < HELPERS; helper++)
        run_until_parked(help);
    _exit(UtraceSave(TRACER_TYPE_SCHEDULE, false) == TRACE_SUCCESS ? EXIT_SUCCESS : EXIT_FAILURE);
}
