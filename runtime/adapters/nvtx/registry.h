/*
 * What NVTX programs register and refer to later: strings, category names, schemas and enums. It takes no
 * lock, and nothing is ever removed, since another thread may be reading it.
 */
#ifndef UTRACE_RUNTIME_ADAPTERS_NVTX_REGISTRY_H
#define UTRACE_RUNTIME_ADAPTERS_NVTX_REGISTRY_H

#include <stddef.h>
#include <stdint.h>

enum registry_kind {
    REGISTRY_STRING,
    REGISTRY_CATEGORY,
    REGISTRY_TYPE,
};

struct registry_key {
    enum registry_kind kind;
    const void *domain;
    uint64_t id;
};

/* Zeroed memory that lasts as long as the process. Null once the registry has reached its limit. */
void *registry_allocate(size_t size);

/* The value that was put last, or null. */
const void *registry_find(struct registry_key key);
void registry_put(struct registry_key key, const void *value);

/* A lasting copy, which equal strings share. Null for null. */
const char *registry_string(const char *string);

#endif
