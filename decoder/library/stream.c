/* A stream reads nothing until it is asked for a batch, since consumers open some only for their schema. */
#include <errno.h>
#include <stdlib.h>

#include "decoder/export/arrow.h"
#include "decoder/export/common/memory_output.h"
#include "decoder/export/records/record_printer.h"
#include "decoder/library/reader.h"

struct table_stream {
    struct messenger messenger;
    struct trace trace;   /* The reader's, but for its diag. */
    struct filter filter; /* The reader's, but for its conditions. */
    char *where;
    const struct data_table *table;
    struct arrow_writer *writer;
    bool has_started;
    bool has_ended;
    ARRAY_OF(struct ArrowArray) batches; /* The spans of one process come all at once. */
    size_t batches_taken;
    struct table_cursor *cursor;
    struct json_source *json;
};

struct json_source {
    struct selection *selection;
    struct call_sites *sites;
    struct record_printer *printer;
    struct memory_output line;
};

static const struct data_table json_table = {
    .columns = {&(struct table_column){"json", .kind = CELL_TEXT}, 1, 1}};

static bool end_batch(struct table_stream *stream)
{
    if (!ARRAY_RESERVE(&stream->batches, stream->batches.count + 1) ||
        !arrow_writer_take(stream->writer, &stream->batches.items[stream->batches.count]))
        return diag_no_memory(stream->trace.diag);
    stream->batches.count++;
    return true;
}

static bool add_row(void *context, const struct data_table *table, const struct value *row)
{
    (void)table;
    struct table_stream *stream = context;
    return (arrow_writer_add(stream->writer, row) || diag_no_memory(stream->trace.diag)) &&
           (!arrow_writer_is_full(stream->writer) || end_batch(stream));
}

static bool start_json(struct table_stream *stream)
{
    const UtraceReader *reader = stream->messenger.reader;
    const word_list *dirs = &reader->options.symbol_dirs;
    struct diag *diag = stream->trace.diag;
    struct json_source *json = stream->json = calloc(1, sizeof *json);
    if (!json)
        return diag_no_memory(diag);
    memory_output_open(&json->line);
    if ((reader->shows_sites || dirs->count > 0) &&
        !(json->sites = call_sites_create(dirs->items, dirs->count, diag)))
        return false;
    if (!(json->selection = selection_open(&stream->trace, &stream->filter)))
        return false;
    const struct print_options options = {RECORD_FORMAT_JSON, .call_sites = json->sites,
                                          .events = selection_parser(json->selection)};
    json->printer = record_printer_create(&stream->trace, &options, &json->line.output);
    return json->printer && selection_start(json->selection, false);
}

static bool step_json(struct table_stream *stream)
{
    const struct record *record = selection_next(stream->json->selection);
    if (!record || !record_printer_print(stream->json->printer, record))
        return false;
    struct text line = memory_output_take(&stream->json->line);
    if (!line.bytes)
        return diag_no_memory(stream->trace.diag);
    line.size--;
    return add_row(stream, &json_table, &(struct value){VALUE_STRING, .as_string = line, .column = NULL});
}

static bool start(struct table_stream *stream)
{
    if (stream->table == &json_table)
        return start_json(stream);
    const UtraceReader *reader = stream->messenger.reader;
    stream->cursor =
        table_cursor_open(reader->tables, stream->table, &stream->trace, &stream->filter, add_row, stream);
    /* Damage is told once, so spans would not learn of what another stream has met. */
    stream->trace.diag->damages += reader->is_damaged;
    return stream->cursor != NULL;
}

static void stop(struct table_stream *stream)
{
    table_cursor_close(stream->cursor);
    if (stream->json) {
        record_printer_free(stream->json->printer);
        selection_free(stream->json->selection);
        call_sites_free(stream->json->sites);
        free(stream->json->line.text.items);
    }
    free(stream->json);
    stream->cursor = NULL;
    stream->json = NULL;
    stream->has_ended = true;
}

static int get_next(struct ArrowArrayStream *handle, struct ArrowArray *batch)
{
    struct table_stream *stream = handle->private_data;
    const struct diag *diag = stream->trace.diag;
    if (stream->batches_taken == stream->batches.count)
        stream->batches_taken = stream->batches.count = 0;
    if (!stream->has_started && !start(stream))
        stop(stream);
    stream->has_started = true;
    while (!stream->has_ended && stream->batches.count == 0) {
        if (diag->errors > 0 || !(stream->json ? step_json(stream) : table_cursor_step(stream->cursor)))
            stop(stream);
    }
    if (stream->has_ended && diag->errors == 0 && arrow_writer_rows(stream->writer) > 0)
        end_batch(stream);
    *batch = stream->batches.count > 0 && diag->errors == 0 ? stream->batches.items[stream->batches_taken++]
                                                            : (struct ArrowArray){0};
    return diag->errors > 0 ? EIO : 0;
}

