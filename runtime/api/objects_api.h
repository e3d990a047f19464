#ifndef UTRACE_RUNTIME_OBJECTS_API_H
#define UTRACE_RUNTIME_OBJECTS_API_H

#include "schema/catalog_format.h"
#include "utrace.h"

/* UtraceCreateWithAttr, for any encoding. The name rules apply to struct objects only. */
TraHandle ut_create(TracerType type, const char *name, const TraceAttr *attr, enum ut_encoding encoding);

#endif
