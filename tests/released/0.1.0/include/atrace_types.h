/* Types and constants of the utrace API. Names, values and layouts never change. */
#ifndef ATRACE_TYPES_H
#define ATRACE_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TRACE_EXPORT __attribute__((visibility("default")))

typedef int32_t TraStatus;
typedef intptr_t TraHandle;
typedef intptr_t TraEventHandle;

#define TRACE_SUCCESS 0
#define TRACE_FAILURE (-1)
#define TRACE_INVALID_PARAM (-2)
#define TRACE_INVALID_PTR (-3)
#define TRACE_INVALID_DATA (-4)
#define TRACE_UNSUPPORTED (-5)

#define TRACE_INVALID_HANDLE (-1)
#define TRACE_UNSUPPORTED_HANDLE (-2)

typedef enum TracerType {
    TRACER_TYPE_SCHEDULE = 0,
    TRACER_TYPE_PROGRESS = 1,
    TRACER_TYPE_STATISTICS = 2,
    TRACER_TYPE_MAX = 3
} TracerType;

#define DEFAULT_ATRACE_MSG_NUM 1024U
#define DEFAULT_ATRACE_MSG_SIZE 112U
#define TRACE_NAME_LENGTH 32U
#define TRACE_STRUCT_ENTRY_MAX_NUM 10U

#define TRACE_LOCK_BASED 0U
#define TRACE_LOCK_FREE 1U

#define TRACE_STRUCT_SHOW_MODE_DEC 0
#define TRACE_STRUCT_SHOW_MODE_BIN 1
#define TRACE_STRUCT_SHOW_MODE_HEX 2
#define TRACE_STRUCT_SHOW_MODE_CHAR 3

#define TRACE_STRUCT_FIELD_TYPE_CHAR 0
#define TRACE_STRUCT_FIELD_TYPE_INT8 1
#define TRACE_STRUCT_FIELD_TYPE_UINT8 2
#define TRACE_STRUCT_FIELD_TYPE_INT16 3
#define TRACE_STRUCT_FIELD_TYPE_UINT16 4
#define TRACE_STRUCT_FIELD_TYPE_INT32 5
#define TRACE_STRUCT_FIELD_TYPE_UINT32 6
#define TRACE_STRUCT_FIELD_TYPE_INT64 7
#define TRACE_STRUCT_FIELD_TYPE_UINT64 8

#define TRACE_STRUCT_ARRAY_TYPE_CHAR 100
#define TRACE_STRUCT_ARRAY_TYPE_INT8 101
#define TRACE_STRUCT_ARRAY_TYPE_UINT8 102
#define TRACE_STRUCT_ARRAY_TYPE_INT16 103
#define TRACE_STRUCT_ARRAY_TYPE_UINT16 104
#define TRACE_STRUCT_ARRAY_TYPE_INT32 105
#define TRACE_STRUCT_ARRAY_TYPE_UINT32 106
#define TRACE_STRUCT_ARRAY_TYPE_INT64 107
#define TRACE_STRUCT_ARRAY_TYPE_UINT64 108

/* The layout of one kind of record. */
typedef struct TraceStructEntry {
    char name[TRACE_NAME_LENGTH];
    void *list; /* The fields; owned by the library. */
} TraceStructEntry;

typedef struct TraceAttr {
    bool exitSave;    /* Dump the object when it is destroyed, or at a normal exit. */
    uint16_t msgNum;  /* Least number of newest records kept for each thread; 0 for the default. */
    uint16_t msgSize; /* Most bytes of a record, up to 4,096; 0 for the default or the largest layout. */
    TraceStructEntry *handle[TRACE_STRUCT_ENTRY_MAX_NUM]; /* The layout of each buffer type, or null. */
    uint8_t noLock;                                       /* Ignored: every write is safe. */
    uint8_t reserve[31];
} TraceAttr;

typedef struct TraceEventAttr {
    uint16_t limitedNum; /* Most dumps that the event writes; 0 for no limit. */
    uint8_t reserve[30];
} TraceEventAttr;

typedef struct TraceGlobalAttr {
    uint8_t saveMode; /* Must be 0: dumps are local. */
    uint8_t deviceId; /* Joins the identity as `device`. */
    uint32_t pid;     /* A host process; joins the identity as `host_pid`. */
    uint8_t reserve[32];
} TraceGlobalAttr;

#endif
