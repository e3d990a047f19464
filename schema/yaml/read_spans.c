/* The section `spans`. A struct that the file lacks is one that a dump describes, and is checked against
 * that. */
#include "schema/yaml/reader.h"

static bool read_name(struct ut_reader *reader, const struct ut_node *node, const char *what,
                      const char **name)
{
    if (!ut_read_text(reader, node, what, false))
        return false;
    *name = node->text;
    return strlen(node->text) <= UT_SPAN_TEXT_MAX ||
           ut_problem(reader->problems, node->place, "%s is longer than %d bytes", what, UT_SPAN_TEXT_MAX);
}

/* Dumps know a struct by its label. Gives null for one that the file does not define. */
static const struct ut_schema_struct *resolve_struct(const struct ut_reader *reader, const char **name)
{
    const struct ut_struct_source *source = ut_name_index_find(&reader->structs, *name);
    if (!source || source->progress != UT_PROGRESS_READ)
        return NULL;
    *name = source->result->layout->name;
    return source->result;
}

/* A path into a nested struct or an array is left to the reader of dumps. */
static void resolve_field(struct ut_reader *reader, const struct ut_schema_struct *holder,
                          const struct ut_node *node, const char **label)
{
    if (!holder || strpbrk(node->text, ".[#"))
        return;
    struct ut_guess guess = {.word = node->text};
    for (uint32_t i = 0; i < holder->layout->field_count; i++) {
        const char *name = holder->fields[i].name;
        if (strcmp(name, node->text) == 0 || strcmp(holder->layout->fields[i].name, node->text) == 0) {
            *label = holder->layout->fields[i].name;
            return;
        }
        ut_guess_consider(&guess, name, name);
    }
    if (guess.best)
        ut_problem(reader->problems, node->place,
                   "struct '%.80s' has no field '%.80s'; did you mean '%.80s'?", holder->key, node->text,
                   guess.best);
    else
        ut_problem(reader->problems, node->place, "struct '%.80s' has no field '%.80s'", holder->key,
                   node->text);
}

static void read_range(struct ut_reader *reader, const struct ut_node *node,
                       const struct ut_schema_struct *begin, struct ut_span_declaration *span)
{
    if (node->kind != UT_NODE_LIST || node->count != 2) {
        ut_problem(reader->problems, node->place,
                   "'range' is two fields of the begin, as in [address, bytes]");
    } else if (read_name(reader, node->children[0], "an address", &span->address) &&
               read_name(reader, node->children[1], "a size", &span->size)) {
        resolve_field(reader, begin, node->children[0], &span->address);
        resolve_field(reader, begin, node->children[1], &span->size);
    }
}

void ut_read_span(struct ut_reader *reader, const struct ut_node *name, const struct ut_node *node,
                  struct ut_schema_span *result)
{
    struct ut_span_declaration *span = &result->declared;
    *result = (struct ut_schema_span){{.address = "", .size = ""}, name->place};
    struct ut_keyed keys;
    if (!read_name(reader, name, "a span's name", &span->name) ||
        !ut_read_kind(reader, node, UT_NODE_MAPPING, "a span, with the keys 'begin', 'end' and 'key',") ||
        !ut_read_keys(reader, node, &ut_span_keys, &keys))
        return;
    const struct ut_node *key = keys.at[UT_KEY_KEY];
    if (!keys.at[UT_KEY_BEGIN] || !keys.at[UT_KEY_END] || !key) {
        ut_problem(reader->problems, name->place, "span '%.80s' has no '%s'", span->name,
                   !keys.at[UT_KEY_BEGIN] ? "begin"
                   : key                  ? "end"
                                          : "key");
        return;
    }
    if (!read_name(reader, keys.at[UT_KEY_BEGIN], "'begin'", &span->begin) ||
        !read_name(reader, keys.at[UT_KEY_END], "'end'", &span->end) ||
        !read_name(reader, key, "'key'", &span->key))
        return;
    const struct ut_schema_struct *begin = resolve_struct(reader, &span->begin),
                                  *end = resolve_struct(reader, &span->end);
    resolve_field(reader, end, key, &span->key);
    resolve_field(reader, begin, key, &span->key);
    if (keys.at[UT_KEY_RANGE])
        read_range(reader, keys.at[UT_KEY_RANGE], begin, span);
    char body[UT_SPAN_SIZE_MAX];
    if (strcmp(span->begin, span->end) == 0)
        ut_problem(reader->problems, keys.at[UT_KEY_END]->place,
                   "one struct cannot both begin and end a span");
    else if (reader->problems->count == 0 && ut_span_encode(span, body) == 0)
        ut_problem(reader->problems, name->place, "a label in a span is longer than %d bytes",
                   UT_SPAN_TEXT_MAX);
}
