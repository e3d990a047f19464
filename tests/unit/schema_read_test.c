/* Schema files: what they mean, the forms that people type them in, and what is said of bad ones. */
#include <stdio.h>

#include "decoder/reader/input/schema_file.h"
#include "decoder/support/array.h"
#include "tests/support/suite.h"

#define FIELDS(list) "structs: {s: {fields: [" list "]}}"

static char messages[8192];

static void collect(void *context, struct ut_place place, const char *message)
{
    (void)context;
    const size_t used = strlen(messages);
    snprintf(messages + used, sizeof messages - used, "%u:%u: %s\n", place.line, place.column, message);
}

static struct ut_schema *parse(const char *text, size_t size)
{
    messages[0] = '\0';
    return ut_schema_read(text, size, &(struct ut_problems){.report = collect});
}

static void expect_refusal(const char *text, const char *expected)
{
    struct ut_schema *schema = parse(text, strlen(text));
    const bool as_expected = !schema && strstr(messages, expected) && strchr(messages, '\n')[1] == '\0';
    if (!as_expected)
        fprintf(stderr, "%.200s\nshould give only: %s\nbut gives: %s\n", text, expected, messages);
    CU_ASSERT(as_expected);
    ut_schema_free(schema);
}

static uint32_t fingerprint_of(const char *text, size_t size)
{
    struct ut_schema *schema = parse(text, size);
    if (!schema)
        fprintf(stderr, "%s\n%s", text, messages);
    uint32_t fingerprint;
    REQUIRE(schema && ut_schema_fingerprint(schema->structs[0].layout, &fingerprint));
    ut_schema_free(schema);
    return fingerprint;
}

static void expect_offsets(const struct ut_layout *layout, const char *expected)
{
    char offsets[256] = "";
    for (uint32_t i = 0; i < layout->field_count; i++)
        sprintf(offsets + strlen(offsets), "%s@%d ", layout->fields[i].name,
                (int)layout->fields[i].declared_offset);
    sprintf(offsets + strlen(offsets), "%u", layout->declared_size);
    CU_ASSERT_STRING_EQUAL(offsets, expected);
}

static void version_1_keeps_its_meaning(void)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/tests/formats/schema-v1.yaml", getenv("UTRACE_SRC"));
    struct ut_schema *schema = schema_file_read(path, &(struct diag){0});
    REQUIRE(schema && schema->struct_count == 4 && schema->object_count == 3);
    const struct ut_layout *collective = schema->structs[0].layout;
    expect_offsets(collective, "comm@0 seq@8 phase@16 shape@17 buffer@24 result@32 elapsed@40 48");
    expect_offsets(schema->structs[1].layout, "rank@0 extent@1 3");
    expect_offsets(schema->structs[2].layout, "peer@2 way@0 word@8 high@10 tag@12 ratio@16 32");
    expect_offsets(schema->structs[3].layout, "pad@-1 pad@-1 \xff@-1 0");
    CU_ASSERT_STRING_EQUAL(schema->structs[3].layout->name, "old record");
    CU_ASSERT_EQUAL(schema->structs[3].fingerprint, 0x12345678);

    const struct ut_field *fields = collective->fields;
    CU_ASSERT(fields[0].role == UT_ROLE_GROUP && fields[1].role == UT_ROLE_SEQUENCE);
    CU_ASSERT_STRING_EQUAL(ut_field_value_name(&fields[2], 2), "finished");
    CU_ASSERT(fields[3].is_array && fields[3].count == 2 && fields[3].nested->field_count == 2);
    CU_ASSERT(fields[4].type == UT_TYPE_UINT64 && fields[4].show == UT_SHOW_HEX);
    CU_ASSERT_STRING_EQUAL(ut_field_value_name(&fields[5], (uint64_t)-11), "again");
    CU_ASSERT_STRING_EQUAL(ut_field_value_name(&fields[5], (uint64_t)(INT32_MIN + 1)), "lost");
    CU_ASSERT_STRING_EQUAL(fields[6].unit, "\u00b5s");
    CU_ASSERT_PTR_EQUAL(schema->objects[0].structs[1], &schema->structs[2]);
    CU_ASSERT_PTR_EQUAL(schema->objects[1].structs[3], &schema->structs[2]);
    CU_ASSERT_PTR_EQUAL(schema->objects[2].structs[0], &schema->structs[3]);

    /* Exported files hold fingerprints, so these never change either. */
    uint32_t fingerprint = 0;
    CU_ASSERT(ut_schema_fingerprint(collective, &fingerprint));
    CU_ASSERT_EQUAL(fingerprint, 0x432e3d02);
    ut_schema_free(schema);
}

