/* Runs a field plan: the decoder's innermost loop. */
#include "decoder/export/records/field_plan.h"

/* Not sign-extended. */
ALWAYS_INLINE uint64_t load_bits(const uint8_t *bytes, uint32_t size)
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
ALWAYS_INLINE char *put_scalar(char *to, const struct plan_step *step, const uint8_t *bytes)
{
    const uint32_t size = step->least_size;
    const uint64_t bits = load_bits(bytes, size);
    if (step->form == FORM_UNSIGNED)
        return fast_unsigned(to, bits);
    if (step->form == FORM_HEX)
        return fast_hex(to, bits);
    if (step->form == FORM_SIGNED)
        return fast_signed(to, (int64_t)(bits << (64 - 8 * size)) >> (64 - 8 * size));
    if (step->form == FORM_BINARY)
        return fast_binary(to, bits);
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
    end = rest != 0 ? fast_hex(end, rest) : end - 1;
    return put_word(to, text, (size_t)(end - text), step->syntax);
}

/* Writes at most STRING_ROOM + NUMBER_ROOM + LITERAL_SLACK bytes. */
ALWAYS_INLINE char *put_element(char *to, const struct plan_step *step, const uint8_t *bytes)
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
    field_plan_print(step->nested, output, bytes, held, UT_READING_PACKED);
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

/* `held` is 0 for a field that is absent. */
static char *print_step(const struct field_plan *plan, struct output *output, char *to,
                        const struct plan_step *step, const uint8_t *bytes, uint32_t held, bool opens)
{
    to = output_room(output, to, step->label.size + LITERAL_SLACK + NUMBER_ROOM);
    to = put_literal(to, (struct literal){step->label.text + opens, step->label.size - opens});
    return held > 0 ? print_value(plan, output, to, step, bytes, held) : to;
}

static __attribute__((noinline)) void print_held(const struct field_plan *plan, struct output *output,
                                                 const uint8_t *bytes, uint32_t size, enum ut_reading reading)
{
    char *to = output->next;
    bool opens = plan->opens;
    for (size_t i = 0; i < plan->steps.count; i++) {
        const struct plan_step *step = &plan->steps.items[i];
        const uint32_t offset = step->offset[reading];
        if (offset + step->least_size <= size) {
            to = print_step(plan, output, to, step, bytes + offset, size - offset, opens);
            opens = false;
        } else if (plan->syntax == SYNTAX_CELL) {
            to = print_step(plan, output, to, step, bytes, 0, false);
        }
    }
    output_commit(output, to);
}

typedef int8_t byte_vector __attribute__((vector_size(16)));

/* The index of the first byte that is not zero, or 16. */
ALWAYS_INLINE unsigned first_set(byte_vector marks)
{
    uint64_t halves[2];
    memcpy(halves, &marks, sizeof halves);
    const unsigned high = halves[1] ? 8 + (unsigned)__builtin_ctzll(halves[1]) / 8 : 16;
    return halves[0] ? (unsigned)__builtin_ctzll(halves[0]) / 8 : high;
}

/* Copies a string in which no format has anything to escape, 16 bytes at a time. Null for any other. */
ALWAYS_INLINE char *put_plain_string(char *to, const uint8_t *bytes, uint32_t count, uint32_t held,
                                     bool is_cell)
{
    /* A cell needs no quotes unless it is empty or has a separator, and no guard if it starts as a word. */
    if (is_cell && !(bytes[0] >= 'A' || (bytes[0] >= '0' && bytes[0] <= '9')))
        return NULL;
    *to = '"';
    to += !is_cell;
    for (uint32_t at = 0;; at += sizeof(byte_vector)) {
        byte_vector part = {0};
        if (at + sizeof part <= held)
            memcpy(&part, bytes + at, sizeof part);
        else if (at < held)
            memcpy(&part, bytes + at, held - at);
        memcpy(to + at, &part, sizeof part);
        byte_vector marks = (part < ' ') | (part == 0x7f) | (part == '"') | (part == '\\') | (part == '<');
        if (is_cell)
            marks |= (part == ' ') | (part == ',') | (part == ';');
        const uint32_t stop = at + first_set(marks);
        if (stop == at + sizeof part && stop < count)
            continue;
        if (stop < count && bytes[stop] != '\0')
            return NULL;
        to += stop < count ? stop : count;
        *to = '"';
        return to + !is_cell;
    }
}

/* Apart, so that the loop over integers keeps its registers. */
static __attribute__((noinline)) char *print_other(const struct field_plan *plan, struct output *output,
                                                   char *to, const struct shortcut *shortcut,
                                                   const uint8_t *bytes, uint32_t size,
                                                   enum ut_reading reading)
{
    const size_t index = (size_t)(shortcut - plan->shortcuts[reading].items);
    const struct plan_step *step = &plan->steps.items[index];
    const uint32_t offset = step->offset[reading];
    char *end = NULL;
    if (shortcut->form == FORM_STRING)
        end = step->syntax == SYNTAX_CELL
                  ? put_plain_string(to, bytes + offset, step->count, size - offset, true)
                  : put_plain_string(to, bytes + offset, step->count, size - offset, false);
    if (end)
        return end;
    end = print_step(plan, output, to - shortcut->label_size, step, bytes + offset, size - offset,
                     plan->opens && index == 0);
    return output_room(output, end, plan->room);
}

void field_plan_print(const struct field_plan *plan, struct output *output, const uint8_t *bytes,
                      uint32_t size, enum ut_reading reading)
{
    if (size < plan->whole_size[reading] || plan->room > OUTPUT_RESERVE_MAX || plan->steps.count == 0) {
        print_held(plan, output, bytes, size, reading);
        return;
    }
    char *to = output_reserve(output, plan->room);
    const struct shortcut *shortcut = plan->shortcuts[reading].items, *const end =
                                                                          shortcut + plan->steps.count;
    for (; shortcut < end; shortcut++) {
        const uint64_t word = load_bits(bytes + shortcut->word_offset, 8) << shortcut->left_shift;
        const unsigned shift = shortcut->right_shift;
        const enum value_form form = shortcut->form;
        to = (char *)memcpy(to, shortcut->label, sizeof shortcut->label) + shortcut->label_size;
        if (form == FORM_UNSIGNED)
            to = fast_unsigned(to, word >> shift);
        else if (form == FORM_HEX)
            to = fast_hex(to, word >> shift);
        else if (form == FORM_SIGNED)
            to = fast_signed(to, (int64_t)word >> shift);
        else if (form == FORM_BINARY)
            to = fast_binary(to, word >> shift);
        else
            to = print_other(plan, output, to, shortcut, bytes, size, reading);
    }
    output_commit(output, to);
}
