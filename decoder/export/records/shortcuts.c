#include "decoder/export/records/shortcuts.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    STEPS_MAX = 1024,
    SMALL_VALUES = 256,
    READY_TEXTS_MAX = 4 << 20, /* Bytes for all steps of one printer. */
};

static enum form choose_form(const struct column *column, enum syntax syntax)
{
    const struct ut_field *field = column->field;
    const enum ut_show show = syntax == SYNTAX_TEXT ? field->show : UT_SHOW_DEC;
    if (column->type == VALUE_STRING)
        return syntax == SYNTAX_JSON_IN_CELL ? FORM_OTHER : syntax == SYNTAX_CELL ? FORM_CELL : FORM_STRING;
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
    const struct shortcut end = {.label = literal_keep(shortcuts->pool), .form = FORM_END};
    shortcuts->room += end.label.size + NUMBER_ROOM;
    if (!end.label.text || shortcuts->room > OUTPUT_RESERVE_MAX / 2 || !ARRAY_PUSH(&shortcuts->steps, end))
        shortcuts->whole_size = UINT32_MAX;
    if (shortcuts->whole_size == UINT32_MAX)
        return;
    /* Each step loads a word, even the last. */
    shortcuts->whole_size = MAX(shortcuts->whole_size, sizeof(uint64_t));
    for (struct shortcut *step = shortcuts->steps.items;
         step < shortcuts->steps.items + shortcuts->steps.count; step++) {
        memcpy(step->label_start, step->label.text, sizeof step->label_start);
        if (step->form == FORM_STRING && step->string_size <= SHORT_STRING_MAX &&
            step->word.start + SHORT_STRING_MAX <= shortcuts->whole_size)
            step->form = FORM_SHORT_STRING;
    }
}

void shortcuts_release(struct shortcuts *shortcuts)
{
    for (size_t i = 0; i < shortcuts->steps.count; i++)
        free(shortcuts->steps.items[i].small);
    free(shortcuts->steps.items);
    free(shortcuts->columns.items);
}
