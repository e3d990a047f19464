/* The text of a record of UTRACE_PRINTF. */
#ifndef UTRACE_READER_QUERY_PRINTF_TEXT_H
#define UTRACE_READER_QUERY_PRINTF_TEXT_H

#include "decoder/reader/query/value.h"
#include "schema/layout.h"

/* Ends a string that lost its end, and a text that was too long. */
#define CUT_MARK "\u2026"

/*
 * Formats the arguments as printf does in the C locale, into `room` bytes. The format and the fields are
 * untrusted: %n does nothing, and a conversion that no field suits is left as it was written.
 */
struct text printf_text(const struct ut_layout *arguments, const uint8_t *payload, uint32_t size, char *text,
                        uint32_t room);

#endif
