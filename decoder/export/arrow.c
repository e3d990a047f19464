#include "decoder/export/arrow.h"

#include <stdlib.h>
#include <sys/param.h>

#include "decoder/support/escape.h"

enum {
    BATCH_ROWS = 32768,
    BATCH_BYTES = 8 << 20,
    KNOWN_NAMES = 64,
    /* Values that have no name are spelled out in the dictionary, which starts anew past this many. */
    UNNAMED_MAX = 4096,
};

typedef ARRAY_OF(uint8_t) buffer;

enum shape {
    SHAPE_INTEGER,
    SHAPE_SINGLE,
    SHAPE_BOOL,
    SHAPE_TEXT,
    SHAPE_NAME,
    SHAPE_LIST,
    SHAPE_GROUP,
};

struct dictionary {
    struct table texts;
    struct {
        const struct column *column;
        uint64_t bits;
        uint32_t number;
    } known[KNOWN_NAMES];
};

struct builder {
    enum shape shape;
    uint32_t width; /* Of each item in `values`: a number, an index, or the offset of an end. */
    size_t length;
    buffer values;
    buffer bytes;    /* Of texts, or the bits of bools. */
    buffer validity; /* Empty until there is a null. */
    size_t null_count;
    struct builder *children;
    size_t child_count;
    struct dictionary *dictionary;
    struct table_column column;
};

struct arrow_writer {
    struct builder root;
    size_t bytes; /* About what the batch holds. */
    char room[CELL_TEXT_MAX];
};

static bool set_up(struct builder *builder, struct table_column column, const struct data_table *table)
{
    static const enum shape shapes[] = {[CELL_BOOL] = SHAPE_BOOL,
                                        [CELL_TEXT] = SHAPE_TEXT,
                                        [CELL_NAME] = SHAPE_NAME,
                                        [CELL_GROUP] = SHAPE_GROUP};
    const enum shape shape = column.is_list                                   ? SHAPE_LIST
                             : column.kind == CELL_FLOAT && column.bits == 32 ? SHAPE_SINGLE
                                                                              : shapes[column.kind];
    const size_t count = table                                  ? table->columns.count
                         : shape == SHAPE_GROUP && column.model ? column.model->members->fields.count
                                                                : column.is_list;
    *builder = (struct builder){
        shape,
        shape == SHAPE_INTEGER                        ? column.bits / 8U
        : shape == SHAPE_BOOL || shape == SHAPE_GROUP ? 0
                                                      : sizeof(int32_t),
        .children = calloc(count + 1, sizeof *builder->children),
        .dictionary = shape == SHAPE_NAME ? calloc(1, sizeof *builder->dictionary) : NULL,
        .column = column,
    };
    bool is_ready = builder->children && (builder->dictionary || shape != SHAPE_NAME);
    while (is_ready && builder->child_count < count) {
        const size_t i = builder->child_count++;
        const struct table_column element = {"item", column.kind, column.bits, false, column.model};
        is_ready = set_up(&builder->children[i],
                          table            ? table->columns.items[i]
                          : column.is_list ? element
                                           : table_column_of(&column.model->members->fields.items[i]),
                          NULL);
    }
    return is_ready;
}

static void tear_down(struct builder *builder)
{
    for (size_t i = 0; i < builder->child_count; i++)
        tear_down(&builder->children[i]);
    if (builder->dictionary)
        table_release(&builder->dictionary->texts);
    free(builder->dictionary);
    free(builder->children);
    free(builder->values.items);
    free(builder->bytes.items);
    free(builder->validity.items);
}

struct arrow_writer *arrow_writer_create(const struct data_table *table)
{
    struct arrow_writer *writer = calloc(1, sizeof *writer);
    if (writer && set_up(&writer->root, (struct table_column){"", .kind = CELL_GROUP}, table))
        return writer;
    arrow_writer_free(writer);
    return NULL;
}

void arrow_writer_free(struct arrow_writer *writer)
{
    if (writer)
        tear_down(&writer->root);
    free(writer);
}

static void release_schema(struct ArrowSchema *schema)
{
    struct ArrowSchema *inner = schema->private_data;
    for (int64_t i = 0; inner && i <= schema->n_children; i++) {
        if (inner[i].release)
            inner[i].release(&inner[i]);
    }
    free(inner);
    free(schema->children);
    free((char *)schema->name);
    schema->release = NULL;
}

