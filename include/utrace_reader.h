/*
 * libutrace-reader: the records of dumps, ring files and core files, as typed tables in Arrow's C stream
 * interface. It prints nothing, starts no thread and leaves signal handlers alone.
 *
 * An open reader serves any number of threads at once. A stream serves one at a time.
 */
#ifndef UTRACE_READER_H
#define UTRACE_READER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Arrow's ABI, under the guards that it prescribes:
 * https://arrow.apache.org/docs/format/CStreamInterface.html */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif

typedef struct UtraceReader UtraceReader;

/* The exit statuses of the command. */
typedef enum UtraceReadStatus {
    UTRACE_READ_WHOLE = 0,
    UTRACE_READ_FAILED = 1,
    UTRACE_READ_MISUSED = 2,
    UTRACE_READ_SALVAGED = 3, /* Some input is damaged, and the rest is read. */
} UtraceReadStatus;

typedef enum UtraceMessageKind {
    UTRACE_MESSAGE_WARNING = 0, /* Nothing was lost. */
    UTRACE_MESSAGE_DAMAGE = 1,
    UTRACE_MESSAGE_ERROR = 2,
} UtraceMessageKind;

/*
 * Gets one line of UTF-8, on the thread that is reading, so on several at once if several read. A warning or
 * damage is told once for each reader. Return 0 to go on, or anything else to make that call or stream fail.
 */
typedef int UtraceListener(void *context, UtraceMessageKind kind, const char *message);

/* An input or filter option of `utrace decode`, such as {"--where", "id > 7"}. A switch has a null value. */
typedef struct UtraceReadOption {
    const char *name;
    const char *value;
} UtraceReadOption;

typedef enum UtraceTableKind {
    UTRACE_TABLE_STRUCT = 0,
    UTRACE_TABLE_TEXT = 1, /* Records without a layout. It is always listed, and often empty. */
    UTRACE_TABLE_TRACK_EVENTS = 2,
    UTRACE_TABLE_SPANS = 3,
    UTRACE_TABLE_PROCESSES = 4,
    UTRACE_TABLE_LANES = 5,
    UTRACE_TABLE_DUMPS = 6,
} UtraceTableKind;

#pragma GCC visibility push(default)

/*
 * Opens files and folders, and reads their descriptions. It copies its arguments. The listener may be null,
 * and must otherwise last as long as the reader and its streams. `*reader` is null if it failed or was
 * misused.
 */
UtraceReadStatus UtraceReaderOpen(const char *const *paths, size_t pathCount, const UtraceReadOption *options,
                                  size_t optionCount, UtraceListener *listener, void *context,
                                  UtraceReader **reader);

/* Takes null. Streams, schemas and batches stay valid until they are released. */
void UtraceReaderClose(UtraceReader *reader);

/* Whole, or salvaged once the reader or any of its streams has met damage. */
UtraceReadStatus UtraceReaderStatus(const UtraceReader *reader);

/* `index` is less than the count. Names last as long as the reader. */
size_t UtraceReaderTableCount(const UtraceReader *reader);
const char *UtraceReaderTableName(const UtraceReader *reader, size_t index);
UtraceTableKind UtraceReaderTableKind(const UtraceReader *reader, size_t index);

/* Where structs of one name clash, "launch" for both "launch" and "launch#2". Otherwise the table's name. */
const char *UtraceReaderTableFamily(const UtraceReader *reader, size_t index);

/*
 * Starts a stream of the table's rows that the reader's filters take, in batches of at most about 8 MiB.
 * `where` is a further condition, or null. Unless the result is UTRACE_READ_WHOLE, there is no stream to
 * release.
 */
UtraceReadStatus UtraceReaderStream(UtraceReader *reader, const char *table, const char *where,
                                    struct ArrowArrayStream *stream);

/* The same for all records, merged by time, in one column of text: the lines of `utrace decode --format
 * json`. */
UtraceReadStatus UtraceReaderStreamJson(UtraceReader *reader, const char *where,
                                        struct ArrowArrayStream *stream);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