static void typed_forms_mean_the_same(void)
{
    static const char clean[] =
        FIELDS("{name: a, type: uint32, enum: {0: x, 1: y}}, {name: b, type: float64, count: 16}");
    static const char *const forms[] = {
        "\xef\xbb\xbf# comment\r\nversion: 1\r\n\r\nstructs:\r\n  s:\r\n    fields:\r\n    - name: a  # "
        "why\r\n"
        "      type: uint32\r\n      enum:\r\n        0: x\r\n        1: y\r\n    - name: b\r\n      type: "
        "float64\r\n"
        "      count: 16",
        "%YAML 1.2\n---\nVersion: 1.0\nSTRUCTS: {s: {Layout: Natural, Fields: [{Name: a, Type: UINT32, Enum: "
        "[x, y]},\n"
        " {NAME: b, TYPE: Double, COUNT: 0X10}]}}\n...\n---\n",
        "{\"version\": \"1\", \"structs\": {\"s\": {\"fields\": [{\"name\": \"a\", \"type\": \"u32\", "
        "\"enum\": "
        "{\"0\": \"x\", \"1\": \"y\"}},\n\t{\"name\": \"b\", \"type\": \"f64\", \"count\": 16, \"offset\": "
        "8}]}}}",
        "enums:\nobjects:\n" FIELDS(
            "{name: a, type: uint32_t, enum: {x: 0, y: 1U}}, {name: b, type: double, count: +1_6},"),
        "common: [&t unsigned int, &d {name: z, type: f64}, &n {count: 0b10000, name: q}]\n" FIELDS(
            "[{name: a, type: *t, enum: [x, y], x-note: hi}], {<<: [*d, *n], name: b}"),
    };
    const uint32_t expected = fingerprint_of(clean, strlen(clean));
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        CU_ASSERT_EQUAL(fingerprint_of(forms[i], strlen(forms[i])), expected);

    char utf16[2 * sizeof clean] = "\xff\xfe";
    for (size_t i = 0; clean[i]; i++)
        utf16[2 + 2 * i] = clean[i];
    CU_ASSERT_EQUAL(fingerprint_of(utf16, sizeof utf16), expected);
}

