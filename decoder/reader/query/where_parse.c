#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "decoder/reader/query/where_tree.h"

enum {
    DEPTH_MAX = 64,
    TESTS_MAX = 4096,
};

struct parser {
    const char *text;
    const char *at;
    char *scratch; /* As long as the text. */
    unsigned depth;
    struct where *where;
    struct diag *diag;
};

static bool refuse(const struct parser *parser, const char *cause)
{
    if (*parser->at == '\0')
        return diag_error(parser->diag, "--where: %s at the end of '%.200s'", cause, parser->text);
    return diag_error(parser->diag, "--where: %s at column %td: '%.40s'", cause,
                      parser->at - parser->text + 1, parser->at);
}

static void advance(struct parser *parser, size_t size)
{
    for (parser->at += size; isspace((unsigned char)*parser->at);)
        parser->at++;
}

static size_t word_size(const char *text)
{
    return strcspn(text, " \t\n\v\f\r()&|!=<>~\"'");
}

static bool take(struct parser *parser, const char *symbol)
{
    const size_t size = strlen(symbol);
    const bool found = strncasecmp(parser->at, symbol, size) == 0 &&
                       (!isalpha((unsigned char)*symbol) || word_size(parser->at) == size);
    if (found)
        advance(parser, size);
    return found;
}

static bool keep_word(struct parser *parser, size_t size, bool is_quoted, struct word *word)
{
    const uint32_t number = table_add(&parser->where->words, parser->scratch, size);
    if (number == TABLE_NONE)
        return diag_no_memory(parser->diag);
    *word = (struct word){table_key(&parser->where->words, number, NULL), size, is_quoted};
    return true;
}

/* The escapes that text output writes. Any other backslash stays, for the sake of globs. */
static char unescape(const char **at)
{
    const char *text = *at;
    if (text[1] == 'x' && isxdigit((unsigned char)text[2]) && isxdigit((unsigned char)text[3])) {
        *at += 3;
        return (char)strtoul((const char[]){text[2], text[3], '\0'}, NULL, 16);
    }
    static const char letters[] = "ntr\\\"'", meanings[] = "\n\t\r\\\"'";
    const char *letter = text[1] ? strchr(letters, text[1]) : NULL;
    if (!letter)
        return '\\';
    ++*at;
    return meanings[letter - letters];
}

static bool parse_quoted(struct parser *parser, struct word *word)
{
    size_t size = 0;
    const char *at = parser->at + 1;
    for (; *at != *parser->at; at++) {
        if (*at == '\0')
            return refuse(parser, "a quote is not closed");
        parser->scratch[size++] = (char)(*at == '\\' ? unescape(&at) : *at);
    }
    advance(parser, (size_t)(at + 1 - parser->at));
    return keep_word(parser, size, true, word);
}

static bool is_quote(char character)
{
    return character == '"' || character == '\'';
}

/* A string, a word, or words joined by `|`, perhaps in parentheses. */
static bool parse_value(struct parser *parser, struct word *word)
{
    if (is_quote(*parser->at))
        return parse_quoted(parser, word);
    const bool is_enclosed = take(parser, "(");
    size_t size = 0;
    for (;;) {
        const size_t part = word_size(parser->at);
        if (part == 0)
            return refuse(parser, "expected a value");
        memcpy(parser->scratch + size, parser->at, part);
        size += part;
        advance(parser, part);
        if (parser->at[0] != '|' || parser->at[1] == '|')
            break;
        parser->scratch[size++] = '|';
        advance(parser, 1);
    }
    if (is_enclosed && !take(parser, ")"))
        return refuse(parser, "expected ')'");
    return keep_word(parser, size, false, word);
}

static bool parse_name(struct parser *parser, struct word *word)
{
    if (is_quote(*parser->at))
        return parse_quoted(parser, word);
    const size_t size = word_size(parser->at);
    if (size == 0 || isdigit((unsigned char)*parser->at) || *parser->at == '-')
        return refuse(parser, "expected a field's name");
    memcpy(parser->scratch, parser->at, size);
    advance(parser, size);
    return keep_word(parser, size, false, word);
}

