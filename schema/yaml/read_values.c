/* Single values: texts, numbers, words, and the keys of a mapping. */
#include <ctype.h>
#include <string.h>

#include "schema/yaml/reader.h"

enum {
    COPIED_MIB_MAX = 64
};

void *ut_reader_allocate(struct ut_reader *reader, size_t count, size_t size)
{
    return ut_document_allocate(reader->schema->document, count, size, reader->problems);
}

bool ut_reader_charge(struct ut_reader *reader, struct ut_place place, size_t bytes)
{
    reader->copied += bytes;
    if (reader->copied <= (size_t)COPIED_MIB_MAX << 20)
        return true;
    ut_problem(reader->problems, place,
               "with enums and nested structs written out at each use, the schema passes the limit of %d MiB",
               COPIED_MIB_MAX);
    reader->problems->gave_up = true;
    return false;
}

bool ut_node_is_empty(const struct ut_node *node)
{
    return node->is_plain && node->text[0] == '\0';
}

bool ut_node_is_number(const struct ut_node *node)
{
    return isdigit((unsigned char)node->text[node->text[0] == '-' || node->text[0] == '+']);
}

bool ut_read_kind(struct ut_reader *reader, const struct ut_node *node, enum ut_node_kind kind,
                  const char *what)
{
    static const char *const kinds[] = {
        [UT_NODE_SCALAR] = "a single value", [UT_NODE_LIST] = "a list", [UT_NODE_MAPPING] = "a mapping"};
    if (ut_node_is_empty(node))
        return ut_problem(reader->problems, node->place, "%s has no value", what);
    return node->kind == kind || ut_problem(reader->problems, node->place, "%s must be %s, not %s", what,
                                            kinds[kind], kinds[node->kind]);
}

/* Anchors need some place to be defined. */
static bool is_users_own(const struct ut_vocabulary *keys, const struct ut_node *key,
                         const struct ut_node *value)
{
    return strncmp(key->text, "x-", 2) == 0 || (keys == &ut_schema_keys && value->holds_anchor);
}

bool ut_read_keys(struct ut_reader *reader, const struct ut_node *mapping, const struct ut_vocabulary *keys,
                  struct ut_keyed *values)
{
    *values = (struct ut_keyed){0};
    bool good = true;
    for (uint32_t i = 0; i < mapping->count && !reader->problems->gave_up; i += 2) {
        const struct ut_node *key = mapping->children[i];
        const int known = ut_word_value(keys, key->text);
        if (known != UT_NO_WORD && values->at[known])
            good = ut_problem(reader->problems, key->place, "duplicate key '%s'", key->text);
        else if (known != UT_NO_WORD)
            values->at[known] = mapping->children[i + 1];
        else if (strchr(key->text, ':'))
            good =
                ut_problem(reader->problems, key->place, "'%.80s' needs a space after its colon", key->text);
        else if (!is_users_own(keys, key, mapping->children[i + 1]))
            good = ut_word_refuse(keys, &(struct ut_guess){.word = key->text}, key->place, reader->problems);
    }
    return good && !reader->problems->gave_up;
}

/* What word processors and web pages put for quotes and spaces would become part of a name, unseen. */
static bool check_typography(struct ut_reader *reader, const struct ut_node *node)
{
    static const char *const curly_quotes[] = {"\u2018", "\u201c", "\u201e"};
    for (size_t i = 0; i < sizeof curly_quotes / sizeof *curly_quotes; i++) {
        if (strncmp(node->text, curly_quotes[i], strlen(curly_quotes[i])) == 0)
            return ut_problem(reader->problems, node->place, "curly quotes; YAML needs straight ones");
    }
    return !strstr(node->text, "\u00a0") ||
           ut_problem(reader->problems, node->place, "a no-break space in '%.80s'; use a plain one",
                      node->text);
}

bool ut_read_text(struct ut_reader *reader, const struct ut_node *node, const char *what, bool may_be_empty)
{
    if (!ut_read_kind(reader, node, UT_NODE_SCALAR, what))
        return false;
    if (node->text[0] == '\0' && !may_be_empty)
        return ut_problem(reader->problems, node->place, "%s is empty", what);
    if (strlen(node->text) > UT_LAYOUT_TEXT_MAX)
        return ut_problem(reader->problems, node->place, "%s passes the limit of %d bytes", what,
                          UT_LAYOUT_TEXT_MAX);
    return !node->is_plain || check_typography(reader, node);
}

static unsigned take_base(const char **digits)
{
    const int letter = (*digits)[0] == '0' ? tolower((unsigned char)(*digits)[1]) : 0;
    const unsigned base = letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 10;
    *digits += base == 10 ? 0 : 2;
    return base;
}

bool ut_read_constant(struct ut_reader *reader, const struct ut_node *node, const char *what,
                      struct ut_schema_constant *constant)
{
    if (!ut_read_text(reader, node, what, false))
        return false;
    const bool has_minus = node->text[0] == '-';
    const char *digits = node->text + (has_minus || node->text[0] == '+');
    const unsigned base = take_base(&digits);
    uint64_t magnitude = 0;
    bool overflows = false;
    const char *next = digits;
    for (; isxdigit((unsigned char)*next) || (*next == '_' && next > digits); next++) {
        if (*next == '_')
            continue;
        const unsigned digit = (unsigned)(*next <= '9' ? *next - '0' : tolower(*next) - 'a' + 10);
        if (digit >= base)
            break;
        overflows |= __builtin_mul_overflow(magnitude, base, &magnitude);
        overflows |= __builtin_add_overflow(magnitude, digit, &magnitude);
    }
    /* The suffixes of C come along when constants are pasted from a header. */
    if (next == digits || next[strspn(next, "uUlL")] != '\0')
        return ut_problem(reader->problems, node->place,
                          "%s must be a whole number, such as 12, 0xc or 0b1100, not '%.80s'", what,
                          node->text);
    if (overflows || (has_minus && magnitude > (uint64_t)INT64_MAX + 1))
        return ut_problem(reader->problems, node->place, "%.80s does not fit in 64 bits", node->text);
    if (base == 10 && digits[0] == '0' && magnitude > 9)
        return ut_problem(reader->problems, node->place,
                          "%.80s could be octal or decimal; drop the leading zero, or write 0o for octal",
                          node->text);
    constant->value = has_minus ? -magnitude : magnitude;
    constant->is_negative = has_minus && magnitude != 0;
    constant->is_bits = base != 10;
    constant->place = node->place;
    return true;
}

bool ut_read_number(struct ut_reader *reader, const struct ut_node *node, const char *what, uint32_t least,
                    uint32_t most, uint32_t *number)
{
    if (!node)
        return true;
    struct ut_schema_constant constant = {0};
    if (!ut_read_constant(reader, node, what, &constant))
        return false;
    if (constant.value < least || constant.value > most)
        return ut_problem(reader->problems, node->place, "%s must be from %u to %u, not %.80s", what, least,
                          most, node->text);
    *number = (uint32_t)constant.value;
    return true;
}

bool ut_read_word(struct ut_reader *reader, const struct ut_node *node, const struct ut_vocabulary *words,
                  int *value)
{
    if (!node)
        return true;
    if (!ut_read_text(reader, node, words->kind, false))
        return false;
    const int known = ut_word_value(words, node->text);
    if (known == UT_NO_WORD)
        return ut_word_refuse(words, &(struct ut_guess){.word = node->text}, node->place, reader->problems);
    *value = known;
    return true;
}
