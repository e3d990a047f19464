/* A layout compiled for one syntax: a list of steps, each a ready-made label and a way to print a value. */
#ifndef UTRACE_OUTPUTS_FIELD_PLAN_H
#define UTRACE_OUTPUTS_FIELD_PLAN_H

#include "decoder/outputs/records/literal.h"
#include "decoder/sources/fields.h"

enum value_form {
    FORM_UNSIGNED,
    FORM_SIGNED,
    FORM_HEX,
    FORM_BINARY,
    FORM_CHARACTER,
    FORM_FLOAT,
    FORM_STRING,
    FORM_STRUCT,
};

struct plan_name {
    uint64_t value;
    uint32_t position;
    struct literal text;
};

struct plan_step {
    struct literal label; /* It starts with the separator from the field before. */
    uint32_t offset[UT_READINGS];
    uint32_t least_size; /* A record that holds less of the field does not show it. */
    uint32_t room;       /* For the label and one element. */
    enum value_form form;
    bool is_plain; /* One element, without names or a unit. */
    bool is_list;
    uint32_t count;
    enum syntax syntax; /* Of the elements. */
    const struct ut_field *field;
    struct literal unit;
    struct plan_name *names; /* An enum's, sorted. */
    struct field_plan *nested;
};

/* Set the first three members and zero the rest. */
struct field_plan {
    struct literal_pool *pool;
    enum syntax syntax;
    bool colour;
    ARRAY_OF(struct plan_step) steps;
};

/* The separator and the name that stand before a value: ` name=` or `,"name":`. */
char *put_label(char *to, const char *name, size_t size, enum syntax syntax, bool colour);

/* These three are false for want of memory. */
bool field_plan_add(struct field_plan *plan, struct literal label, const struct field_ref *ref);
bool field_plan_add_named(struct field_plan *plan, const char *name, const struct field_ref *ref);
bool field_plan_add_all(struct field_plan *plan, const struct ut_layout *layout);

void field_plan_release(struct field_plan *plan);

/*
 * Prints the fields that `size` bytes hold, and in CSV the labels of the others too. `opens` drops the first
 * separator.
 */
void field_plan_print(const struct field_plan *plan, struct output *output, const uint8_t *bytes,
                      uint32_t size, enum ut_reading reading, bool opens);

#endif
