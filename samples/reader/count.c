/* usage: count PATH [CONDITION]. Lists the tables of a dump, and counts their rows and columns. */
#include <inttypes.h>
#include <stdio.h>

#include <utrace_reader.h>

static int print_message(void *context, UtraceMessageKind kind, const char *message)
{
    (void)context;
    fprintf(stderr, "%s: %s\n", kind == UTRACE_MESSAGE_ERROR ? "error" : "warning", message);
    return 0;
}

static int print_table(UtraceReader *reader, const char *name)
{
    struct ArrowArrayStream stream;
    if (UtraceReaderStream(reader, name, NULL, &stream) != UTRACE_READ_WHOLE)
        return 1;
    int64_t rows = 0;
    int error;
    for (struct ArrowArray batch; (error = stream.get_next(&stream, &batch)) == 0 && batch.release;
         batch.release(&batch))
        rows += batch.length;
    struct ArrowSchema schema;
    if (error == 0 && (error = stream.get_schema(&stream, &schema)) == 0) {
        printf("%s: %" PRId64 " rows, %" PRId64 " columns\n", name, rows, schema.n_children);
        schema.release(&schema);
    }
    stream.release(&stream);
    return error;
}

int main(int argc, const char **argv)
{
    const UtraceReadOption where = {"--where", argc > 2 ? argv[2] : NULL};
    UtraceReader *reader;
    UtraceReadStatus status =
        UtraceReaderOpen(argv + 1, argc > 1, &where, argc > 2, print_message, NULL, &reader);
    for (size_t i = 0; reader && status != UTRACE_READ_FAILED && i < UtraceReaderTableCount(reader); i++)
        status = print_table(reader, UtraceReaderTableName(reader, i)) == 0 ? UtraceReaderStatus(reader)
                                                                            : UTRACE_READ_FAILED;
    UtraceReaderClose(reader);
    return (int)status;
}
