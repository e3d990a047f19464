/* The types that NVTX payloads are made of: the predefined ones, and registered schemas and enums. */
#ifndef UTRACE_RUNTIME_ADAPTERS_NVTX_PAYLOAD_TYPES_H
#define UTRACE_RUNTIME_ADAPTERS_NVTX_PAYLOAD_TYPES_H

#include <stdbool.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExtPayload.h>

enum payload_kind {
    PAYLOAD_UNKNOWN,
    PAYLOAD_SIGNED,
    PAYLOAD_UNSIGNED,
    PAYLOAD_ADDRESS,
    PAYLOAD_REAL,
    PAYLOAD_HALF,
    PAYLOAD_BFLOAT16,
    PAYLOAD_WIDE_NUMBER, /* Of more than 64 bits. */
    PAYLOAD_STRING,      /* Its size is that of a code unit. */
    PAYLOAD_REGISTERED_STRING,
    PAYLOAD_ENUM,
    PAYLOAD_STRUCT,
    PAYLOAD_UNION,
};

struct payload_type {
    enum payload_kind kind;
    size_t size; /* 0 for a schema that does not give it. */
    size_t alignment;
    size_t packing; /* The most that a member is aligned to, or 0. */
    size_t count;   /* Of members or values. */
    const nvtxPayloadSchemaEntry_t *members;
    const nvtxPayloadEnum_t *values;
};

/* Null if there is no such type. */
const struct payload_type *payload_type_find(const void *domain, uint64_t id);

/* Whether the member holds a pointer or an offset in place of its value. */
bool payload_member_is_reference(const nvtxPayloadSchemaEntry_t *member, const struct payload_type *type);

/* Each copies what it is given, and returns the type's id, or 0. */
uint64_t payload_schema_register(const void *domain, const nvtxPayloadSchemaAttr_t *schema);
uint64_t payload_enum_register(const void *domain, const nvtxPayloadEnumAttr_t *enumeration);

#endif
