#include "decoder/export/records/shortcuts.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    STEPS_MAX = 1024,
    SMALL_VALUES = 256,
    READY_TEXTS_MAX = 4 << 20, /* Bytes for all steps of one printer. */
};

enum form {
    FORM_UNSIGNED,
    FORM_SIGNED,
    FORM_HEX,
    FORM_STRING,
    FORM_OTHER,
};

struct ready_text {
    char text[LITERAL_SLACK - 1];
    uint8_t size;
};

struct shortcut {
    struct column_word word;
    /* Most numbers in records are small, so their text is made beforehand, with label, name and unit. */
    uint64_t small_count;
    struct ready_text *small;
    struct literal label;
    enum form form;
    enum syntax syntax;
    uint32_t string_size;
    bool has_long_texts;
};

static enum form choose_form(const struct column *column, enum syntax syntax)
{
    const struct ut_field *field = column->field;
    const enum ut_show show = syntax == SYNTAX_TEXT ? field->show : UT_SHOW_DEC;
    if (column->type == VALUE_STRING)
        return syntax == SYNTAX_JSON_IN_CELL ? FORM_OTHER : FORM_STRING;
    if ((column->type != VALUE_UINT && column->type != VALUE_INT) || field->type == UT_TYPE_CHAR ||
        field->naming != UT_NAMING_NONE || field->show == UT_SHOW_SYMBOL ||
        (field->unit && syntax == SYNTAX_TEXT))
        return FORM_OTHER;
    if (show == UT_SHOW_DEC)
        return column->type == VALUE_INT ? FORM_SIGNED : FORM_UNSIGNED;
    return show == UT_SHOW_HEX ? FORM_HEX : FORM_OTHER;
}

static void make_small_texts(struct shortcut *step, struct literal_pool *pool, struct value_printer *printer,
                             const struct column *column)
{
    if (column->type == VALUE_STRING || column->type == VALUE_DOUBLE || pool->ready_size >= READY_TEXTS_MAX ||
        !(step->small = aligned_alloc(sizeof *step->small, SMALL_VALUES * sizeof *step->small)))
        return;
    pool->ready_size += SMALL_VALUES * sizeof *step->small;
    const uint64_t last = MIN(column_mask(column) >> (column->type == VALUE_INT), SMALL_VALUES - 1);
    for (; step->small_count <= last; step->small_count++) {
        struct ready_text *ready = &step->small[step->small_count];
        output_literal(printer->output, step->label);
        value_print(printer, &(struct value){column->type, .as_uint = step->small_count, .column = column});
        const struct literal text = literal_take(pool);
        if (!text.text || text.size > sizeof ready->text)
            return;
        memcpy(ready->text, text.text, sizeof ready->text);
        ready->size = (uint8_t)text.size;
        step->has_long_texts |= text.size > LITERAL_STEP;
    }
}

void shortcuts_add(struct shortcuts *shortcuts, struct value_printer *printer, const struct column *column)
{
    if (column->is_list || column->members) {
        const enum value_type type = column->is_list ? VALUE_LIST : VALUE_GROUP;
        const uint32_t count = column->is_list ? column->count : column->members->fields.count;
        struct value_printer items = value_print_open(printer, type);
        /* A struct with no members shows only where the record reaches it, and no step would test that. */
        shortcuts->whole_size = count == 0 ? UINT32_MAX : shortcuts->whole_size;
        for (uint32_t i = 0; i < count && shortcuts->whole_size != UINT32_MAX; i++) {
            const struct column item = column_item(column, i);
            if (column->is_list)
                value_print_between(&items);
            else
                value_print_label(&items, text_from(item.name));
            shortcuts_add(shortcuts, &items, &item);
        }
        value_print_close(printer, type);
        return;
    }
    struct shortcut step = {.label = literal_keep(shortcuts->pool),
                            .form = choose_form(column, printer->syntax),
                            .syntax = printer->syntax,
                            .string_size = column->type == VALUE_STRING ? column->count * column->size : 0};
    const uint32_t end = column_word(column, shortcuts->reading, &step.word);
    const bool is_added = end > 0 && step.label.text && shortcuts->steps.count < STEPS_MAX &&
                          ARRAY_PUSH(&shortcuts->columns, *column) && ARRAY_PUSH(&shortcuts->steps, step);
    shortcuts->whole_size = is_added ? MAX(shortcuts->whole_size, end) : UINT32_MAX;
    shortcuts->room += step.label.size + step.string_size + NUMBER_ROOM / 2;
    if (is_added)
        make_small_texts(&shortcuts->steps.items[shortcuts->steps.count - 1], shortcuts->pool, printer,
                         column);
}

void shortcuts_finish(struct shortcuts *shortcuts)
{
    shortcuts->ending = literal_keep(shortcuts->pool);
    shortcuts->room += shortcuts->ending.size + NUMBER_ROOM;
    if (!shortcuts->ending.text || shortcuts->room > OUTPUT_RESERVE_MAX / 2)
        shortcuts->whole_size = UINT32_MAX;
}

