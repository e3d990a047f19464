/* Layouts as bytes: the body of a catalog entry, and the argument of UtraceStructEntryLoad. */
#ifndef UTRACE_SCHEMA_LAYOUT_CODEC_H
#define UTRACE_SCHEMA_LAYOUT_CODEC_H

#include "schema/layout.h"

/* Returns the encoded size, and writes the bytes if `capacity` holds them. A catalog takes up to
 * UT_ENTRY_MAX. */
size_t ut_layout_encode(const struct ut_layout *layout, void *bytes, size_t capacity);

/* The bytes are untrusted. Null, with the cause in `*refusal`, if they are no valid layout. */
struct ut_layout *ut_layout_decode(const void *bytes, size_t size, const char **refusal);

#endif
