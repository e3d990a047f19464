/* An instrumented plugin. With OTHER_LAYOUT its object and struct keep their names and differ in fields. */
#include "tests/guest/mark.h"

static TraHandle object;

__attribute__((constructor)) static void load(void)
{
#ifdef OTHER_LAYOUT
    TraceAttr attr = {0};
    TRACE_STRUCT_DEFINE_ENTRY(entry);
    TRACE_STRUCT_DEFINE_ENTRY_NAME(entry, "mark");
    TRACE_STRUCT_DEFINE_ARRAY_UINT64(entry, words, TRACE_STRUCT_SHOW_MODE_DEC, sizeof(struct mark));
    TRACE_STRUCT_SET_ATTR(entry, 0, &attr);
    object = UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, "plugin", &attr);
    TRACE_STRUCT_UNDEFINE_ENTRY(entry);
#else
    object = mark_create("plugin", (TraceAttr){0});
#endif
}

__attribute__((destructor)) static void unload(void)
{
    UtraceDestroy(object);
}

void plugin_record(uint64_t number)
{
    mark_submit(object, 0, number, number + 1);
}

void plugin_save(uint64_t unused)
{
    (void)unused;
    CHECK(UtraceSave(TRACER_TYPE_SCHEDULE, false) == TRACE_SUCCESS);
}
