/*
 * Rules that say which objects and categories record: globs separated by commas or spaces, with `-` before
 * those to leave out. The last rule that matches decides. A name that none matches is on, unless the first
 * rule is one that switches on.
 */
#ifndef UTRACE_SCHEMA_SWITCH_RULES_H
#define UTRACE_SCHEMA_SWITCH_RULES_H

#include <stdbool.h>

#include "schema/ring_format.h"

bool ut_rules_allow(const char *rules, const char *name);

/* Copies a ring's rules. False if they were being changed; `text` is then empty. */
bool ut_rules_read(const struct ut_ring_rules *rules, char text[UT_RULES_SIZE]);

/* The caller is the only writer, and `text` is shorter than UT_RULES_SIZE. */
void ut_rules_write(struct ut_ring_rules *rules, const char *text);

#endif