/* A time has no zone, because DuckDB cuts those that have one to microseconds. */
static const char *format_of(const struct builder *builder)
{
    static const char *const integers[][9] = {{[1] = "c", "s", [4] = "i", [8] = "l"},
                                              {[1] = "C", "S", [4] = "I", [8] = "L"}};
    static const char *const others[] = {[SHAPE_SINGLE] = "f", [SHAPE_BOOL] = "b",  [SHAPE_TEXT] = "u",
                                         [SHAPE_NAME] = "i",   [SHAPE_LIST] = "+l", [SHAPE_GROUP] = "+s"};
    const enum cell_kind kind = builder->column.kind;
    if (builder->shape != SHAPE_INTEGER)
        return others[builder->shape];
    return kind == CELL_TIME    ? "tsn:"
           : kind == CELL_FLOAT ? "g"
                                : integers[kind == CELL_UINT][builder->width];
}

/* The private data holds the children, and then the dictionary. Release the schema after a failure too. */
static bool describe(const struct builder *builder, struct ArrowSchema *schema)
{
    const size_t count = builder->child_count;
    struct ArrowSchema *inner = calloc(count + 1, sizeof *inner);
    *schema = (struct ArrowSchema){format_of(builder),
                                   escape_copy(builder->column.name, ESCAPE_BARE),
                                   .flags = ARROW_FLAG_NULLABLE,
                                   .n_children = (int64_t)count,
                                   .children = calloc(count + 1, sizeof *schema->children),
                                   .release = release_schema,
                                   .private_data = inner};
    bool is_whole = inner && schema->name && schema->children;
    for (size_t i = 0; is_whole && i < count; i++)
        is_whole = describe(&builder->children[i], schema->children[i] = &inner[i]);
    return is_whole && (!builder->dictionary || describe(&(struct builder){SHAPE_TEXT, .column.name = ""},
                                                         schema->dictionary = &inner[count]));
}

bool arrow_writer_schema(const struct arrow_writer *writer, struct ArrowSchema *schema)
{
    if (describe(&writer->root, schema))
        return true;
    release_schema(schema);
    return false;
}

/* Bits are set until they are cleared. */
static bool cover_bits(buffer *bits, size_t count)
{
    const size_t size = count / 8 + 1;
    if (!ARRAY_RESERVE(bits, size))
        return false;
    for (; bits->count < size; bits->count++)
        bits->items[bits->count] = 0xff;
    return true;
}

static inline bool clear_bit(buffer *bits, size_t index)
{
    if (index / 8 >= bits->count && !cover_bits(bits, index))
        return false;
    bits->items[index / 8] &= (uint8_t) ~(1U << index % 8);
    return true;
}

static inline bool has_offsets(const struct builder *builder)
{
    return builder->shape == SHAPE_TEXT || builder->shape == SHAPE_LIST;
}

/* Stores a whole word, of which the next item overwrites what is too much. Offsets start with a 0. */
static inline bool push(struct builder *builder, uint64_t bits, bool is_offset)
{
    const size_t at = (builder->length + is_offset) * builder->width;
    if (!ARRAY_RESERVE(&builder->values, at + sizeof bits))
        return false;
    memcpy(builder->values.items + at, &bits, sizeof bits);
    builder->length++;
    return true;
}

static inline bool push_text(struct builder *builder, struct text text)
{
    buffer *bytes = &builder->bytes;
    if (!ARRAY_RESERVE(bytes, bytes->count + text.size + 1))
        return false;
    /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): at least one byte is reserved. */
    memcpy(bytes->items + bytes->count, text.bytes, text.size);
    return push(builder, bytes->count += text.size, true);
}

static bool is_ascii(struct text text)
{
    uint64_t seen = 0, word;
    uint32_t at = 0;
    for (; at + sizeof word <= text.size; at += sizeof word)
        seen |= *(const uint64_t *)memcpy(&word, text.bytes + at, sizeof word);
    for (; at < text.size; at++)
        seen |= (uint8_t)text.bytes[at];
    return (seen & UINT64_C(0x8080808080808080)) == 0;
}

static uint32_t add_name(struct arrow_writer *writer, struct dictionary *dictionary,
                         const struct value *value)
{
    const struct text text = cell_text(value, writer->room);
    writer->bytes += text.size;
    return table_add(&dictionary->texts, text.bytes, text.size);
}

