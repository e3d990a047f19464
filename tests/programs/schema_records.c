/* Records with macro-made layouts of every awkward kind, and with none. Prints the path of its dump. */
#include <stdio.h>
#include <utrace.h>

struct padded {
    uint8_t op;
    uint32_t id;
};

struct __attribute__((packed)) packed {
    uint8_t op;
    uint32_t id;
};

struct sample {
    char tag[3];
    double ratio;
    int16_t steps[2];
};

/* Frees the entry. */
static TraHandle create(const char *name, TraceStructEntry *entry)
{
    TraceAttr attr = {.handle = {entry}};
    const TraHandle handle = UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, name, &attr);
    UtraceStructEntryDestroy(entry);
    return handle;
}

static TraceStructEntry *task_entry(void)
{
    TraceStructEntry *entry = UtraceStructEntryCreate("task");
    TRACE_STRUCT_DEFINE_FIELD_UINT8(*entry, op, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_DEFINE_FIELD_UINT32(*entry, id, TRACE_STRUCT_SHOW_MODE_DEC);
    return entry;
}

static void record_tasks(void)
{
    static const struct padded padded = {1, 1000};
    const TraHandle mixed = create("mixed", task_entry());
    UtraceSubmit(mixed, &padded, sizeof padded);
    UtraceSubmit(mixed, &(struct packed){2, 2000}, sizeof(struct packed));
    UtraceSubmit(mixed, "\3", 1);

    /* Another plugin, with the same names for another layout. */
    TraceStructEntry *other = UtraceStructEntryCreate("task");
    TRACE_STRUCT_DEFINE_FIELD_UINT16(*other, ticket, TRACE_STRUCT_SHOW_MODE_HEX);
    UtraceSubmit(create("mixed", other), &(uint16_t){0xbeef}, sizeof(uint16_t));
}

static void record_odd_names(void)
{
    TraceStructEntry *entry = UtraceStructEntryCreate("odd: \"names\"");
    static const char *const names[] = {"pad", "pad", "pad_2",       "task->id[0]",
                                        "no",  "#",   "a\nb\x1b[2J", "\xff"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        UtraceStructItemFieldSet(entry, names[i], TRACE_STRUCT_FIELD_TYPE_UINT8, i % 4, 1);
    UtraceSubmit(create("odd", entry), "abcdefgh", 8);
}

static void record_members(void)
{
    static const struct sample sample = {"ab", 0.5, {-1, 2}};
    TraceStructEntry *entry = UtraceStructEntryCreate("sample");
    /* NOLINTBEGIN(bugprone-branch-clone): the macro tells pointers from arrays by a conditional. */
    TRACE_STRUCT_DEFINE_MEMBER(*entry, struct sample, steps, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_DEFINE_MEMBER(*entry, struct sample, tag, TRACE_STRUCT_SHOW_MODE_CHAR);
    TRACE_STRUCT_DEFINE_MEMBER(*entry, struct sample, ratio, TRACE_STRUCT_SHOW_MODE_DEC);
    /* NOLINTEND(bugprone-branch-clone) */
    UtraceSubmit(create("members", entry), &sample, sizeof sample);
}

static void record_without_layouts(void)
{
    const TraHandle first = UtraceCreate(TRACER_TYPE_SCHEDULE, "raw0");
    UtraceSubmitByType(first, 3, &(struct packed){1, 7}, sizeof(struct packed));
    UtraceSubmit(first, "hello", 5);
    UtraceSubmitByType(UtraceCreate(TRACER_TYPE_SCHEDULE, "raw1"), 3, &(struct packed){2, 8},
                       sizeof(struct packed));
}

int main(void)
{
    record_tasks();
    record_odd_names();
    record_members();
    record_without_layouts();
    char path[4096];
    if (UtraceSave(TRACER_TYPE_SCHEDULE, false) != TRACE_SUCCESS ||
        UtraceLastDumpPath(path, sizeof path) != TRACE_SUCCESS) {
        fprintf(stderr, "%s\n", UtraceLastError());
        return 1;
    }
    puts(path);
    return 0;
}
