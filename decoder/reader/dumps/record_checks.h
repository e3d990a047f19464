/* What a cursor says, once, of records that their descriptions do not account for. */
#ifndef UTRACE_READER_DUMPS_RECORD_CHECKS_H
#define UTRACE_READER_DUMPS_RECORD_CHECKS_H

#include "decoder/reader/dumps/record.h"

void record_report_unknown_kind(const struct trace *trace, const struct record *record);

/* Warns unless its length fits its layout. */
void record_check_length(const struct trace *trace, const struct record *record);

#endif
