/* The input is an expression and, after a NUL, the bytes of a record to test with it. */
#include <stdlib.h>
#include <string.h>

#include "decoder/reader/query/time_bound.h"
#include "decoder/reader/query/where.h"

static void add(struct ut_layout *layout, const char *name, struct ut_field field)
{
    field.name = strdup(name);
    field.is_array = field.count > 1;
    field.count = field.is_array ? field.count : 1;
    field.declared_offset = UT_NO_OFFSET;
    if (field.naming != UT_NAMING_NONE) {
        field.value_count = 2;
        field.values = calloc(2, sizeof *field.values);
        if (!field.values)
            abort();
        field.values[0] = (struct ut_named_value){1, strdup("done")};
        field.values[1] = (struct ut_named_value){4, strdup("fault")};
    }
    if (ut_layout_add(layout, &field))
        abort();
}

static const struct ut_layout *make_layout(void)
{
    struct ut_layout *point = ut_layout_create("point"), *task = ut_layout_create("task");
    add(point, "x", (struct ut_field){.type = UT_TYPE_INT16});
    add(point, "x", (struct ut_field){.type = UT_TYPE_CHAR});
    point->declared_size = 4;
    add(task, "op", (struct ut_field){.type = UT_TYPE_INT8, .naming = UT_NAMING_ENUM});
    add(task, "id", (struct ut_field){.type = UT_TYPE_UINT64});
    add(task, "status", (struct ut_field){.type = UT_TYPE_UINT32, .naming = UT_NAMING_FLAGS, .count = 2});
    add(task, "code", (struct ut_field){.type = UT_TYPE_UINT32, .show = UT_SHOW_CHAR});
    add(task, "name", (struct ut_field){.type = UT_TYPE_CHAR, .count = 6});
    add(task, "time", (struct ut_field){.type = UT_TYPE_FLOAT32, .unit = strdup("ms")});
    add(task, "path", (struct ut_field){.type = UT_TYPE_STRUCT, .nested = point, .count = 2});
    return task;
}

static void try_records(struct where *where, const struct ut_layout *layout, const uint8_t *bytes,
                        uint32_t size)
{
    struct trace_process process = {.identity = {.host = "n17", .pid = 7}, .rank = 3};
    const struct trace_lane lane = {.process = &process, .info.object.name = "queue", .layouts = {layout}};
    struct record record = {.lane = &lane, .layout = layout, .length = size, .size = size, .payload = bytes};
    where_matches(where, &record, NULL);
    record.buffer_type = 1;
    record.layout = NULL;
    where_matches(where, &record, NULL);

    const struct text text = {(const char *)bytes, size};
    struct value_item args[] = {
        {{"id", 2}, {.type = VALUE_INT, .as_int = -1}},
        {{"note", 4}, {.type = VALUE_STRING, .as_string = text}},
        {{NULL, 0}, {.type = VALUE_BOOL}},
    };
    const struct track_event event = {
        .type = UT_EVENT_COUNTER,
        .name = text,
        .track = &(struct track){.name = "load"},
        .value = {.type = VALUE_DOUBLE, .as_double = 0.5},
        .args = {args, COUNT_OF(args), 0},
        .flows = {&(struct track_flow){1, false}, 1, 0},
    };
    where_matches(where, &record, &event);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct ut_layout *layout;
    if (!layout)
        layout = make_layout();
    char *text = strndup((const char *)data, size);
    const size_t skipped = strlen(text) + (strlen(text) < size);
    struct diag diag = {0};
    struct where *where = where_parse(text, &diag);
    const bool is_bound = where && where_bind(where, &layout, 1, size % 2 == 0, &diag);
    if (is_bound != (diag.errors == 0))
        abort();
    if (is_bound) {
        try_records(where, layout, data + skipped, (uint32_t)(size - skipped));
        where_warn_unseen(where, &diag);
    }
    where_free(where);

    struct time_bound bound;
    if (time_bound_parse(text, true, &bound))
        time_bound_resolve(&bound, INT64_C(1) << (size % 62), 0);
    free(text);
    return 0;
}
