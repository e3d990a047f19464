#include "runtime/adapters/nvtx/payload_types.h"

#include <stdalign.h>

#include "runtime/adapters/nvtx/registry.h"

enum {
    MEMBERS_MAX = 65536
};

#define PREDEFINED(id, kind, type)                                                                           \
    [NVTX_PAYLOAD_ENTRY_TYPE_##id] = {PAYLOAD_##kind, .size = sizeof(type), .alignment = alignof(type)}

/* clang-format off */
static const struct payload_type predefined[] = {
    PREDEFINED(CHAR, SIGNED, char),            PREDEFINED(UCHAR, UNSIGNED, char),
    PREDEFINED(SHORT, SIGNED, short),          PREDEFINED(USHORT, UNSIGNED, short),
    PREDEFINED(INT, SIGNED, int),              PREDEFINED(UINT, UNSIGNED, int),
    PREDEFINED(LONG, SIGNED, long),            PREDEFINED(ULONG, UNSIGNED, long),
    PREDEFINED(LONGLONG, SIGNED, long long),   PREDEFINED(ULONGLONG, UNSIGNED, long long),
    PREDEFINED(INT8, SIGNED, int8_t),          PREDEFINED(UINT8, UNSIGNED, uint8_t),
    PREDEFINED(INT16, SIGNED, int16_t),        PREDEFINED(UINT16, UNSIGNED, uint16_t),
    PREDEFINED(INT32, SIGNED, int32_t),        PREDEFINED(UINT32, UNSIGNED, uint32_t),
    PREDEFINED(INT64, SIGNED, int64_t),        PREDEFINED(UINT64, UNSIGNED, uint64_t),
    PREDEFINED(INT128, WIDE_NUMBER, __int128), PREDEFINED(UINT128, WIDE_NUMBER, __int128),
    PREDEFINED(FLOAT, REAL, float),            PREDEFINED(DOUBLE, REAL, double),
    PREDEFINED(FLOAT32, REAL, float),          PREDEFINED(FLOAT64, REAL, double),
    PREDEFINED(TF32, REAL, float),             PREDEFINED(LONGDOUBLE, REAL, long double),
    PREDEFINED(FLOAT16, HALF, uint16_t),       PREDEFINED(BF16, BFLOAT16, uint16_t),
    PREDEFINED(FLOAT128, WIDE_NUMBER, __int128),
    PREDEFINED(SIZE, UNSIGNED, size_t),        PREDEFINED(ADDRESS, ADDRESS, void *),
    PREDEFINED(BYTE, UNSIGNED, uint8_t),       PREDEFINED(WCHAR, UNSIGNED, wchar_t),
    PREDEFINED(CHAR8, UNSIGNED, uint8_t),      PREDEFINED(CHAR16, UNSIGNED, uint16_t),
    PREDEFINED(CHAR32, UNSIGNED, uint32_t),    PREDEFINED(CATEGORY, UNSIGNED, uint32_t),
    PREDEFINED(COLOR_ARGB, ADDRESS, uint32_t), PREDEFINED(SCOPE_ID, UNSIGNED, uint64_t),
    PREDEFINED(PID_UINT32, UNSIGNED, uint32_t), PREDEFINED(PID_UINT64, UNSIGNED, uint64_t),
    PREDEFINED(TID_UINT32, UNSIGNED, uint32_t), PREDEFINED(TID_UINT64, UNSIGNED, uint64_t),
    PREDEFINED(CSTRING, STRING, char),         PREDEFINED(CSTRING_UTF8, STRING, char),
    PREDEFINED(CSTRING_UTF16, STRING, uint16_t), PREDEFINED(CSTRING_UTF32, STRING, uint32_t),
    PREDEFINED(NVTX_REGISTERED_STRING_HANDLE, REGISTERED_STRING, void *),
};
/* clang-format on */

/* A program's own ids count within a domain. Ours are unique, and libraries do use them across domains. */
static struct registry_key key_of(const void *domain, uint64_t id)
{
    return (struct registry_key){REGISTRY_TYPE, id < NVTX_PAYLOAD_SCHEMA_ID_DYNAMIC_START ? domain : NULL,
                                 id};
}

const struct payload_type *payload_type_find(const void *domain, uint64_t id)
{
    if (id < sizeof predefined / sizeof *predefined)
        return predefined[id].kind != PAYLOAD_UNKNOWN ? &predefined[id] : NULL;
    return registry_find(key_of(domain, id));
}

bool payload_member_is_reference(const nvtxPayloadSchemaEntry_t *member, const struct payload_type *type)
{
    if (member->flags & (NVTX_PAYLOAD_ENTRY_FLAG_POINTER | NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_BASE |
                         NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_HERE))
        return true;
    /* A string with no length of any kind is a `char *`. */
    return type->kind == PAYLOAD_STRING && !(member->flags & NVTX_PAYLOAD_ENTRY_FLAG_IS_ARRAY) &&
           member->arrayOrUnionDetail == 0;
}

static uint64_t publish(const void *domain, uint64_t wanted_id, const struct payload_type *type)
{
    static uint64_t next_id = NVTX_PAYLOAD_SCHEMA_ID_DYNAMIC_START;
    const uint64_t id =
        wanted_id >= NVTX_PAYLOAD_SCHEMA_ID_STATIC_START && wanted_id < NVTX_PAYLOAD_SCHEMA_ID_DYNAMIC_START
            ? wanted_id
            : __atomic_fetch_add(&next_id, 1, __ATOMIC_RELAXED);
    registry_put(key_of(domain, id), type);
    return id;
}

/* A type, followed by room for its members or values. */
static struct payload_type *new_type(const void *items, size_t count, size_t item_size)
{
    struct payload_type *type =
        items && count <= MEMBERS_MAX ? registry_allocate(sizeof *type + count * item_size) : NULL;
    if (type)
        *type = (struct payload_type){.alignment = 1, .count = count};
    return type;
}

uint64_t payload_schema_register(const void *domain, const nvtxPayloadSchemaAttr_t *schema)
{
    struct payload_type *type =
        schema ? new_type(schema->entries, schema->numEntries, sizeof *schema->entries) : NULL;
    if (!type)
        return 0;
    type->kind = schema->type >= NVTX_PAYLOAD_SCHEMA_TYPE_UNION ? PAYLOAD_UNION : PAYLOAD_STRUCT;
    if (schema->fieldMask & NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_STATIC_SIZE &&
        schema->type != NVTX_PAYLOAD_SCHEMA_TYPE_DYNAMIC)
        type->size = schema->payloadStaticSize;
    if (schema->fieldMask & NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ALIGNMENT)
        type->packing = schema->packAlign;

    nvtxPayloadSchemaEntry_t *members = (nvtxPayloadSchemaEntry_t *)(type + 1);
    for (size_t index = 0; index < type->count; index++) {
        members[index] = schema->entries[index];
        members[index].name = registry_string(members[index].name);
        const struct payload_type *member = payload_type_find(domain, members[index].type);
        const size_t alignment = !member                                                ? 1
                                 : payload_member_is_reference(&members[index], member) ? alignof(void *)
                                                                                        : member->alignment;
        if (alignment > type->alignment)
            type->alignment = type->packing != 0 && type->packing < alignment ? type->packing : alignment;
    }
    type->members = members;
    return publish(domain,
                   schema->fieldMask & NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID ? schema->schemaId : 0, type);
}

uint64_t payload_enum_register(const void *domain, const nvtxPayloadEnumAttr_t *enumeration)
{
    struct payload_type *type =
        enumeration ? new_type(enumeration->entries, enumeration->numEntries, sizeof *enumeration->entries)
                    : NULL;
    if (!type)
        return 0;
    const size_t size =
        enumeration->fieldMask & NVTX_PAYLOAD_ENUM_ATTR_FIELD_SIZE ? enumeration->sizeOfEnum : 0;
    type->kind = PAYLOAD_ENUM;
    type->size = type->alignment = size >= 1 && size <= sizeof(uint64_t) ? size : sizeof(int);

    nvtxPayloadEnum_t *values = (nvtxPayloadEnum_t *)(type + 1);
    for (size_t index = 0; index < type->count; index++) {
        values[index] = enumeration->entries[index];
        values[index].name = registry_string(values[index].name);
    }
    type->values = values;
    return publish(
        domain, enumeration->fieldMask & NVTX_PAYLOAD_ENUM_ATTR_FIELD_SCHEMA_ID ? enumeration->schemaId : 0,
        type);
}
