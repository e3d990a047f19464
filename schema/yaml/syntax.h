/* libyaml's parser, with its errors put in terms of what the user typed. */
#ifndef UTRACE_SCHEMA_YAML_SYNTAX_H
#define UTRACE_SCHEMA_YAML_SYNTAX_H

#include <yaml.h>

#include "schema/yaml/problems.h"

/* It must not move while it is open. */
struct ut_syntax {
    yaml_parser_t parser;
    const char *text;
    size_t size;
    size_t fed;
};

/* False for want of memory. */
bool ut_syntax_open(struct ut_syntax *syntax, const void *text, size_t size);
void ut_syntax_close(struct ut_syntax *syntax);

/* The next event. False after reporting a problem. */
bool ut_syntax_parse(struct ut_syntax *syntax, yaml_event_t *event, struct ut_problems *problems);

static inline struct ut_place ut_place_of_mark(yaml_mark_t mark)
{
    return (struct ut_place){(uint32_t)mark.line + 1, (uint32_t)mark.column + 1};
}

#endif