static void problems_have_a_place_and_a_cause(void)
{
    static const char *const cases[][2] = {
        {"", "1:1: the file is empty"},
        {"# nothing\n---\n", "the file is empty"},
        {"- a", "must be a mapping, not a list"},
        {"version: 1", "1:1: the schema has no 'structs'"},
        {"version: 2\nnovelty: 1", "1:10: schema version 2 needs a newer utrace"},
        {"struct: {}", "1:1: unknown key 'struct'; did you mean 'structs'?"},
        {"structs: {}\n---\nstructs: {}", "3:1: a second YAML document"},
        {"structs:\n\ts: 1", "2:1: a tab"},
        {"version:\u00a01\nstructs: {}", "1:9: a no-break space"},
        {FIELDS("{name: a, type: u8, unit: %}"), "1:50: text that starts with '%' needs quotes"},
        {"structs:\n  s: # \xb5s\n", "2:8: invalid leading UTF-8 octet; a schema is a text file in UTF-8"},
        {"structs: {s: {fields: [\n", "2:1: did not find expected node content"},
        {"structs:\n  s: {}\n  s: {}", "3:3: duplicate key 's', first on line 2"},
        {"structs:\n  s: {feilds: []}", "2:7: unknown key 'feilds'; did you mean 'fields'?"},
        {"structs:\n  s: {layout: packed}", "2:3: struct 's' has no 'fields'"},
        {"structs:\n  s: [a]", "goes under the key 'fields'"},
        {"structs: &a {s: *a}", "1:17: the alias *a stands inside its own anchor"},
        {"structs: *a", "has no anchor"},
        {"structs: !include other.yaml", "unknown tag '!include'"},
        {"structs: {s: {size: 3, fields: [{name: a, type: u32}]}}",
         "1:21: 'size' is 3, but the fields take 4"},
        {"structs: {s: {layout: pack, fields: [{name: a, type: u8}]}}", "did you mean 'packed'?"},
        {"structs: {a: {fields: [{name: x, type: b}]}, b: {fields: [{name: x, type: a}]}}",
         "'a' contains itself"},
        {"structs: {a: {label: b, layout: auto, fields: []}, b: {layout: auto, fields: []}}",
         "both replace 'b'"},
        {"structs: {u8: {fields: [{name: a, type: u8}]}}", "both a struct and a built-in type"},
        {"structs: {vec3: {fields: [{name: a, type: u8}]}, b: {fields: [{name: a, type: vec}]}}",
         "mean 'vec3'?"},
        {"structs: {a: {layout: auto, fields: []}, b: {fields: [{name: a, type: a}]}}", "has no fixed size"},
        {FIELDS(""), "'fields' is empty"},
        {FIELDS("{name: a, type: unit32}"), "1:40: unknown type 'unit32'; did you mean 'uint32'?"},
        {FIELDS("{name: a, type: string}"), "did you mean 'char'?"},
        {FIELDS("{name: a, type: quaternion}"), "expected char, uint8"},
        {FIELDS("{name: a, type: 'char[8]'}"), "count: 24"},
        {FIELDS("{name: a, tpye: u8}"), "1:34: unknown key 'tpye'; did you mean 'type'?"},
        {FIELDS("{name: a, type: u8, length: 3}"), "did you mean 'count'?"},
        {FIELDS("{name: a, type:u8}"), "'type:u8' needs a space after its colon"},
        {FIELDS("{name: a}"), "1:24: the field has no 'type'"},
        {FIELDS("{name: , type: u8}"), "'name' has no value"},
        {FIELDS("{name: \"a\\0b\", type: u8}"), "NUL"},
        {FIELDS("{name: \u201ca\u201d, type: u8}"), "curly quotes"},
        {FIELDS("{name: a, type: u8, Type: u16}"), "duplicate key 'Type'"},
        {FIELDS("{name: a, type: u8},\n{name: a, type: u8}"), "2:8: duplicate field 'a', first on line 1"},
        {FIELDS("{name: a, type: u8, count: 0}"), "'count' must be from 1 to 1048576, not 0"},
        {FIELDS("{name: a, type: u8, count: -1}"), "not -1"},
        {FIELDS("{name: a, type: u8, count: 1.5}"), "must be a whole number"},
        {FIELDS("{name: a, type: u8, count: 010}"), "could be octal or decimal"},
        {FIELDS("{name: a, type: u64, count: 1000000}"), "more than 1 MiB"},
        {FIELDS("{name: a, type: u32}, {name: b, type: u8, offset: 3}"),
         "'b' at offset 3 overlaps 'a', bytes 0 to 3"},
        {FIELDS("{name: a, type: u8, show: hx}"), "did you mean 'hex'?"},
        {FIELDS("{name: a, type: u8, role: seq}"), "did you mean 'sequence'?"},
        {FIELDS("{name: a, type: f32, role: peer}"), "needs a single integer"},
        {FIELDS("{name: a, type: u8, role: peer}, {name: b, type: u8, role: peer}"),
         "'a' already has the role"},
        {FIELDS("{name: a, type: f32, enum: [x]}"), "needs an integer type"},
        {FIELDS("{name: a, type: u8, enum: [x], flags: {1: y}}"), "not both"},
        {FIELDS("{name: a, type: u8, flags: [x]}"), "flags need their masks"},
        {FIELDS("{name: a, type: u8, enum: {256: x}}"), "'x' is 256, which does not fit in uint8"},
        {FIELDS("{name: a, type: u64, enum: {-1: x}}"), "does not fit in uint64"},
        {FIELDS("{name: a, type: i8, enum: {128: x}}"), "does not fit in int8"},
        {FIELDS("{name: a, type: i8, enum: {-1: x, 0xff: y}}"), "already has the name 'x'"},
        {FIELDS("{name: a, type: u8, enum: {1: x, 0x1: y}}"), "0x1 already has the name 'x'"},
        {FIELDS("{name: a, type: u64, enum: {18446744073709551616: x}}"), "does not fit in 64 bits"},
        {"enums: {opcode: [a]}\n" FIELDS("{name: a, type: u8, enum: opcodes}"), "did you mean 'opcode'?"},
        {"enums: {op: [a]}\n" FIELDS("{name: a, type: op}"), "write 'type: uint32, enum: op'"},
        {"objects: {q: t}\n" FIELDS("{name: a, type: u8}"), "1:14: unknown struct 't'"},
        {"objects: {q: {10: s}}\n" FIELDS("{name: a, type: u8}"), "a buffer type must be from 0 to 9"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_refusal(cases[i][0], cases[i][1]);
}

static void one_run_shows_all_problems(void)
{
    static const char text[] =
        FIELDS("{name: a, type: x},\n{name: b, type: u8, show: x},\n{name: c, typ: u8}");
    CU_ASSERT_PTR_NULL(parse(text, strlen(text)));
    CU_ASSERT(strstr(messages, "1:40: ") && strstr(messages, "\n2:27: ") && strstr(messages, "\n3:11: "));
}

/* `format` gets the line's number once, and the number before it for each further conversion. */
static void expect_limit(const char *start, const char *format, int lines, const char *expected)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    REQUIRE(stream);
    fputs(start, stream);
    for (int i = 1; i <= lines; i++)
        fprintf(stream, format, i, i - 1, i - 1);
    REQUIRE(fclose(stream) == 0);
    CU_ASSERT_PTR_NULL(parse(text, size));
    if (!strstr(messages, expected))
        fprintf(stderr, "expected: %s\ngot: %s", expected, messages);
    CU_ASSERT_PTR_NOT_NULL(strstr(messages, expected));
    free(text);
}

static void limits_are_stated(void)
{
    expect_limit("", "[", 1000000, "1:33: nesting passes the limit of 32 levels");
    expect_limit("- &a0 x\n", "- &a%d [*a%d]\n", 40, "nesting passes the limit of 32 levels");
    expect_limit("- &a0 x\n", "- &a%d [*a%d, *a%d]\n", 30, "passes the limit of 2000000 values");
    expect_limit("", "%%TAG !t%d! x\n", 200000, "more than 16 %TAG lines");
    expect_limit("", "# %-1000d\n", 17000, "limit of 16 MiB");
    expect_limit("structs:\n s:\n  fields:\n", "  - {name: f%d, type: u8}\n", 4097,
                 "4097 fields pass the limit");
    expect_limit("structs:\n r0: {fields: [{name: a, type: u8}]}\n",
                 " r%d: {fields: [{name: a, type: r%d}]}\n", 16, "structs nest more than 16 deep");
    expect_limit("structs:\n", " r%d: 1\n", 100, "there are more problems");
    char start[8192] = "structs:\n r0: {fields: [{type: u8, name: a, unit: ";
    memset(start + strlen(start), 'u', 4000);
    sprintf(start + strlen(start), "}]}\n");
    expect_limit(start, " r%d: {fields: [{name: a, type: r%d}, {name: b, type: r%d}]}\n", 15,
                 "limit of 64 MiB");
}

int main(void)
{
    CU_TestInfo tests[] = {
        TEST(version_1_keeps_its_meaning),
        TEST(typed_forms_mean_the_same),
        TEST(problems_have_a_place_and_a_cause),
        TEST(one_run_shows_all_problems),
        TEST(limits_are_stated),
        CU_TEST_INFO_NULL,
    };
    return suite_run("schema files", tests);
}