void shortcuts_release(struct shortcuts *shortcuts)
{
    for (size_t i = 0; i < shortcuts->steps.count; i++)
        free(shortcuts->steps.items[i].small);
    free(shortcuts->steps.items);
    free(shortcuts->columns.items);
}

/* A bit for each byte that ends a string or that some format must escape. */
ALWAYS_INLINE uint32_t special_bytes(byte_vector part, bool is_cell)
{
    byte_vector marks = (part < ' ') | (part == 0x7f) | (part == '"') | (part == '\\') | (part == '<');
    if (is_cell)
        marks |= (part == ' ') | (part == ',') | (part == ';');
#ifdef __SSE2__
    typedef char sse_vector __attribute__((vector_size(16)));
    return (uint32_t)__builtin_ia32_pmovmskb128((sse_vector)marks);
#else
    uint64_t halves[2];
    memcpy(halves, &marks, sizeof halves);
    const uint64_t gather = UINT64_C(0x0102040810204080);
    return (uint32_t)((halves[0] & EACH_BYTE(1)) * gather >> 56 |
                      (halves[1] & EACH_BYTE(1)) * gather >> 56 << 8);
#endif
}

/* Copies a string in which nothing needs escaping, 32 bytes at a time. Null for any other. */
ALWAYS_INLINE char *put_plain_string(char *to, const struct shortcut *step, const struct record *record,
                                     bool is_cell)
{
    const uint8_t *bytes = record->payload + step->word.start;
    const uint32_t count = step->string_size, held = record->size - step->word.start;
    /* A cell needs no quotes unless it is empty or has a separator, and no guard if it starts as a word. */
    if (is_cell && !(bytes[0] >= 'A' || (bytes[0] >= '0' && bytes[0] <= '9')))
        return NULL;
    *to = '"';
    to += !is_cell;
    for (uint32_t at = 0;; at += 2 * sizeof(byte_vector)) {
        uint8_t padded[2 * sizeof(byte_vector)];
        const uint8_t *from = bytes + at;
        if (__builtin_expect(held - at < sizeof padded, 0))
            from = memcpy(memset(padded, 0, sizeof padded), from, held - at);
        byte_vector low, high;
        memcpy(&low, from, sizeof low);
        memcpy(&high, from + sizeof low, sizeof high);
        memcpy(to + at, &low, sizeof low);
        memcpy(to + at + sizeof low, &high, sizeof high);
        const uint64_t marks = special_bytes(low, is_cell) | special_bytes(high, is_cell) << 16;
        const uint32_t stop = MIN(at + (uint32_t)__builtin_ctzll(marks | UINT64_C(1) << 32), count);
        if (marks == 0 && stop < count)
            continue;
        to[stop] = '"';
        return stop < count && bytes[stop] != '\0' ? NULL : to + stop + !is_cell;
    }
}

/* Apart, so that the loop over the steps keeps its registers. */
static __attribute__((noinline)) char *print_other(const struct shortcuts *shortcuts,
                                                   const struct shortcut *step, struct output *output,
                                                   char *to, struct record_view *view)
{
    const struct value value = column_value(&shortcuts->columns.items[step - shortcuts->steps.items], view);
    output_commit(output, to);
    value_print(&(struct value_printer){.output = output, .syntax = step->syntax}, &value);
    return output_reserve(output, shortcuts->room);
}

char *shortcuts_print(const struct shortcuts *shortcuts, struct output *output, char *to,
                      struct record_view *view)
{
    const uint8_t *const bytes = view->record->payload;
    const struct shortcut *step = shortcuts->steps.items;
    for (size_t left = shortcuts->steps.count; left > 0; left--, step++) {
        const uint64_t bits = column_word_bits(&step->word, bytes);
        if (bits < step->small_count) {
            const struct ready_text *ready = &step->small[bits];
            const uint8_t size = ready->size;
            memcpy(to, ready, LITERAL_STEP);
            if (step->has_long_texts)
                memcpy(to + LITERAL_STEP, (const char *)ready + LITERAL_STEP, LITERAL_STEP);
            to += size;
            continue;
        }
        to = put_literal(to, step->label);
        char *end = NULL;
        if (step->form == FORM_UNSIGNED)
            end = fast_unsigned(to, bits);
        else if (step->form == FORM_HEX)
            end = fast_hex(to, bits);
        else if (step->form == FORM_STRING && step->syntax != SYNTAX_CELL)
            end = put_plain_string(to, step, view->record, false);
        else if (step->form == FORM_STRING)
            end = put_plain_string(to, step, view->record, true);
        else if (step->form == FORM_SIGNED)
            end = fast_signed(to, column_word_signed(&step->word, bits));
        to = end ? end : print_other(shortcuts, step, output, to, view);
    }
    return put_literal(to, shortcuts->ending);
}
