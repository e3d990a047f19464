/* Runs a field plan: the decoder's innermost loop. */
#include "decoder/outputs/records/field_plan.h"

#define INLINE static inline __attribute__((always_inline))

/* Not sign-extended. */
INLINE uint64_t load_bits(const uint8_t *bytes, uint32_t size)
{
    uint64_t wide;
    uint32_t word;
    uint16_t half;
    if (size == 8)
        return memcpy(&wide, bytes, sizeof wide), wide;
    if (size == 4)
        return memcpy(&word, bytes, sizeof word), word;
    if (size == 2)
        return memcpy(&half, bytes, sizeof half), half;
    return *bytes;
}

static char *put_binary(char *to, uint64_t bits)
{
    to = PUT_CONSTANT(to, "0b");
    for (int bit = 63 - __builtin_clzll(bits | 1); bit >= 0; bit--)
        *to++ = (char)('0' + ((bits >> bit) & 1));
    return to;
}

/* A wider integer shows its bytes in memory order, as four-character codes are read. */
static char *put_character(char *to, const uint8_t *bytes, uint32_t size, enum syntax syntax)
{
    if (syntax != SYNTAX_TEXT)
        return put_string(to, bytes, size, syntax);
    while (size > 1 && bytes[size - 1] == '\0')
        size--;
    *to++ = '\'';
    for (uint32_t i = 0; i < size; i++) {
        if (bytes[i] == '\'' || bytes[i] == '\\')
            *to++ = '\\';
        to = escape_into(to, bytes + i, 1, ESCAPE_BARE);
    }
    return PUT_CONSTANT(to, "'");
}

/* Writes at most NUMBER_ROOM bytes. */
INLINE char *put_scalar(char *to, const struct plan_step *step, const uint8_t *bytes)
{
    const uint32_t size = step->least_size;
    const uint64_t bits = load_bits(bytes, size);
    if (step->form == FORM_UNSIGNED)
        return put_unsigned(to, bits);
    if (step->form == FORM_HEX)
        return put_hex(PUT_CONSTANT(to, "0x"), bits);
    if (step->form == FORM_SIGNED)
        return put_signed(to, (int64_t)(bits << (64 - 8 * size)) >> (64 - 8 * size));
    if (step->form == FORM_BINARY)
        return put_binary(to, bits);
    if (step->form == FORM_FLOAT)
        return put_float(to, ut_type_load_float(step->field->type, bytes), size == sizeof(float),
                         step->syntax);
    return put_character(to, bytes, size, step->syntax);
}

/* The first of the names for that value, or null. */
static const struct literal *find_name(const struct plan_step *step, uint64_t bits)
{
    uint32_t low = 0;
    for (uint32_t high = step->field->value_count; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if (step->names[middle].value < bits)
            low = middle + 1;
        else
            high = middle;
    }
    return low < step->field->value_count && step->names[low].value == bits ? &step->names[low].text : NULL;
}

/* `done|fault|0x100`, or null if no flag is named. Flags whose names do not fit stay in the number. */
static char *put_flags(char *to, const struct plan_step *step, uint64_t bits)
{
    const struct ut_field *field = step->field;
    char text[STRING_MAX];
    char *end = text;
    uint64_t rest = bits;
    for (uint32_t i = 0; i < field->value_count && (rest != 0 || end == text); i++) {
        const uint64_t mask = field->values[i].value & field_mask(field);
        if (mask == 0 ? bits != 0 : (bits & mask) != mask || (rest & mask) == 0)
            continue;
        const size_t size = strlen(field->values[i].name);
        if (size + NUMBER_ROOM > (size_t)(text + sizeof text - end))
            break;
        end = mempcpy(end, field->values[i].name, size);
        *end++ = '|';
        rest &= ~mask;
    }
    if (end == text)
        return NULL;
    end = rest != 0 ? put_hex(PUT_CONSTANT(end, "0x"), rest) : end - 1;
    return put_word(to, text, (size_t)(end - text), step->syntax);
}

/* Writes at most STRING_ROOM + NUMBER_ROOM + LITERAL_SLACK bytes. */
INLINE char *put_element(char *to, const struct plan_step *step, const uint8_t *bytes)
{
    if (step->names) {
        const struct literal *name = find_name(step, load_bits(bytes, step->least_size));
        if (name)
            return put_literal(to, *name);
    } else if (step->field->naming == UT_NAMING_FLAGS) {
        char *end = put_flags(to, step, load_bits(bytes, step->least_size));
        if (end)
            return end;
    }
    to = put_scalar(to, step, bytes);
    return step->unit.size > 0 ? put_literal(to, step->unit) : to;
}

static char *print_struct(struct output *output, char *to, const struct plan_step *step, const uint8_t *bytes,
                          uint32_t held)
{
    output_commit(output, PUT_CONSTANT(to, "{"));
    field_plan_print(step->nested, output, bytes, held, UT_READING_PACKED, true);
    return PUT_CONSTANT(output_reserve(output, NUMBER_ROOM), "}");
}

/* `held` is what the record has from `bytes` on. Of an array, that may be only the start. */
static char *print_value(const struct field_plan *plan, struct output *output, char *to,
                         const struct plan_step *step, const uint8_t *bytes, uint32_t held)
{
    enum {
        ELEMENT_ROOM = STRING_ROOM + 2 * NUMBER_ROOM + LITERAL_SLACK
    };
    if (step->form == FORM_STRING) {
        const size_t length = strnlen((const char *)bytes, held < step->count ? held : step->count);
        return put_string(output_room(output, to, STRING_ROOM), bytes, length, step->syntax);
    }
    const bool opens_cell = step->syntax != plan->syntax;
    if (opens_cell)
        *to++ = '"';
    if (step->is_list)
        *to++ = '[';
    const uint32_t stride = step->field->element_size;
    for (uint32_t i = 0, at = 0; i < step->count && at + step->least_size <= held; i++, at += stride) {
        to = output_room(output, to, ELEMENT_ROOM);
        if (i > 0)
            to = step->syntax == SYNTAX_TEXT ? PUT_CONSTANT(to, ", ") : PUT_CONSTANT(to, ",");
        to = step->nested ? print_struct(output, to, step, bytes + at, held - at)
                          : put_element(to, step, bytes + at);
    }
    if (step->is_list)
        *to++ = ']';
    if (opens_cell)
        *to++ = '"';
    return to;
}

void field_plan_print(const struct field_plan *plan, struct output *output, const uint8_t *bytes,
                      uint32_t size, enum ut_reading reading, bool opens)
{
    char *to = output->next;
    for (size_t i = 0, count = plan->steps.count; i < count; i++) {
        const struct plan_step *step = &plan->steps.items[i];
        const uint32_t offset = step->offset[reading];
        const bool is_held = offset + step->least_size <= size;
        if (!is_held && plan->syntax != SYNTAX_CELL)
            continue;
        to = output_room(output, to, step->room);
        to = put_literal(to, (struct literal){step->label.text + opens, step->label.size - opens});
        opens = false;
        if (is_held && step->is_plain)
            to = put_scalar(to, step, bytes + offset);
        else if (is_held)
            to = print_value(plan, output, to, step, bytes + offset, size - offset);
    }
    output_commit(output, to);
}
