/* Encodes the four kinds of extra that name an event's track. */
#ifndef UTRACE_RUNTIME_ADAPTERS_PERFETTO_TRACK_ITEMS_H
#define UTRACE_RUNTIME_ADAPTERS_PERFETTO_TRACK_ITEMS_H

#include "runtime/adapters/perfetto/encoder.h"
#include "utrace_perfetto.h"

void encode_track(struct encoder *encoder, const struct PerfettoTeHlExtra *extra);

#endif
