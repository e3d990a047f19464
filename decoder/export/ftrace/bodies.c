#include "decoder/export/ftrace/bodies.h"

#include <stdlib.h>

#include "decoder/export/common/literal.h"
#include "decoder/export/ftrace/lines.h"

enum {
    LITERAL_MAX = 64, /* The longest name has under 50 bytes. */
    BODY_ROOM = (FTRACE_FIELDS_MAX + 1) * (LITERAL_MAX + NUMBER_ROOM), /* For all but texts and lists. */
    NO_FIELD = FTRACE_FIELDS_MAX,
};

enum conversion {
    AS_NOTHING,
    AS_UNSIGNED,
    AS_SIGNED,
    AS_STRING,
    AS_LIST,
    AS_HEX,
    AS_PADDED,
    AS_HANDLED,
    AS_STATE,
    AS_SOFTIRQ,
    AS_SYMBOL,
};

static const char *const conversion_names[] = {
    [AS_HEX] = "hex",     [AS_PADDED] = "padded",   [AS_HANDLED] = "handled",
    [AS_STATE] = "state", [AS_SOFTIRQ] = "softirq", [AS_SYMBOL] = "symbol",
};

/* A literal, then a field. */
struct step {
    char literal[LITERAL_MAX];
    uint8_t literal_size;
    uint8_t field; /* Its number less one, or NO_FIELD. */
    uint8_t fallback;
    enum conversion conversion;
};

struct body_plan {
    size_t field_count;
    struct ftrace_field fields[FTRACE_FIELDS_MAX];
    size_t step_count;
    struct step steps[FTRACE_FIELDS_MAX + 1];
};

static void add_literal(struct step *step, const char *text, size_t size)
{
    for (size_t i = 0; i < size && step->literal_size < LITERAL_MAX; i++)
        step->literal[step->literal_size++] = text[i];
}

static void set_field(const struct body_plan *plan, struct step *step, size_t field)
{
    static const enum conversion by_type[] = {
        [FTRACE_INT32] = AS_SIGNED,    [FTRACE_INT64] = AS_SIGNED,  [FTRACE_UINT32] = AS_UNSIGNED,
        [FTRACE_UINT64] = AS_UNSIGNED, [FTRACE_STRING] = AS_STRING, [FTRACE_UINT64_LIST] = AS_LIST,
    };
    step->field = (uint8_t)field;
    step->fallback = NO_FIELD;
    step->conversion = field != NO_FIELD ? by_type[plan->fields[field].type] : AS_NOTHING;
}

static void compile_plain(struct body_plan *plan, const char *name)
{
    add_literal(&plan->steps[0], name, strlen(name));
    add_literal(&plan->steps[0], ":", 1);
    for (size_t field = 0; field < plan->field_count; field++) {
        struct step *step = &plan->steps[plan->step_count++];
        add_literal(step, " ", 1);
        add_literal(step, plan->fields[field].name, plan->fields[field].name_size);
        add_literal(step, "=", 1);
        set_field(plan, step, field);
    }
}

/* If `*next` is `opener` and then the word, which ends at a colon or a brace, passes over the two. */
static bool take_word(const char **next, char opener, const char *word, size_t size)
{
    if (**next != opener || strcspn(*next + 1, ":}") != size || memcmp(*next + 1, word, size) != 0)
        return false;
    *next += 1 + size;
    return true;
}

static uint8_t take_field(const struct body_plan *plan, const char **next, char opener)
{
    for (uint8_t field = 0; field < plan->field_count; field++) {
        if (take_word(next, opener, plan->fields[field].name, plan->fields[field].name_size))
            return field;
    }
    return NO_FIELD;
}

static void compile_template(struct body_plan *plan, const char *next)
{
    while (*next && plan->step_count < COUNT_OF(plan->steps)) {
        struct step *step = &plan->steps[plan->step_count++];
        add_literal(step, next, strcspn(next, "{"));
        next += strcspn(next, "{");
        set_field(plan, step, take_field(plan, &next, '{'));
        for (enum conversion named = AS_HEX; named <= AS_SYMBOL; named++) {
            if (take_word(&next, ':', conversion_names[named], strlen(conversion_names[named])))
                step->conversion = named;
        }
        step->fallback = take_field(plan, &next, ':');
        next += *next == '}';
    }
}

struct body_plan *body_plan_create(const struct ftrace_kind *kind, bool plain)
{
    struct body_plan *plan = calloc(1, sizeof *plan);
    if (!plan)
        return NULL;
    plan->field_count = ftrace_kind_fields(kind, plan->fields);
    if (plain || !kind->kernel_template)
        compile_plain(plan, kind->name);
    else
        compile_template(plan, kind->kernel_template);
    return plan;
}

/* A number, or a string's bytes and size. */
struct value {
    uint64_t number;
    const uint8_t *bytes;
};

static struct value value_of(const struct wire_field *field, enum ftrace_type type)
{
    const uint64_t number = type == FTRACE_INT32    ? (uint64_t)(int64_t)(int32_t)field->value
                            : type == FTRACE_UINT32 ? (uint32_t)field->value
                                                    : field->value;
    return (struct value){number, field->bytes};
}

