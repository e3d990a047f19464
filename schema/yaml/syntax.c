#include "schema/yaml/syntax.h"

enum {
    TAG_DIRECTIVES_MAX = 16
};

/* libyaml compares each %TAG line with all before it, within one call: only its input can stop that. */
static bool has_too_many_directives(const yaml_parser_t *parser)
{
    return parser->tag_directives.start &&
           parser->tag_directives.top - parser->tag_directives.start > TAG_DIRECTIVES_MAX;
}

static int feed(void *context, unsigned char *buffer, size_t capacity, size_t *size)
{
    struct ut_syntax *syntax = context;
    *size = syntax->size - syntax->fed < capacity ? syntax->size - syntax->fed : capacity;
    if (*size > 0)
        memcpy(buffer, syntax->text + syntax->fed, *size);
    syntax->fed += *size;
    return !has_too_many_directives(&syntax->parser);
}

bool ut_syntax_open(struct ut_syntax *syntax, const void *text, size_t size)
{
    *syntax = (struct ut_syntax){.text = text, .size = size};
    if (!yaml_parser_initialize(&syntax->parser))
        return false;
    yaml_parser_set_input(&syntax->parser, feed, syntax);
    return true;
}

void ut_syntax_close(struct ut_syntax *syntax)
{
    yaml_parser_delete(&syntax->parser);
}

static void step_over(struct ut_place *place, char byte)
{
    if (byte == '\n')
        *place = (struct ut_place){place->line + 1, 1};
    else if ((byte & 0xc0) != 0x80)
        place->column++;
}

static struct ut_place place_of_offset(const struct ut_syntax *syntax, size_t offset)
{
    struct ut_place place = {1, 1};
    for (size_t i = 0; i < offset && i < syntax->size; i++)
        step_over(&place, syntax->text[i]);
    return place;
}

/* One looks like a space and is none, and the error that it causes shows on its line or the next. */
static bool find_no_break_space(const struct ut_syntax *syntax, uint32_t line, struct ut_place *place)
{
    *place = (struct ut_place){1, 1};
    for (size_t i = 0; i + 1 < syntax->size && place->line <= line; step_over(place, syntax->text[i++])) {
        if (place->line + 1 >= line && memcmp(syntax->text + i, "\u00a0", 2) == 0)
            return true;
    }
    return false;
}

static bool report(const struct ut_syntax *syntax, struct ut_problems *problems)
{
    const yaml_parser_t *parser = &syntax->parser;
    const struct ut_place place = ut_place_of_mark(parser->problem_mark);
    if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
        return ut_problem_no_memory(problems);
    if (has_too_many_directives(parser))
        return ut_problem(problems, place, "more than %d %%TAG lines", TAG_DIRECTIVES_MAX);
    if (parser->error == YAML_READER_ERROR)
        return ut_problem(problems, place_of_offset(syntax, parser->problem_offset),
                          "%s; a schema is a text file in UTF-8", parser->problem);
    const int next = parser->error == YAML_SCANNER_ERROR && parser->unread > 0 ? *parser->buffer.pointer : 0;
    if (next == '\t')
        return ut_problem(problems, place, "a tab; YAML is indented with spaces");
    if (next == '`' && place.column == 1)
        return ut_problem(problems, place, "a Markdown fence; remove this line");
    if (next == '%' || next == '@' || next == '`')
        return ut_problem(problems, place, "text that starts with '%c' needs quotes", next);
    struct ut_place space;
    if (find_no_break_space(syntax, place.line, &space))
        return ut_problem(problems, space, "a no-break space; use a plain one");
    if (!parser->context)
        return ut_problem(problems, place, "%s; check the indentation and quotes", parser->problem);
    const struct ut_place start = ut_place_of_mark(parser->context_mark);
    return ut_problem(problems, place, "%s %s that starts at line %u, column %u", parser->problem,
                      parser->context, start.line, start.column);
}

bool ut_syntax_parse(struct ut_syntax *syntax, yaml_event_t *event, struct ut_problems *problems)
{
    return yaml_parser_parse(&syntax->parser, event) || report(syntax, problems);
}
