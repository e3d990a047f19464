/* GNU build ids: the one reader of their ELF note, and their form as text. All of it is async-signal-safe. */
#ifndef UTRACE_SCHEMA_BUILD_ID_H
#define UTRACE_SCHEMA_BUILD_ID_H

#include <stddef.h>
#include <stdint.h>

enum {
    BUILD_ID_MAX = 64,
    BUILD_ID_TEXT_SIZE = 2 * BUILD_ID_MAX + 1,
};

struct ut_build_id {
    const uint8_t *bytes;
    size_t size; /* 0 if there is none. */
};

/*
 * `notes` is a PT_NOTE segment or an SHT_NOTE section, untrusted, with its headers in this machine's byte
 * order. `alignment` is what its ELF header says. The result points into it.
 */
struct ut_build_id ut_build_id_in_notes(const void *notes, size_t size, uint64_t alignment);

/* Lower-case hex. Ids longer than BUILD_ID_MAX are cut. */
void ut_build_id_format(char text[BUILD_ID_TEXT_SIZE], const void *id, size_t size);

#endif
