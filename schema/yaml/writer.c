/* Writes a schema as the shortest YAML that reads back the same. */
#include <ctype.h>
#include <nettle/base64.h>
#include <strings.h>
#include <yaml.h>

#include "schema/yaml/schema.h"
#include "schema/yaml/vocabulary.h"

/* After the first failure, nothing more is emitted. */
struct writer {
    yaml_emitter_t emitter;
    yaml_event_t event;
    ut_text_test *is_text;
    bool failed;
};

/* `initialised` is what the call that set up the writer's event returned. */
static void emit(struct writer *writer, int initialised)
{
    if (initialised && writer->failed)
        yaml_event_delete(&writer->event);
    else if (!initialised || !yaml_emitter_emit(&writer->emitter, &writer->event))
        writer->failed = true;
}

static int start_scalar(struct writer *writer, const char *tag, const char *text, yaml_scalar_style_t style)
{
    return yaml_scalar_event_initialize(&writer->event, NULL, (yaml_char_t *)tag, (yaml_char_t *)text, -1,
                                        !tag, !tag, style);
}

static void write_word(struct writer *writer, const char *word)
{
    emit(writer, start_scalar(writer, NULL, word, YAML_PLAIN_SCALAR_STYLE));
}

/* Whether every YAML reader takes it for text without quotes. */
static bool is_bare_name(const char *name)
{
    for (const char *next = name; *next; next++) {
        if ((unsigned char)*next > 0x7f || (!isalnum((unsigned char)*next) && *next != '_'))
            return false;
    }
    return *name && !isdigit((unsigned char)*name) && ut_word_value(&ut_truth_words, name) == UT_NO_WORD &&
           strcasecmp(name, "null") != 0;
}

static void write_name(struct writer *writer, const char *name)
{
    const yaml_scalar_style_t style =
        is_bare_name(name) ? YAML_PLAIN_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE;
    if (writer->is_text(name, strlen(name))) {
        emit(writer, start_scalar(writer, NULL, name, style));
        return;
    }
    char base64[BASE64_ENCODE_RAW_LENGTH(UT_LAYOUT_TEXT_MAX) + 1] = {0};
    base64_encode_raw(base64, strnlen(name, UT_LAYOUT_TEXT_MAX), (const uint8_t *)name);
    emit(writer, start_scalar(writer, "tag:yaml.org,2002:binary", base64, style));
}

static void write_number(struct writer *writer, struct ut_schema_constant number)
{
    ut_number_text text;
    write_word(writer, ut_schema_spell(&number, text));
}

static void open_mapping(struct writer *writer, yaml_mapping_style_t style)
{
    emit(writer, yaml_mapping_start_event_initialize(&writer->event, NULL, NULL, true, style));
}

static void close_mapping(struct writer *writer)
{
    emit(writer, yaml_mapping_end_event_initialize(&writer->event));
}

/* These three write nothing for a null value. */

static void write_word_pair(struct writer *writer, const char *key, const char *word)
{
    if (!word)
        return;
    write_word(writer, key);
    write_word(writer, word);
}

static void write_name_pair(struct writer *writer, const char *key, const char *name)
{
    if (!name)
        return;
    write_word(writer, key);
    write_name(writer, name);
}

static void write_number_pair(struct writer *writer, const char *key, const uint32_t *number)
{
    if (!number)
        return;
    write_word(writer, key);
    write_number(writer, (struct ut_schema_constant){.value = *number});
}

static void write_enum(struct writer *writer, const struct ut_schema_enum *names)
{
    enum {
        ON_ONE_LINE_MAX = 8
    };
    open_mapping(writer,
                 names->count <= ON_ONE_LINE_MAX ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE);
    for (uint32_t i = 0; i < names->count; i++) {
        write_number(writer, names->constants[i]);
        write_name(writer, names->constants[i].name);
    }
    close_mapping(writer);
}

static void write_field(struct writer *writer, const struct ut_schema_struct *holder, uint32_t index,
                        bool states_offsets)
{
    const struct ut_field *field = &holder->layout->fields[index];
    const struct ut_schema_field *details = &holder->fields[index];
    const enum ut_show usual_show = field->type == UT_TYPE_CHAR ? UT_SHOW_CHAR : UT_SHOW_DEC;
    const bool has_offset = states_offsets && field->declared_offset != UT_NO_OFFSET;
    open_mapping(writer, YAML_FLOW_MAPPING_STYLE);
    write_name_pair(writer, "name", details->name);
    write_name_pair(writer, "label", strcmp(details->name, field->name) != 0 ? field->name : NULL);
    write_name_pair(writer, "type", details->nested ? details->nested->key : ut_type_name(field->type));
    write_number_pair(writer, "count", field->is_array ? &field->count : NULL);
    write_number_pair(writer, "bits", field->bits != 0 ? &(uint32_t){field->bits} : NULL);
    /* A bit-field is placed as data sheets do it, within the word that holds it. */
    const uint32_t bytes_into_word =
        field->bits != 0 ? field->declared_offset % ut_type_size(field->type) : 0;
    const uint32_t offset = field->declared_offset - bytes_into_word,
                   bit = 8 * bytes_into_word + field->bit_offset;
    write_number_pair(writer, "offset", has_offset ? &offset : NULL);
    write_number_pair(writer, "bit_offset", has_offset && field->bits != 0 ? &bit : NULL);
    if (states_offsets && ut_overlapped_field(holder->layout, index))
        write_word_pair(writer, "overlaps", "true");
    if (field->show != usual_show && !field->nested)
        write_word_pair(writer, "show", ut_word_name(&ut_show_words, (int)field->show));
    if (details->names) {
        write_word(writer, field->naming == UT_NAMING_ENUM ? "enum" : "flags");
        if (details->names->name)
            write_name(writer, details->names->name);
        else
            write_enum(writer, details->names);
    }
    write_name_pair(writer, "unit", field->unit);
    write_name_pair(writer, "clock", field->clock);
    if (field->role != UT_ROLE_NONE)
        write_word_pair(writer, "role", ut_word_name(&ut_role_words, (int)field->role));
    close_mapping(writer);
}

