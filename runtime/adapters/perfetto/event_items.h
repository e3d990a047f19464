/* Encodes and submits any event: with extras of every kind, new names, and whatever is wrong with them. */
#ifndef UTRACE_RUNTIME_ADAPTERS_PERFETTO_EVENT_ITEMS_H
#define UTRACE_RUNTIME_ADAPTERS_PERFETTO_EVENT_ITEMS_H

#include "utrace_perfetto.h"

void emit_any_event(const struct PerfettoTeCategoryImpl *category, int32_t type, const char *name,
                    struct PerfettoTeHlExtra *const *extras, const void *call_site);

#endif
