/*
 * One client for every way of having the library, or not having it. It is also compiled as C99 to C17 and as
 * C++, so it uses every macro. With an argument it opens that library, and calls it through dlsym.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include <utrace.h>

struct sample {
    int64_t i64;
    uint64_t u64;
    int32_t i32;
    uint32_t u32;
    int16_t i16;
    uint16_t u16;
    int8_t i8;
    uint8_t u8;
    char letter;
    char text[5];
};

enum state {
    IDLE,
    BUSY
};

struct members {
    const char *where;
    double ratio;
    enum state state;
    uint16_t dims[2];
    char name[4];
    bool done;
};

static void describe_arrays(TraceStructEntry *entry)
{
    TRACE_STRUCT_DEFINE_ARRAY_INT64(*entry, a, 8);
    TRACE_STRUCT_DEFINE_ARRAY_UINT64(*entry, b, TRACE_STRUCT_SHOW_MODE_HEX, 8);
    TRACE_STRUCT_DEFINE_ARRAY_INT32(*entry, c, 4);
    TRACE_STRUCT_DEFINE_ARRAY_UINT32(*entry, d, TRACE_STRUCT_SHOW_MODE_DEC, sizeof(uint32_t));
    TRACE_STRUCT_DEFINE_ARRAY_INT16(*entry, e, 2);
    TRACE_STRUCT_DEFINE_ARRAY_UINT16(*entry, f, TRACE_STRUCT_SHOW_MODE_BIN, 2);
    TRACE_STRUCT_DEFINE_ARRAY_INT8(*entry, g, 1);
    TRACE_STRUCT_DEFINE_ARRAY_UINT8(*entry, h, TRACE_STRUCT_SHOW_MODE_DEC, 7);
}

static TraHandle create_object(void)
{
    TraceAttr attr;
    memset(&attr, 0, sizeof attr);
    TRACE_STRUCT_DEFINE_ENTRY(plain);
    TRACE_STRUCT_DEFINE_ENTRY_NAME(plain, "sample");
    TRACE_STRUCT_DEFINE_FIELD_INT64(plain, i64);
    TRACE_STRUCT_DEFINE_FIELD_UINT64(plain, u64, TRACE_STRUCT_SHOW_MODE_HEX);
    TRACE_STRUCT_DEFINE_FIELD_INT32(plain, i32);
    TRACE_STRUCT_DEFINE_FIELD_UINT32(plain, u32, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_DEFINE_FIELD_INT16(plain, i16);
    TRACE_STRUCT_DEFINE_FIELD_UINT16(plain, u16, TRACE_STRUCT_SHOW_MODE_BIN);
    TRACE_STRUCT_DEFINE_FIELD_INT8(plain, i8);
    TRACE_STRUCT_DEFINE_FIELD_UINT8(plain, u8, TRACE_STRUCT_SHOW_MODE_CHAR);
    TRACE_STRUCT_DEFINE_FIELD_CHAR(plain, letter);
    TRACE_STRUCT_DEFINE_ARRAY_CHAR(plain, text, 5);
    TRACE_STRUCT_SET_ATTR(plain, 0, &attr);

    TraceStructEntry arrays = TRACE_STRUCT_INIT_ENTRY;
    TRACE_STRUCT_DEFINE_ENTRY_NAME(arrays, "arrays");
    describe_arrays(&arrays);
    TRACE_STRUCT_SET_ATTR(arrays, 1, &attr);

    TRACE_STRUCT_DEFINE_ENTRY(members);
    TRACE_STRUCT_DEFINE_ENTRY_NAME(members, "members");
    TRACE_STRUCT_DEFINE_MEMBER(members, struct members, where, TRACE_STRUCT_SHOW_MODE_HEX);
    TRACE_STRUCT_DEFINE_MEMBER(members, struct members, ratio, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_DEFINE_MEMBER(members, struct members, state, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_DEFINE_MEMBER(members, struct members, dims, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_DEFINE_MEMBER(members, struct members, name, TRACE_STRUCT_SHOW_MODE_CHAR);
    TRACE_STRUCT_DEFINE_MEMBER(members, struct members, done, TRACE_STRUCT_SHOW_MODE_DEC);
    TRACE_STRUCT_SET_ATTR(members, 2, &attr);

    const TraHandle object = UtraceTryCreate(TRACER_TYPE_SCHEDULE, "client", &attr);
    TRACE_STRUCT_UNDEFINE_ENTRY(plain);
    TRACE_STRUCT_UNDEFINE_ENTRY(arrays);
    TRACE_STRUCT_UNDEFINE_ENTRY(members);
    return object;
}

static int record_through_dlsym(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        return 1;
    void *const symbols[] = {dlsym(library, "UtraceCreate"), dlsym(library, "UtraceSubmit"),
                             dlsym(library, "UtraceSave")};
    struct {
        TraHandle (*create)(TracerType, const char *);
        TraStatus (*submit)(TraHandle, const void *, uint32_t);
        TraStatus (*save)(TracerType, bool);
    } api;
    memcpy(&api, symbols, sizeof api);
    const TraHandle object = api.create(TRACER_TYPE_SCHEDULE, "client");
    api.submit(object, "first", 5);
    api.submit(object, "second", 6);
    return api.save(TRACER_TYPE_SCHEDULE, false) != TRACE_SUCCESS || dlclose(library) != 0;
}

int main(int argc, char **argv)
{
    static const struct sample sample = {INT64_MIN, UINT64_MAX, -3, 4, -5, 6, -7, 'u', 'c', "text"};
    static const struct members members = {NULL, 0.5, BUSY, {8, 1}, "abc", true};
    if (argc > 1)
        return record_through_dlsym(argv[1]);
    const TraHandle object = create_object();
    const TraEventHandle event = UtraceTryEventCreate("fault");
    const TraStatus bound = UtraceTryEventBindTrace(event, object);
    UtraceTrySubmit(object, 0, &sample, sizeof sample);
    UtraceTrySubmit(object, 1, &sample, 36);
    UtraceTrySubmit(object, 2, &members, sizeof members);
    const TraStatus reported = UtraceTryEventReport(event);
    UtraceTryEventDestroy(event);
    UtraceTryDestroy(object);
    printf("%s %d %d\n", UtraceIsPresent() ? "present" : "absent", bound, reported);
    return 0;
}
