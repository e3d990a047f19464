/*
 * The files that a trace's blocks lie in, by number. Few are open at a time. Input that cannot be read twice
 * (pipes, and snapshots of rings) is first copied to one unnamed temporary file.
 */
#ifndef UTRACE_READER_INPUT_STORES_H
#define UTRACE_READER_INPUT_STORES_H

#include <sys/types.h>

#include "decoder/support/diag.h"

#define STORE_NONE UINT32_MAX

struct stores;

struct stores *stores_create(struct diag *diag);
void stores_free(struct stores *stores);

/* Both give STORE_NONE after an error. A spooled store is filled by stores_append before the next is added.
 */
uint32_t stores_add_file(struct stores *stores, const char *path, uint64_t size);
uint32_t stores_add_spooled(struct stores *stores, const char *name);
bool stores_append(struct stores *stores, const void *bytes, size_t size);

/* The free bytes in the temporary folder. */
uint64_t stores_spool_room(void);

/* A path that opens the temporary file. */
const char *stores_spool_path(const struct stores *stores);

const char *stores_name(const struct stores *stores, uint32_t store);
uint64_t stores_size(const struct stores *stores, uint32_t store);

/* The number of bytes read, which is less than `size` only at the end, or -1 with errno set. Any thread may
 * read. */
ssize_t stores_read(struct stores *stores, uint32_t store, uint64_t offset, void *bytes, size_t size);

#endif