static bool parse_relation(struct parser *parser, struct test *test)
{
    static const struct {
        const char *symbol;
        enum relation relation;
    } relations[] = {
        {"==", RELATION_EQUAL},   {"=", RELATION_EQUAL}, {"!=", RELATION_EQUAL},
        {"<=", RELATION_AT_MOST}, {"<", RELATION_LESS},  {">=", RELATION_AT_LEAST},
        {">", RELATION_GREATER},  {"~", RELATION_GLOB},  {"!~", RELATION_GLOB},
    };
    if (strncmp(parser->at, "=~", 2) == 0)
        return refuse(parser, "there are no regular expressions; use ~ with a glob");
    for (size_t i = 0; i < COUNT_OF(relations); i++) {
        if (take(parser, relations[i].symbol)) {
            test->relation = relations[i].relation;
            test->is_negated = relations[i].symbol[0] == '!';
            return parse_value(parser, &test->value);
        }
    }
    return true;
}

static bool add_node(struct parser *parser, enum node_kind kind, uint32_t first, uint32_t *node)
{
    *node = (uint32_t)parser->where->nodes.count;
    return ARRAY_PUSH(&parser->where->nodes, (struct node){kind, first, NO_NODE}) ||
           diag_no_memory(parser->diag);
}

static bool parse_test(struct parser *parser, uint32_t *node)
{
    if (parser->where->tests.count == TESTS_MAX)
        return refuse(parser, "more than 4096 tests");
    struct test test = {0};
    struct word name = {0};
    if (!parse_name(parser, &name))
        return false;
    test.name = name.text;
    if (strncmp(parser->at, "&&", 2) != 0 && take(parser, "&") && !parse_value(parser, &test.mask))
        return false;
    if (!parse_relation(parser, &test))
        return false;
    if (!ARRAY_PUSH(&parser->where->tests, test))
        return diag_no_memory(parser->diag);
    return add_node(parser, NODE_TEST, (uint32_t)parser->where->tests.count - 1, node);
}

static bool parse_chain(struct parser *parser, enum node_kind kind, uint32_t *node);

static bool parse_enclosed(struct parser *parser, uint32_t *node)
{
    if (!parse_chain(parser, NODE_OR, node))
        return false;
    if (!take(parser, ")"))
        return refuse(parser, "expected 'and', 'or' or ')'");
    /* As C has it: (status & 6) == 4. */
    const struct node *inner = &parser->where->nodes.items[*node];
    struct test *test = inner->kind == NODE_TEST ? &parser->where->tests.items[inner->first] : NULL;
    return !test || test->relation != RELATION_SET || parse_relation(parser, test);
}

static bool parse_operand(struct parser *parser, uint32_t *node)
{
    if (parser->depth++ > DEPTH_MAX)
        return refuse(parser, "nested more than 64 deep");
    bool parsed;
    if (take(parser, "not") || take(parser, "!"))
        parsed = parse_operand(parser, node) && add_node(parser, NODE_NOT, *node, node);
    else
        parsed = take(parser, "(") ? parse_enclosed(parser, node) : parse_test(parser, node);
    parser->depth--;
    return parsed;
}

/* The operands of one `and` or `or` are a list, so that only parentheses and `not` deepen the tree. */
static bool parse_chain(struct parser *parser, enum node_kind kind, uint32_t *node)
{
    const bool is_or = kind == NODE_OR;
    uint32_t first = NO_NODE, last = NO_NODE;
    do {
        if (!(is_or ? parse_chain(parser, NODE_AND, node) : parse_operand(parser, node)))
            return false;
        *(last == NO_NODE ? &first : &parser->where->nodes.items[last].next) = *node;
        last = *node;
    } while (take(parser, is_or ? "or" : "and") || take(parser, is_or ? "||" : "&&"));
    return first == last || add_node(parser, kind, first, node);
}

struct where *where_parse(const char *text, struct diag *diag)
{
    struct where *where = calloc(1, sizeof *where);
    struct parser parser = {text, text, malloc(strlen(text) + 1), 0, where, diag};
    advance(&parser, 0);
    const bool parsed = where && parser.scratch ? parse_chain(&parser, NODE_OR, &where->root) &&
                                                      (*parser.at == '\0' ||
                                                       refuse(&parser, "expected an operator, 'and' or 'or'"))
                                                : diag_no_memory(diag);
    free(parser.scratch);
    if (parsed)
        return where;
    where_free(where);
    return NULL;
}

void where_free(struct where *where)
{
    if (!where)
        return;
    free(where->nodes.items);
    free(where->tests.items);
    table_release(&where->words);
    record_types_release(&where->types);
    table_release(&where->layouts);
    free(where->bound);
    free(where);
}
