#include "runtime/adapters/perfetto/proto_fields.h"

#include "schema/protobuf_wire.h"

enum {
    DEPTH_MAX = 32,
    INTERNED_MAX = 64,
    /* Lists can share their members, so depth alone does not bound the work. */
    FIELDS_MAX = 16384,
};

struct pending_string {
    const char *string;
    uint32_t table;
    uint32_t offset;
};

struct walk {
    struct encoder *encoder;
    uint32_t string_limit;
    uint32_t visited;
    uint32_t pending_count;
    struct pending_string *pending; /* INTERNED_MAX of them, or null in a track, which has no use for them. */
};

void encode_varint_field(struct encoder *encoder, uint32_t id, uint64_t value)
{
    uint8_t *to = encoder_reserve(encoder, UT_WIRE_HEAD_MAX);
    if (to)
        encoder_commit(encoder, ut_put_varint(ut_put_tag(to, id, UT_WIRE_VARINT), value));
}

static void encode_raw_field(struct encoder *encoder, uint32_t id, enum ut_wire_type type, const void *bytes,
                             size_t size)
{
    /* Half a message would be no message, so bytes are whole or absent. */
    uint8_t *to = size <= VALUE_SIZE_MAX && (bytes || size == 0)
                      ? encoder_reserve(encoder, UT_WIRE_HEAD_MAX + size)
                      : NULL;
    if (!to) {
        encoder->trimmed = true;
        return;
    }
    to = ut_put_tag(to, id, type);
    if (type == UT_WIRE_LEN)
        to = ut_put_varint(to, size);
    encoder_commit(encoder, size > 0 ? mempcpy(to, bytes, size) : to);
}

void encode_string_field(struct encoder *encoder, uint32_t id, const char *string, uint32_t limit)
{
    const uint32_t size = encoder_measure(encoder, string, limit);
    if (string)
        encode_raw_field(encoder, id, UT_WIRE_LEN, string, size);
}

/* A field whose varint is filled in later. Returns where that lies, or 0. */
static uint32_t encode_blank_field(struct encoder *encoder, uint32_t id, enum ut_wire_type type)
{
    uint8_t *to = encoder_reserve(encoder, UT_WIRE_HEAD_MAX);
    if (!to)
        return 0;
    encoder_commit(encoder, ut_put_padded_varint(ut_put_tag(to, id, type), 0));
    return encoder->size - UT_PADDED_VARINT_SIZE;
}

static void encode_interned_field(struct walk *walk, const struct PerfettoTeHlProtoFieldCstrInterned *field)
{
    const uint32_t table = field->interned_type_id;
    if (table == 0)
        return;
    const bool fits =
        field->str && table <= UT_WIRE_FIELD_MAX && walk->pending && walk->pending_count < INTERNED_MAX;
    const uint32_t offset = fits ? encode_blank_field(walk->encoder, field->header.id, UT_WIRE_VARINT) : 0;
    if (offset != 0)
        walk->pending[walk->pending_count++] = (struct pending_string){field->str, table, offset};
    else
        walk->encoder->trimmed = true;
}

static void encode_list(struct walk *walk, struct PerfettoTeHlProtoField *const *fields, uint32_t depth);

static void encode_nested_field(struct walk *walk, const struct PerfettoTeHlProtoFieldNested *field,
                                uint32_t depth)
{
    struct encoder *encoder = walk->encoder;
    const uint32_t length_at =
        depth < DEPTH_MAX ? encode_blank_field(encoder, field->header.id, UT_WIRE_LEN) : 0;
    if (length_at == 0) {
        encoder->trimmed = true;
        return;
    }
    encode_list(walk, field->fields, depth + 1);
    ut_put_padded_varint(encoder->bytes + length_at, encoder->size - length_at - UT_PADDED_VARINT_SIZE);
}

static void encode_field(struct walk *walk, const struct PerfettoTeHlProtoField *field, uint32_t depth)
{
    struct encoder *encoder = walk->encoder;
    const void *value = field + 1;
    switch (field->type) {
    case PERFETTO_TE_HL_PROTO_TYPE_CSTR:
        encode_string_field(encoder, field->id, ((const struct PerfettoTeHlProtoFieldCstr *)field)->str,
                            walk->string_limit);
        break;
    case PERFETTO_TE_HL_PROTO_TYPE_BYTES: {
        const struct PerfettoTeHlProtoFieldBytes *bytes = (const void *)field;
        encode_raw_field(encoder, field->id, UT_WIRE_LEN, bytes->buf, bytes->len);
        break;
    }
    case PERFETTO_TE_HL_PROTO_TYPE_NESTED:
        encode_nested_field(walk, (const void *)field, depth);
        break;
    case PERFETTO_TE_HL_PROTO_TYPE_VARINT:
        encode_varint_field(encoder, field->id, ((const struct PerfettoTeHlProtoFieldVarInt *)field)->value);
        break;
    case PERFETTO_TE_HL_PROTO_TYPE_FIXED64:
    case PERFETTO_TE_HL_PROTO_TYPE_DOUBLE:
        encode_raw_field(encoder, field->id, UT_WIRE_I64, value, sizeof(uint64_t));
        break;
    case PERFETTO_TE_HL_PROTO_TYPE_FIXED32:
    case PERFETTO_TE_HL_PROTO_TYPE_FLOAT:
        encode_raw_field(encoder, field->id, UT_WIRE_I32, value, sizeof(uint32_t));
        break;
    case PERFETTO_TE_HL_PROTO_TYPE_CSTR_INTERNED:
        encode_interned_field(walk, (const void *)field);
        break;
    default:
        encoder->trimmed = true;
    }
}

static void encode_list(struct walk *walk, struct PerfettoTeHlProtoField *const *fields, uint32_t depth)
{
    for (; fields && *fields && walk->visited < FIELDS_MAX; fields++) {
        walk->visited++;
        if ((*fields)->id != 0 && (*fields)->id <= UT_WIRE_FIELD_MAX)
            encode_field(walk, *fields, depth);
        else
            walk->encoder->trimmed = true;
    }
    walk->encoder->trimmed |= fields && *fields;
}

void encode_track_fields(struct encoder *encoder, struct PerfettoTeHlProtoField *const *fields)
{
    encode_list(&(struct walk){.encoder = encoder, .string_limit = NAME_SIZE_MAX}, fields, 0);
}

void encode_event_fields(struct encoder *encoder, struct PerfettoTeHlExtra *const *extras)
{
    const uint32_t head_at = encoder->size;
    if (!encode_item(encoder, UT_ITEM_FIELDS, 0, 0))
        return;
    const uint32_t start = encoder->size;
    struct pending_string pending[INTERNED_MAX];
    struct walk walk = {.encoder = encoder, .string_limit = VALUE_SIZE_MAX, .pending = pending};
    for (; *extras; extras++)
        if ((*extras)->type == PERFETTO_TE_HL_EXTRA_TYPE_PROTO_FIELDS)
            encode_list(&walk, ((const struct PerfettoTeHlExtraProtoFields *)*extras)->fields, 0);
    put_head(encoder->bytes + head_at, UT_ITEM_FIELDS | UT_ITEM_INLINE, encoder->size - start);
    for (uint32_t index = 0; index < walk.pending_count; index++)
        encode_named(encoder, UT_ITEM_INTERNED | UT_ITEM_HAS_NUMBER, pending[index].string,
                     (uint64_t)pending[index].table << 32 | (pending[index].offset - start));
}
