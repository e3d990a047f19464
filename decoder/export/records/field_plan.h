/* A layout compiled for one syntax: a list of steps, each a ready-made label and a way to print a value. */
#ifndef UTRACE_EXPORT_RECORDS_FIELD_PLAN_H
#define UTRACE_EXPORT_RECORDS_FIELD_PLAN_H

#include "decoder/export/records/literal.h"
#include "decoder/reader/query/fields.h"

enum value_form {
    FORM_UNSIGNED,
    FORM_SIGNED,
    FORM_HEX,
    FORM_BINARY,
    FORM_CHARACTER,
    FORM_FLOAT,
    FORM_STRING,
    FORM_STRUCT,
    FORM_OTHER, /* As a step's shortcut: it has none. */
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
    enum value_form form;
    bool is_list;
    uint32_t count;
    enum syntax syntax; /* Of the elements. */
    const struct ut_field *field;
    struct literal unit;
    struct plan_name *names; /* An enum's, sorted. */
    struct field_plan *nested;
};

/* A step as the innermost loop takes it, for one reading of a record that holds all fields. */
struct shortcut {
    char label[LITERAL_SLACK];
    uint32_t label_size;
    /* That of a string, or of one integer without names or a unit. FORM_OTHER leaves all to the step. */
    enum value_form form;
    /* An integer is the 64-bit word at `word_offset`, shifted left and then right. */
    uint32_t word_offset;
    uint8_t left_shift;
    uint8_t right_shift;
};

/* Set the first four members and zero the rest. */
struct field_plan {
    struct literal_pool *pool;
    enum syntax syntax;
    bool colour;
    bool opens; /* The first field printed has no separator. */
    ARRAY_OF(struct plan_step) steps;
    ARRAY_OF(struct shortcut) shortcuts[UT_READINGS];
    uint32_t whole_size[UT_READINGS]; /* A record of this size can take all the shortcuts, */
    size_t room;                      /* and they write no more than this. */
};

/* The separator and the name that stand before a value: ` name=` or `,"name":`. */
char *put_label(char *to, const char *name, size_t size, enum syntax syntax, bool colour);

/* These three are false for want of memory. */
bool field_plan_add(struct field_plan *plan, struct literal label, const struct field_ref *ref);
bool field_plan_add_named(struct field_plan *plan, const char *name, const struct field_ref *ref);
bool field_plan_add_all(struct field_plan *plan, const struct ut_layout *layout);

void field_plan_release(struct field_plan *plan);

/* Prints the fields that `size` bytes hold, and in CSV the labels of the others too. */
void field_plan_print(const struct field_plan *plan, struct output *output, const uint8_t *bytes,
                      uint32_t size, enum ut_reading reading);

#endif
