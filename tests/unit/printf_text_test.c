/* Formats and fields that no compiler has checked, as a damaged or hostile dump may hold them. */
#include <string.h>

#include "decoder/reader/query/printf_text.h"
#include "tests/support/suite.h"

enum {
    ROOM = 200
};

/* An int32, a uint64, a float64 and a string. */
static const uint8_t payload[] = "\377\377\377\177"
                                 "\10\0\0\0\0\0\0\0"
                                 "\0\0\0\0\0\0\370\77"
                                 "\3\0"
                                 "abc";

/* On the heap and of the exact size, for the sanitizers. Valid until the next call. */
static const char *format_with(const char *format, uint32_t size)
{
    static const enum ut_type types[] = {UT_TYPE_INT32, UT_TYPE_UINT64, UT_TYPE_FLOAT64, UT_TYPE_STRING};
    static char result[ROOM + 1];
    struct ut_layout *layout = ut_layout_create("");
    char *room = malloc(ROOM);
    uint8_t *bytes = malloc(size + !size);
    REQUIRE(layout && room && bytes && (layout->format = strdup(format)));
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        struct ut_field field = {
            .name = strdup("a"), .type = types[i], .count = 1, .declared_offset = layout->declared_size};
        REQUIRE(!ut_layout_add(layout, &field));
        layout->declared_size += ut_type_size(types[i]);
    }
    const struct text text = printf_text(layout, memcpy(bytes, payload, size), size, room, ROOM);
    REQUIRE(text.bytes == room && text.size <= ROOM);
    *(char *)mempcpy(result, text.bytes, text.size) = '\0';
    free(bytes);
    free(room);
    ut_layout_free(layout);
    return result;
}

static const char *format_whole(const char *format)
{
    return format_with(format, sizeof payload - 1);
}

static void percent_n_writes_nothing(void)
{
    CU_ASSERT_STRING_EQUAL(format_whole("a%2$nb%2$hhnc"), "abc");
}

static void a_conversion_that_no_field_suits_stays_as_written(void)
{
    CU_ASSERT_STRING_EQUAL(format_whole("%s %s %d %d %p"), "%s %s %d %d %p");
    CU_ASSERT_STRING_EQUAL(format_whole("%d %p %.1f %s %y %d %"), "2147483647 0x8 1.5 abc %y %d %");
    CU_ASSERT_STRING_EQUAL(format_whole("%65$d %1$d"), "%65$d %1$d");
    CU_ASSERT_STRING_EQUAL(format_with("%d %p %.1f %s", 13), "2147483647 0x8 %.1f %s");
    CU_ASSERT_STRING_EQUAL(format_with("%4$s", sizeof payload - 2), "ab" CUT_MARK);
}

static void absurd_widths_fill_the_room_and_no_more(void)
{
    static const char *const formats[] = {
        "%99999999999999999999d", "%.2000000000d", "%3$*1$f", "%3$.*1$f", "%4$-*1$s", "%1$*1$c"};
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        const char *text = format_whole(formats[i]);
        CU_ASSERT(strlen(text) == ROOM && strcmp(text + ROOM - strlen(CUT_MARK), CUT_MARK) == 0);
    }
}

static void random_formats_stay_within_the_room(void)
{
    static const char *const parts[] = {"%", "%", "%", "%1$", "%2$", "%3$", "%4$", "*", "*1$", ".", "9",
                                        "0", "-", "#", "'",   "I",   "l",   "L",   "h", "d",   "n", "s",
                                        "S", "c", "C", "f",   "g",   "a",   "p",   "m", "b"};
    uint64_t state = 1;
    for (int round = 0; round < 20000; round++) {
        char format[128] = "", *end = format;
        for (uint32_t left = random_below(&state, 24); left > 0; left--)
            end = stpcpy(end, parts[random_below(&state, sizeof parts / sizeof *parts)]);
        format_with(format, random_below(&state, sizeof payload));
    }
}

int main(void)
{
    CU_TestInfo tests[] = {
        TEST(percent_n_writes_nothing),
        TEST(a_conversion_that_no_field_suits_stays_as_written),
        TEST(absurd_widths_fill_the_room_and_no_more),
        TEST(random_formats_stay_within_the_room),
        CU_TEST_INFO_NULL,
    };
    return suite_run("printf_text", tests);
}