static void read_values(const struct body_plan *plan, struct wire_reader body, struct value *values)
{
    /* Writers put the fields in order, and leave out those that are 0 or empty. */
    struct wire_field field;
    for (uint32_t index = 0; index < plan->field_count; index++) {
        const enum ftrace_type type = plan->fields[index].type;
        const bool is_next = type == FTRACE_STRING
                                 ? wire_take_field(&body, WIRE_TAG(index + 1, UT_WIRE_LEN), true, &field)
                                 : wire_take_field(&body, WIRE_TAG(index + 1, UT_WIRE_VARINT), true, &field);
        values[index] = is_next ? value_of(&field, type) : (struct value){0};
    }
    values[NO_FIELD] = (struct value){0};
    while (wire_read_field(&body, &field)) {
        const uint32_t index = wire_number(field.tag) - 1;
        if (index < plan->field_count &&
            wire_type(field.tag) ==
                (plan->fields[index].type == FTRACE_STRING ? UT_WIRE_LEN : UT_WIRE_VARINT))
            values[index] = value_of(&field, plan->fields[index].type);
    }
}

static void write_item(struct output *output, uint64_t item, size_t *count)
{
    char *to = output_reserve(output, NUMBER_ROOM);
    if ((*count)++ > 0)
        *to++ = ',';
    output_commit(output, put_unsigned(to, item));
}

/* Writers may pack a list into one field, or repeat the field. */
static void write_list(struct output *output, struct wire_reader body, uint32_t number)
{
    size_t count = 0;
    for (struct wire_field field; wire_read_field(&body, &field);) {
        if (field.tag == WIRE_TAG(number, UT_WIRE_VARINT)) {
            write_item(output, field.value, &count);
        } else if (field.tag == WIRE_TAG(number, UT_WIRE_LEN)) {
            struct wire_reader packed = wire_content(&field);
            for (uint64_t item; wire_read_varint(&packed, &item);)
                write_item(output, item, &count);
        }
    }
}

/* As Linux has reported it since 4.14. */
static char *put_task_state(char *to, uint64_t state)
{
    static const char letters[] = "SDTtXZPI";
    const uint64_t preempted = 1U << strlen(letters);
    const uint64_t bits = state & (preempted - 1);
    *to++ = *(bits != 0 ? &letters[__builtin_ctzll(bits)] : "R");
    for (uint64_t rest = bits & (bits - 1); rest != 0; rest &= rest - 1) {
        *to++ = '|';
        *to++ = letters[__builtin_ctzll(rest)];
    }
    *to = '+';
    return to + !!(state & preempted);
}

static char *put_softirq(char *to, uint64_t vector)
{
    static const char *const names[] = {"HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                                        "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};
    return vector < COUNT_OF(names) ? stpcpy(to, names[vector]) : put_hex(stpcpy(to, "0x"), vector);
}

static char *put_styled(char *to, enum conversion conversion, uint64_t number)
{
    switch (conversion) {
    case AS_PADDED:
        return (int64_t)number < 0 ? put_signed(to, (int64_t)number) : put_three_digits(to, number);
    case AS_HANDLED:
        return stpcpy(to, number != 0 ? "handled" : "unhandled");
    case AS_STATE:
        return put_task_state(to, number);
    case AS_SOFTIRQ:
        return put_softirq(to, number);
    default:
        return put_hex(to, number);
    }
}

static void write_symbol(struct output *output, const struct htrace *file, uint64_t address,
                         const struct value *fallback)
{
    uint64_t offset;
    const char *name = htrace_symbol(file, address, &offset);
    if (name) {
        ftrace_write_text(output, name, strlen(name));
        if (offset != 0)
            output_commit(output, put_hex(stpcpy(output_reserve(output, NUMBER_ROOM), "+0x"), offset));
    } else if (fallback->number > 0) {
        ftrace_write_text(output, fallback->bytes, fallback->number);
    } else {
        output_commit(output, put_hex(stpcpy(output_reserve(output, NUMBER_ROOM), "0x"), address));
    }
}

void body_write(const struct body_plan *plan, struct wire_reader body, const struct htrace *file,
                struct output *output)
{
    struct value values[FTRACE_FIELDS_MAX + 1];
    read_values(plan, body, values);
    char *to = output_reserve(output, BODY_ROOM);
    for (const struct step *step = plan->steps, *end = step + plan->step_count; step < end; step++) {
        to = put_literal(to, (struct literal){step->literal, step->literal_size});
        const struct value *value = &values[step->field];
        if (step->conversion == AS_SIGNED) {
            to = fast_signed(to, (int64_t)value->number);
        } else if (step->conversion == AS_UNSIGNED) {
            to = fast_unsigned(to, value->number);
        } else if (step->conversion >= AS_HEX && step->conversion < AS_SYMBOL) {
            to = put_styled(to, step->conversion, value->number);
        } else if (step->conversion != AS_NOTHING) {
            output_commit(output, to);
            if (step->conversion == AS_STRING)
                ftrace_write_text(output, value->bytes, value->number);
            else if (step->conversion == AS_LIST)
                write_list(output, body, step->field + 1U);
            else
                write_symbol(output, file, value->number, &values[step->fallback]);
            to = output_reserve(output, BODY_ROOM);
        }
    }
    output_commit(output, to);
}

void body_write_unknown(uint32_t kind, struct wire_reader body, struct output *output)
{
    char *to = put_unsigned(stpcpy(output_reserve(output, NUMBER_ROOM), "unknown_"), kind);
    output_commit(output, stpcpy(to, ":"));
    if (!wire_is_well_formed(body))
        return;
    for (struct wire_field field; wire_read_field(&body, &field);) {
        to = stpcpy(output_reserve(output, 2 * NUMBER_ROOM), " field");
        output_commit(output, to = stpcpy(put_unsigned(to, wire_number(field.tag)), "="));
        if (wire_type(field.tag) == UT_WIRE_LEN)
            ftrace_write_text(output, field.bytes, field.value);
        else
            output_commit(output, put_unsigned(to, field.value));
    }
}
