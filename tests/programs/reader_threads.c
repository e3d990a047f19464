/* usage: reader_threads PATH. Streams every table of one reader on several threads at once, and compares. */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include <utrace_reader.h>

enum {
    THREADS = 4,
    TABLES_MAX = 64,
};

struct job {
    UtraceReader *reader;
    struct ArrowArrayStream json;
    int64_t rows[TABLES_MAX + 1];
};

static void require(int condition)
{
    if (!condition)
        abort();
}

static int print_message(void *context, UtraceMessageKind kind, const char *message)
{
    (void)context;
    fprintf(stderr, "%d %s\n", (int)kind, message);
    return 0;
}

static int64_t count_rows(struct ArrowArrayStream *stream)
{
    struct ArrowSchema schema;
    require(stream->get_schema(stream, &schema) == 0);
    int64_t rows = 0;
    for (struct ArrowArray batch;; batch.release(&batch)) {
        require(stream->get_next(stream, &batch) == 0);
        if (!batch.release)
            break;
        require(batch.n_children == schema.n_children);
        rows += batch.length;
    }
    stream->release(stream);
    schema.release(&schema);
    return rows;
}

static void *read_tables(void *argument)
{
    struct job *job = argument;
    for (size_t i = 0; i < UtraceReaderTableCount(job->reader); i++) {
        const char *where = UtraceReaderTableKind(job->reader, i) <= UTRACE_TABLE_SPANS ? "pid > 0" : NULL;
        struct ArrowArrayStream stream;
        require(UtraceReaderStream(job->reader, UtraceReaderTableName(job->reader, i), where, &stream) ==
                UTRACE_READ_WHOLE);
        job->rows[i] = count_rows(&stream);
    }
    return NULL;
}

static void *read_json(void *argument)
{
    struct job *job = argument;
    job->rows[TABLES_MAX] = count_rows(&job->json);
    return NULL;
}

static void run(struct job *jobs, void *(*work)(void *))
{
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        require(pthread_create(&threads[i], NULL, work, &jobs[i]) == 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < (size_t)THREADS * (TABLES_MAX + 1); i++)
        require(jobs[i % THREADS].rows[i / THREADS] == jobs[0].rows[i / THREADS]);
}

int main(int argc, const char **argv)
{
    static struct job jobs[THREADS];
    UtraceReader *reader;
    UtraceReaderOpen(argv + 1, (size_t)argc - 1, &(UtraceReadOption){"--call-site", NULL}, 1, print_message,
                     NULL, &reader);
    require(reader && UtraceReaderTableCount(reader) <= TABLES_MAX);
    require(UtraceReaderStream(reader, "no such table", NULL, &jobs[0].json) == UTRACE_READ_MISUSED &&
            !jobs[0].json.release);
    for (size_t i = 0; i < THREADS; i++) {
        jobs[i].reader = reader;
        require(UtraceReaderStreamJson(reader, NULL, &jobs[i].json) == UTRACE_READ_WHOLE);
    }
    run(jobs, read_tables);
    for (size_t i = 0; i < UtraceReaderTableCount(reader); i++)
        printf("%s %" PRId64 "\n", UtraceReaderTableName(reader, i), jobs[0].rows[i]);
    const UtraceReadStatus status = UtraceReaderStatus(reader);
    /* Streams outlive their reader. */
    UtraceReaderClose(reader);
    run(jobs, read_json);
    printf("json %" PRId64 "\n", jobs[0].rows[TABLES_MAX]);
    return (int)status;
}