/* An enum's names come first and in order, so that batches agree on them. */
static bool declare_names(struct arrow_writer *writer, struct builder *builder)
{
    const struct ut_field *field = builder->column.model->field;
    for (uint32_t i = 0; field->naming == UT_NAMING_ENUM && i < field->value_count; i++) {
        const struct value name = value_from_text(text_from(field->values[i].name));
        if (add_name(writer, builder->dictionary, &name) == TABLE_NONE)
            return false;
    }
    return true;
}

static bool push_name(struct arrow_writer *writer, struct builder *builder, const struct value *value)
{
    struct dictionary *dictionary = builder->dictionary;
    __auto_type known = &dictionary->known[value->as_uint % KNOWN_NAMES];
    if (known->column != value->column || known->bits != value->as_uint) {
        if ((table_count(&dictionary->texts) == 0 && !declare_names(writer, builder)) ||
            (known->number = add_name(writer, dictionary, value)) == TABLE_NONE)
            return false;
        known->column = value->column;
        known->bits = value->as_uint;
    }
    return push(builder, known->number, false);
}

static bool append(struct arrow_writer *writer, struct builder *builder, const struct value *value);

static bool append_null(struct arrow_writer *writer, struct builder *builder)
{
    builder->null_count++;
    for (size_t i = 0; builder->shape == SHAPE_GROUP && i < builder->child_count; i++) {
        writer->bytes += sizeof(uint64_t);
        if (!append_null(writer, &builder->children[i]))
            return false;
    }
    const size_t end = builder->shape == SHAPE_LIST   ? builder->children->length
                       : builder->shape == SHAPE_TEXT ? builder->bytes.count
                                                      : 0;
    return clear_bit(&builder->validity, builder->length) && push(builder, end, has_offsets(builder));
}

static bool append_items(struct arrow_writer *writer, struct builder *builder, struct value rest)
{
    struct value_item item;
    bool has_item = value_next(&rest, &item), is_added = true;
    for (; is_added && has_item && builder->shape == SHAPE_LIST; has_item = value_next(&rest, &item)) {
        writer->bytes += sizeof(uint64_t);
        is_added = append(writer, builder->children, &item.value);
    }
    for (size_t i = 0; is_added && builder->shape == SHAPE_GROUP && i < builder->child_count; i++) {
        const bool is_held = has_item && item.value.column == &rest.column->members->fields.items[i];
        writer->bytes += sizeof(uint64_t);
        is_added = append(writer, &builder->children[i], is_held ? &item.value : &(struct value){0});
        has_item = is_held ? value_next(&rest, &item) : has_item;
    }
    return is_added && push(builder, builder->children->length, has_offsets(builder));
}

static inline __attribute__((always_inline)) bool
append_inline(struct arrow_writer *writer, struct builder *builder, const struct value *value)
{
    if (value->type == VALUE_NONE)
        return append_null(writer, builder);
    if (builder->shape == SHAPE_INTEGER)
        return push(builder, builder->column.kind == CELL_UINT ? value_bits(value) : value->as_uint, false);
    if (builder->shape == SHAPE_TEXT) {
        const struct text text = value->type == VALUE_STRING && is_ascii(value->as_string)
                                     ? value->as_string
                                     : cell_text(value, writer->room);
        writer->bytes += text.size;
        return push_text(builder, text);
    }
    if (builder->shape == SHAPE_NAME)
        return push_name(writer, builder, value);
    if (builder->shape == SHAPE_BOOL)
        return (value->as_uint || clear_bit(&builder->bytes, builder->length)) && push(builder, 0, false);
    if (builder->shape != SHAPE_SINGLE)
        return append_items(writer, builder, *value);
    uint32_t bits;
    memcpy(&bits, &(float){(float)value->as_double}, sizeof bits);
    return push(builder, bits, false);
}

static bool append(struct arrow_writer *writer, struct builder *builder, const struct value *value)
{
    return append_inline(writer, builder, value);
}

bool arrow_writer_add(struct arrow_writer *writer, const struct value *row)
{
    struct builder *builder = writer->root.children;
    for (size_t left = writer->root.child_count; left > 0; left--) {
        if (!append_inline(writer, builder++, row++))
            return false;
    }
    writer->root.length++;
    writer->bytes += writer->root.child_count * sizeof(uint64_t);
    return true;
}