static int get_schema(struct ArrowArrayStream *handle, struct ArrowSchema *schema)
{
    const struct table_stream *stream = handle->private_data;
    return arrow_writer_schema(stream->writer, schema) ? 0 : ENOMEM;
}

static const char *get_last_error(struct ArrowArrayStream *handle)
{
    const struct table_stream *stream = handle->private_data;
    return stream->messenger.error ? stream->messenger.error : "out of memory";
}

static void release(struct ArrowArrayStream *handle)
{
    struct table_stream *stream = handle->private_data;
    stop(stream);
    for (size_t i = stream->batches_taken; i < stream->batches.count; i++)
        stream->batches.items[i].release(&stream->batches.items[i]);
    free(stream->batches.items);
    arrow_writer_free(stream->writer);
    free(stream->filter.conditions.items);
    free(stream->where);
    free(stream->messenger.error);
    UtraceReaderClose(stream->messenger.reader);
    free(stream);
    handle->release = NULL;
}

static bool set_conditions(struct table_stream *stream, const char *where)
{
    const word_list *own = &stream->messenger.reader->options.filter.conditions;
    word_list *all = &stream->filter.conditions;
    *all = (word_list){0};
    bool is_set = !where || ((stream->where = strdup(where)) && ARRAY_PUSH(all, stream->where));
    for (size_t i = 0; is_set && i < own->count; i++)
        is_set = ARRAY_PUSH(all, own->items[i]);
    if (!is_set || !where)
        return is_set || diag_no_memory(stream->trace.diag);
    struct selection *selection = selection_open(&stream->trace, &stream->filter);
    is_set = selection != NULL;
    selection_free(selection);
    return is_set;
}

static bool survey(struct table_stream *stream)
{
    UtraceReader *reader = stream->messenger.reader;
    pthread_mutex_lock(&reader->survey_lock);
    const bool is_surveyed =
        reader->is_surveyed || tables_survey(reader->tables, &stream->trace, &reader->options.filter);
    reader->is_surveyed = is_surveyed;
    pthread_mutex_unlock(&reader->survey_lock);
    return is_surveyed;
}

/* `name` is null for JSON. */
static bool set_table(struct table_stream *stream, const char *name)
{
    const struct tables *tables = stream->messenger.reader->tables;
    stream->table = name ? NULL : &json_table;
    for (size_t i = 0; name && i < tables->all.count; i++)
        stream->table = strcmp(tables->all.items[i]->name, name) == 0 ? tables->all.items[i] : stream->table;
    if (!stream->table)
        return diag_usage(stream->trace.diag, "there is no table '%s'", name);
    if (stream->where && stream->table->kind > TABLE_SPANS)
        return diag_usage(stream->trace.diag,
                          "a condition chooses among records, and the table '%s' holds none", name);
    return (stream->table != tables->track_events || survey(stream)) &&
           ((stream->writer = arrow_writer_create(stream->table)) || diag_no_memory(stream->trace.diag));
}

static UtraceReadStatus open_stream(UtraceReader *reader, const char *table, const char *where,
                                    struct ArrowArrayStream *handle)
{
    struct table_stream *stream = calloc(1, sizeof *stream);
    *handle =
        (struct ArrowArrayStream){get_schema, get_next, get_last_error, stream ? release : NULL, stream};
    if (!stream)
        return UTRACE_READ_FAILED;
    reader->users++;
    messenger_start(&stream->messenger, reader);
    stream->trace = *reader->input->trace;
    stream->trace.diag = &stream->messenger.diag;
    stream->filter = reader->options.filter;
    if (set_conditions(stream, where) && set_table(stream, table))
        return UTRACE_READ_WHOLE;
    const enum exit_status status = diag_status(stream->trace.diag);
    release(handle);
    return (UtraceReadStatus)status;
}

UtraceReadStatus UtraceReaderStream(UtraceReader *reader, const char *table, const char *where,
                                    struct ArrowArrayStream *stream)
{
    return open_stream(reader, table ? table : "", where, stream);
}

UtraceReadStatus UtraceReaderStreamJson(UtraceReader *reader, const char *where,
                                        struct ArrowArrayStream *stream)
{
    return open_stream(reader, NULL, where, stream);
}
