#ifndef UTRACE_SCHEMA_CHECKSUM_H
#define UTRACE_SCHEMA_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* The checksum of both formats: XXH32 with seed 0. Async-signal-safe. */
uint32_t ut_checksum(const void *bytes, size_t size) __attribute__((nonnull));

/* For hash tables and the keys of kinds. No format depends on its values. Async-signal-safe. */
uint64_t ut_hash(const void *bytes, size_t size);

#endif