size_t arrow_writer_rows(const struct arrow_writer *writer)
{
    return writer->root.length;
}

bool arrow_writer_is_full(const struct arrow_writer *writer)
{
    return writer->root.length >= BATCH_ROWS || writer->bytes >= BATCH_BYTES;
}

struct array_parts {
    void *buffers[3];
    struct ArrowArray inner[]; /* The children, and then the dictionary. */
};

static void release_array(struct ArrowArray *array)
{
    struct array_parts *parts = array->private_data;
    for (int64_t i = 0; parts && i <= array->n_children; i++) {
        if (parts->inner[i].release)
            parts->inner[i].release(&parts->inner[i]);
    }
    for (size_t i = 0; parts && i < COUNT_OF(parts->buffers); i++)
        free(parts->buffers[i]);
    free(parts);
    free(array->children);
    array->release = NULL;
}

/* The next batch will want about as much, so the buffer starts again at that size. */
static void *hand_over(buffer *from, size_t used)
{
    void *items = from->items;
    *from = (buffer){0};
    (void)ARRAY_RESERVE(from, used + used / 64 + 16);
    return items;
}

static bool export(struct arrow_writer *writer, struct builder *builder, struct ArrowArray *array);

static bool export_dictionary(struct arrow_writer *writer, struct builder *builder, struct ArrowArray *array)
{
    struct table *texts = &builder->dictionary->texts;
    struct builder names = {SHAPE_TEXT, .width = sizeof(int32_t)};
    bool is_whole = table_count(texts) > 0 || declare_names(writer, builder);
    for (uint32_t i = 0; is_whole && i < table_count(texts); i++) {
        size_t size;
        const char *name = table_key(texts, i, &size);
        is_whole = push_text(&names, (struct text){name, (uint32_t)size});
    }
    is_whole = is_whole && export(writer, &names, array);
    if (table_count(texts) > builder->column.model->field->value_count + UNNAMED_MAX ||
        names.bytes.capacity > BATCH_BYTES) {
        table_release(texts);
        memset(builder->dictionary->known, 0, sizeof builder->dictionary->known);
    }
    tear_down(&names);
    return is_whole;
}

/* Release the array after a failure too. */
static bool export(struct arrow_writer *writer, struct builder *builder, struct ArrowArray *array)
{
    const size_t count = builder->child_count, length = builder->length;
    const enum shape shape = builder->shape;
    struct array_parts *parts = calloc(1, sizeof *parts + (count + 1) * sizeof *parts->inner);
    *array = (struct ArrowArray){(int64_t)length,
                                 (int64_t)builder->null_count,
                                 .n_buffers = shape == SHAPE_GROUP  ? 1
                                              : shape == SHAPE_TEXT ? 3
                                                                    : 2,
                                 .n_children = (int64_t)count,
                                 .children = calloc(count + 1, sizeof *array->children),
                                 .release = release_array,
                                 .private_data = parts};
    if (!parts || !array->children || !ARRAY_RESERVE(&builder->values, sizeof(int32_t)) ||
        !ARRAY_RESERVE(&builder->bytes, 1) || (shape == SHAPE_BOOL && !cover_bits(&builder->bytes, length)) ||
        (builder->null_count > 0 && !cover_bits(&builder->validity, length)))
        return false;
    if (has_offsets(builder))
        memset(builder->values.items, 0, sizeof(int32_t));
    array->buffers = (const void **)parts->buffers;
    parts->buffers[0] = builder->null_count > 0 ? hand_over(&builder->validity, length / 8) : NULL;
    parts->buffers[shape == SHAPE_BOOL ? 2 : 1] = hand_over(&builder->values, length * builder->width);
    parts->buffers[shape == SHAPE_BOOL ? 1 : 2] = hand_over(&builder->bytes, builder->bytes.count);
    builder->length = builder->null_count = 0;
    bool is_whole = true;
    for (size_t i = 0; is_whole && i < count; i++)
        is_whole = export(writer, &builder->children[i], array->children[i] = &parts->inner[i]);
    return is_whole && (!builder->dictionary ||
                        export_dictionary(writer, builder, array->dictionary = &parts->inner[count]));
}

bool arrow_writer_take(struct arrow_writer *writer, struct ArrowArray *batch)
{
    const bool is_whole = export(writer, &writer->root, batch);
    if (!is_whole)
        release_array(batch);
    writer->bytes = 0;
    return is_whole;
}
