#include "decoder/export/common/value_print.h"

#include <ctype.h>

/* A wider integer shows its bytes in memory order, as four-character codes are read. */
static char *put_characters(char *to, uint64_t bits)
{
    *to++ = '\'';
    do {
        const uint8_t byte = (uint8_t)bits;
        if (byte == '\'' || byte == '\\')
            *to++ = '\\';
        to = escape_into(to, &byte, 1, ESCAPE_BARE);
    } while ((bits >>= 8) != 0);
    return PUT_CONSTANT(to, "'");
}

static char *put_number(char *to, const struct value *value, enum syntax syntax)
{
    const struct column *column = value->column ? value->column : &builtin_columns[BUILTIN_NONE];
    const char *unit = syntax == SYNTAX_TEXT ? column->field->unit : NULL;
    const enum ut_show show = syntax != SYNTAX_TEXT || value->type == VALUE_DOUBLE ? UT_SHOW_DEC
                              : value->type == VALUE_POINTER || column->field->show == UT_SHOW_SYMBOL
                                  ? UT_SHOW_HEX
                                  : column->field->show;
    const bool is_char = column->field->type == UT_TYPE_CHAR;
    if (value->type == VALUE_BOOL)
        to = stpcpy(to, value->as_uint ? "true" : "false");
    else if (value->type == VALUE_DOUBLE)
        to = put_float(to, value->as_double, column->bits == 32, syntax);
    else if (show == UT_SHOW_HEX || show == UT_SHOW_BIN)
        to = show == UT_SHOW_HEX ? fast_hex(to, value_bits(value)) : fast_binary(to, value_bits(value));
    else if (is_char && syntax != SYNTAX_TEXT)
        to = put_string(to, &(uint8_t){(uint8_t)value->as_uint}, 1, syntax);
    else if (is_char || show == UT_SHOW_CHAR)
        to = put_characters(to, value_bits(value));
    else
        to = value->type == VALUE_INT ? fast_signed(to, value->as_int) : fast_unsigned(to, value->as_uint);
    /* `0x10B` and `51/s` would read as other numbers. */
    if (unit && *unit && (show == UT_SHOW_HEX || isdigit((unsigned char)*unit)))
        *to++ = ' ';
    return unit ? put_bare(to, unit) : to;
}

struct value_printer value_print_open(const struct value_printer *printer, enum value_type type)
{
    const bool is_cell = printer->syntax == SYNTAX_CELL;
    if (is_cell)
        output_char(printer->output, '"');
    output_char(printer->output, type == VALUE_LIST ? '[' : '{');
    return (struct value_printer){printer->output, is_cell ? SYNTAX_JSON_IN_CELL : printer->syntax,
                                  printer->colour, true};
}

void value_print_between(struct value_printer *items)
{
    if (!items->opens)
        output_string(items->output, items->syntax == SYNTAX_TEXT ? ", " : ",");
    items->opens = false;
}

void value_print_close(const struct value_printer *printer, enum value_type type)
{
    output_char(printer->output, type == VALUE_LIST ? ']' : '}');
    if (printer->syntax == SYNTAX_CELL)
        output_char(printer->output, '"');
}

void value_print(struct value_printer *printer, const struct value *value)
{
    struct output *output = printer->output;
    if (value->type == VALUE_STRING) {
        output_quoted(output, value->as_string.bytes, value->as_string.size, printer->syntax);
    } else if (value->type == VALUE_LIST || value->type == VALUE_GROUP) {
        struct value_printer items = value_print_open(printer, value->type);
        struct value rest = *value;
        for (struct value_item item; value_next(&rest, &item); value_print(&items, &item.value)) {
            if (value->type == VALUE_LIST)
                value_print_between(&items);
            else
                value_print_label(&items, item.name);
        }
        value_print_close(printer, value->type);
    } else if (value->type != VALUE_NONE) {
        char room[VALUE_NAME_MAX], *to = output_reserve(output, STRING_ROOM + NUMBER_ROOM);
        const struct text name = value_name(value, room);
        output_commit(output, name.bytes ? put_word(to, name.bytes, name.size, printer->syntax)
                                         : put_number(to, value, printer->syntax));
    }
}

void value_print_label(struct value_printer *printer, struct text name)
{
    const enum syntax syntax = printer->syntax;
    char *to = output_reserve(printer->output, STRING_ROOM + NUMBER_ROOM);
    if (!printer->opens)
        *to++ = syntax == SYNTAX_TEXT ? ' ' : ',';
    printer->opens = false;
    if (syntax != SYNTAX_CELL) {
        to = put_word(put_colour(to, COLOUR_CYAN, printer->colour), name.bytes, name.size, syntax);
        to = put_colour(to, COLOUR_END, printer->colour);
        *to++ = syntax == SYNTAX_TEXT ? '=' : ':';
    }
    output_commit(printer->output, to);
}

void value_print_member(struct value_printer *printer, const char *name, struct value value)
{
    if (value.type != VALUE_NONE || printer->syntax == SYNTAX_CELL)
        value_print_label(printer, text_from(name));
    value_print(printer, &value);
}

void value_print_content(struct output *output, const struct record_type *type, struct record_view *view)
{
    struct value_printer printer = {.output = output, .syntax = SYNTAX_TEXT};
    for (uint32_t i = 0; type->layout && i < type->fields.count; i++)
        value_print_member(&printer, type->fields.items[i].name, column_value(&type->fields.items[i], view));
    if (type->layout)
        return;
    struct text text = record_view_line(view);
    if (!text.bytes)
        text = column_value(&builtin_columns[BUILTIN_TEXT], view).as_string;
    output_char(output, ' ');
    output_escaped(output, text.bytes, text.size, ESCAPE_BARE);
}
