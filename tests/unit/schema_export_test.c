/* Whatever layouts a trace has, its exported schema gives each lane an equal one. */
#include <stdio.h>

#include "decoder/export/schema.h"
#include "decoder/reader/query/schema_override.h"
#include "decoder/support/escape.h"
#include "schema/yaml/schema.h"
#include "tests/support/suite.h"

enum {
    ROUNDS = 400,
    LANES = 4,
    TYPES_USED = 3,
};

static uint64_t seed = 1;

static char *random_name(void)
{
    static const char *const names[] = {
        "a",
        "a",
        "a_2",
        "b",
        "u8",
        "record",
        "null",
        "<<",
        "1",
        "0x1",
        "x-y",
        "a: b",
        "#",
        "*",
        "'\"\\",
        " a ",
        "line\nbreak",
        "\x1b[2J",
        "\xff\xfe",
        "\xed\xa0\x80",
        "\u961f\u5217",
        "\u202e",
        "\u201cq\u201d",
        "\ufeff",
    };
    char *name = strdup(names[random_below(&seed, COUNT_OF(names))]);
    REQUIRE(name);
    return name;
}

static void name_values(struct ut_field *field)
{
    field->naming = random_below(&seed, 2) ? UT_NAMING_ENUM : UT_NAMING_FLAGS;
    field->value_count = 1 + random_below(&seed, 10);
    field->values = calloc(field->value_count, sizeof *field->values);
    REQUIRE(field->values);
    for (uint32_t i = 0; i < field->value_count; i++) {
        const uint64_t bits = random_next(&seed) << 4 | i;
        field->values[i] = (struct ut_named_value){ut_type_load(field->type, &bits), random_name()};
    }
    field->enum_name = random_below(&seed, 2) ? random_name() : NULL;
}

enum style {
    STYLE_MACROS,
    STYLE_SOME_OFFSETS,
    STYLE_PACKED,
    STYLE_ANY_OFFSETS,
    STYLE_ALIGNED,
    STYLES,
};

static struct ut_layout *random_layout(unsigned depth)
{
    char *name = random_name();
    struct ut_layout *layout = ut_layout_create(random_below(&seed, 10) ? name : "");
    free(name);
    REQUIRE(layout);
    const enum style style = depth ? STYLE_PACKED + random_below(&seed, 3) : random_below(&seed, STYLES);
    for (uint32_t left = random_below(&seed, 6) + (style >= STYLE_PACKED); left > 0; left--) {
        struct ut_field field = {.name = random_name(), .count = 1, .is_array = random_below(&seed, 4) == 0};
        const uint32_t kind = random_below(&seed, depth < 2 ? 12 : 11);
        field.type = kind <= UT_TYPE_UINT64 ? kind : kind == 11 ? UT_TYPE_STRUCT : UT_TYPE_FLOAT32 + kind - 9;
        field.nested = kind == 11 ? random_layout(depth + 1) : NULL;
        field.show = field.nested ? UT_SHOW_DEC : random_below(&seed, 4);
        field.count += field.is_array ? random_below(&seed, 3) : 0;
        field.unit = random_below(&seed, 4) ? NULL : random_name();
        field.role = random_below(&seed, 4) ? UT_ROLE_NONE : UT_ROLE_MATCH;
        if (kind <= UT_TYPE_UINT64 && random_below(&seed, 4) == 0)
            name_values(&field);
        const uint32_t end = layout->end[UT_READING_PACKED];
        const uint32_t offsets[STYLES] = {
            [STYLE_MACROS] = UT_NO_OFFSET,
            [STYLE_SOME_OFFSETS] = random_below(&seed, 2) ? UT_NO_OFFSET : random_below(&seed, 40),
            [STYLE_PACKED] = end,
            [STYLE_ANY_OFFSETS] = random_below(&seed, 40),
            [STYLE_ALIGNED] =
                ut_round_up(end, field.nested ? field.nested->alignment : ut_type_size(field.type)),
        };
        field.declared_offset = offsets[style];
        REQUIRE(!ut_layout_add(layout, &field));
    }
    if (style >= STYLE_PACKED && (depth > 0 || random_below(&seed, 4)))
        layout->declared_size = random_below(&seed, 2)
                                    ? ut_layout_size(layout)
                                    : layout->end[UT_READING_PACKED] + random_below(&seed, 3);
    return layout;
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool same_layout(const struct ut_layout *a, const struct ut_layout *b);

/* What an enum was called is not part of any decoding. */
static bool same_field(const struct ut_field *a, const struct ut_field *b)
{
    bool same = same_text(a->name, b->name) && same_text(a->unit, b->unit) && a->type == b->type &&
                a->show == b->show && a->role == b->role && a->naming == b->naming &&
                a->is_array == b->is_array && a->count == b->count &&
                a->declared_offset == b->declared_offset && a->value_count == b->value_count &&
                same_layout(a->nested, b->nested);
    for (uint32_t i = 0; same && i < a->value_count; i++)
        same = a->values[i].value == b->values[i].value && same_text(a->values[i].name, b->values[i].name);
    return same;
}

static bool same_layout(const struct ut_layout *a, const struct ut_layout *b)
{
    if (!a || !b)
        return a == b;
    bool same = same_text(a->name, b->name) && a->declared_size == b->declared_size &&
                a->field_count == b->field_count;
    for (uint32_t i = 0; same && i < a->field_count; i++)
        same = same_field(&a->fields[i], &b->fields[i]);
    return same;
}

static struct schema_override *export_and_load(const struct trace *trace)
{
    size_t size;
    char *text = schema_export(trace->lanes.items, trace->lanes.count, &size);
    FILE *file = fopen("exported.yaml", "w");
    REQUIRE(text && file && fwrite(text, 1, size, file) == size && fclose(file) == 0);
    CU_ASSERT(is_plain_text(text, size));
    struct schema_override *override = schema_override_load(&(char *){"exported.yaml"}, 1, trace->diag);
    if (!override)
        fputs(text, stderr);
    free(text);
    return override;
}

static void run_round(void)
{
    struct trace_lane lanes[LANES] = {{.info.object.name = "a"},
                                      {.info.object.name = "a"},
                                      {.info.object.name = "*"},
                                      {.info.object.name = "\xff"}};
    struct trace_lane *pointers[LANES];
    struct ut_layout *recorded[LANES][TYPES_USED];
    for (size_t i = 0; i < LANES; i++) {
        pointers[i] = &lanes[i];
        for (size_t type = 0; type < TYPES_USED; type++)
            lanes[i].layouts[type] = recorded[i][type] = random_below(&seed, 4) ? random_layout(0) : NULL;
    }
    struct diag diag = {0};
    struct trace trace = {.diag = &diag, .lanes = {pointers, LANES, LANES}};
    struct schema_override *override = export_and_load(&trace);
    REQUIRE(override && schema_override_apply(override, &trace));
    for (size_t i = 0; i < LANES; i++) {
        for (size_t type = 0; type < TYPES_USED; type++) {
            CU_ASSERT(!recorded[i][type] || lanes[i].layouts[type] != recorded[i][type]);
            CU_ASSERT(same_layout(lanes[i].layouts[type], recorded[i][type]));
            ut_layout_free(recorded[i][type]);
        }
    }
    CU_ASSERT_EQUAL(diag.warnings, 0);
    schema_override_free(override);
}

static void random_layouts_read_back(void)
{
    for (int round = 0; round < ROUNDS; round++)
        run_round();
}

int main(void)
{
    CU_TestInfo tests[] = {TEST(random_layouts_read_back), CU_TEST_INFO_NULL};
    return suite_run("schema export", tests);
}