static void write_struct(struct writer *writer, const struct ut_schema_struct *written)
{
    const struct ut_layout *layout = written->layout;
    struct ut_placer placer;
    const bool offsets_are_implied = ut_schema_place(written, written->arrangement, &placer);
    const bool is_auto = written->arrangement == UT_ARRANGEMENT_AUTO;
    write_name(writer, written->key);
    open_mapping(writer, YAML_BLOCK_MAPPING_STYLE);
    write_name_pair(writer, "label", strcmp(written->key, layout->name) != 0 ? layout->name : NULL);
    write_name_pair(writer, "c_type", layout->c_type);
    if (written->has_fingerprint) {
        write_word(writer, "replaces");
        write_number(writer, (struct ut_schema_constant){.value = written->fingerprint, .is_bits = true});
    }
    if (written->arrangement != UT_ARRANGEMENT_NATURAL)
        write_word_pair(writer, "layout", ut_word_name(&ut_arrangement_words, (int)written->arrangement));
    if (layout->declared_size != (is_auto ? 0 : ut_placer_size(&placer)))
        write_number_pair(writer, "size", &layout->declared_size);
    write_word(writer, "fields");
    emit(writer,
         yaml_sequence_start_event_initialize(&writer->event, NULL, NULL, true, YAML_BLOCK_SEQUENCE_STYLE));
    for (uint32_t i = 0; i < layout->field_count; i++)
        write_field(writer, written, i, !offsets_are_implied);
    emit(writer, yaml_sequence_end_event_initialize(&writer->event));
    close_mapping(writer);
}

static void write_object(struct writer *writer, const struct ut_schema_object *object)
{
    write_name(writer, object->glob);
    open_mapping(writer, YAML_FLOW_MAPPING_STYLE);
    for (uint32_t type = 0; type < UT_BUFFER_TYPES; type++) {
        if (!object->structs[type])
            continue;
        write_number(writer, (struct ut_schema_constant){.value = type});
        write_name(writer, object->structs[type]->key);
    }
    close_mapping(writer);
}

static void write_span(struct writer *writer, const struct ut_span_declaration *span)
{
    write_name(writer, span->name);
    open_mapping(writer, YAML_FLOW_MAPPING_STYLE);
    write_name_pair(writer, "begin", span->begin);
    write_name_pair(writer, "end", span->end);
    write_name_pair(writer, "key", span->key);
    if (*span->address) {
        write_word(writer, "range");
        emit(writer, yaml_sequence_start_event_initialize(&writer->event, NULL, NULL, true,
                                                          YAML_FLOW_SEQUENCE_STYLE));
        write_name(writer, span->address);
        write_name(writer, span->size);
        emit(writer, yaml_sequence_end_event_initialize(&writer->event));
    }
    close_mapping(writer);
}

static void open_section(struct writer *writer, const char *key)
{
    write_word(writer, key);
    open_mapping(writer, YAML_BLOCK_MAPPING_STYLE);
}

static void write_sections(struct writer *writer, const struct ut_schema *schema)
{
    write_number_pair(writer, "version", &(uint32_t){UT_SCHEMA_VERSION});
    if (schema->enum_count > 0) {
        open_section(writer, "enums");
        for (size_t i = 0; i < schema->enum_count; i++) {
            write_name(writer, schema->enums[i].name);
            write_enum(writer, &schema->enums[i]);
        }
        close_mapping(writer);
    }
    open_section(writer, "structs");
    for (size_t i = 0; i < schema->struct_count; i++)
        write_struct(writer, &schema->structs[i]);
    close_mapping(writer);
    if (schema->object_count > 0) {
        open_section(writer, "objects");
        for (size_t i = 0; i < schema->object_count; i++)
            write_object(writer, &schema->objects[i]);
        close_mapping(writer);
    }
    if (schema->span_count > 0) {
        open_section(writer, "spans");
        for (size_t i = 0; i < schema->span_count; i++)
            write_span(writer, &schema->spans[i].declared);
        close_mapping(writer);
    }
}

char *ut_schema_write(const struct ut_schema *schema, ut_text_test *is_text, size_t *size)
{
    char *text = NULL;
    FILE *stream = open_memstream(&text, size);
    if (!stream)
        return NULL;
    struct writer writer = {.is_text = is_text};
    writer.failed = !yaml_emitter_initialize(&writer.emitter);
    yaml_emitter_set_output_file(&writer.emitter, stream);
    yaml_emitter_set_unicode(&writer.emitter, true);
    yaml_emitter_set_width(&writer.emitter, -1);
    emit(&writer, yaml_stream_start_event_initialize(&writer.event, YAML_UTF8_ENCODING));
    emit(&writer, yaml_document_start_event_initialize(&writer.event, NULL, NULL, NULL, true));
    open_mapping(&writer, YAML_BLOCK_MAPPING_STYLE);
    write_sections(&writer, schema);
    close_mapping(&writer);
    emit(&writer, yaml_document_end_event_initialize(&writer.event, true));
    emit(&writer, yaml_stream_end_event_initialize(&writer.event));
    yaml_emitter_delete(&writer.emitter);
    if (fclose(stream) == 0 && !writer.failed)
        return text;
    free(text);
    return NULL;
}
