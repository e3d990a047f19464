/* Kinds of record that are described at run time, for other languages. C and C++ have utrace_record.h. */
#ifndef UTRACE_KINDS_H
#define UTRACE_KINDS_H

#include "utrace_pub.h"

#define TRACE_STRUCT_FIELD_TYPE_FLOAT32 32
#define TRACE_STRUCT_FIELD_TYPE_FLOAT64 33

/* For UtraceField alone. */
#define UTRACE_FIELD_TYPE_STRING 48
#define UTRACE_SHOW_MODE_SYMBOL 4
#define UTRACE_SHOW_MODE_BOOL 5

#define UTRACE_ROLE_NONE 0
#define UTRACE_ROLE_GROUP 1
#define UTRACE_ROLE_SEQUENCE 2
#define UTRACE_ROLE_PHASE 3
#define UTRACE_ROLE_MATCH 4
#define UTRACE_ROLE_PEER 5
#define UTRACE_ROLE_DIRECTION 6
#define UTRACE_ROLE_TAG 7
#define UTRACE_ROLE_RANK 8
#define UTRACE_ROLE_SITE 9
#define UTRACE_ROLE_SENT 10
#define UTRACE_ROLE_RECEIVED 11
#define UTRACE_ROLE_FAULT_ADDRESS 12

#ifdef __cplusplus
extern "C" {
#endif

typedef struct UtraceField {
    const char *name;
    const char *const *valueNames; /* Of the values 0, 1, 2 and so on, ended by null; or null. */
    uint8_t type;                  /* TRACE_STRUCT_FIELD_TYPE_*, or UTRACE_FIELD_TYPE_STRING */
    uint8_t mode;                  /* TRACE_STRUCT_SHOW_MODE_*, or UTRACE_SHOW_MODE_* */
    uint8_t role;                  /* UTRACE_ROLE_* */
} UtraceField;

typedef struct UtraceKind UtraceKind;

/*
 * A kind of up to 255 fields, or null. It serves every object for the life of the process, and of its forks.
 * The arguments are copied, and equal ones give the same kind. `file` and `function` may be null.
 */
UTRACE_API const UtraceKind *UtraceDescribe(const char *name, const UtraceField *fields, uint32_t count,
                                            const char *file, uint32_t line, const char *function);

/*
 * `bytes` holds the fields in order with no padding, each string as its uint16_t length (0xffff for null),
 * and then the strings' bytes. Strings are cut to the room that the numbers leave. Otherwise as UtraceSubmit.
 */
UTRACE_API TraStatus UtraceSubmitKind(TraHandle handle, const UtraceKind *kind, const void *bytes,
                                      uint32_t size);

/* Whether the object is live and switched on. */
UTRACE_API bool UtraceIsEnabled(TraHandle handle);

#ifdef __cplusplus
}
#endif

#endif
