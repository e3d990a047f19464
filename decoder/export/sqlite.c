/* SQLite writes only to a file that it opens by name, so it fills a temporary one, which is then copied. */
#include "decoder/export/sqlite.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decoder/export/common/memory_output.h"
#include "decoder/export/common/table_rows.h"
#include "decoder/export/common/value_print.h"

/* What a parameter is bound to. Binding costs as much as storing, and most cells repeat the one above. */
struct binding {
    enum value_type type;
    uint32_t size;
    char bytes[56];
};

struct insertion {
    sqlite3_stmt *statement; /* Null until the table is made. */
    struct binding *bindings;
};

struct database {
    sqlite3 *handle;
    int fd;
    const char *path;
    struct diag *diag;
    struct insertion *inserts; /* By table number. */
    struct memory_output json;
    char room[CELL_TEXT_MAX];
};

static bool check(const struct database *database, int result)
{
    return result == SQLITE_OK || result == SQLITE_DONE ||
           diag_error(database->diag, "%s: cannot write: %s", database->path,
                      result == SQLITE_NOMEM ? "out of memory" : sqlite3_errmsg(database->handle));
}

static bool run(const struct database *database, const char *statements)
{
    return check(database,
                 statements ? sqlite3_exec(database->handle, statements, NULL, NULL, NULL) : SQLITE_NOMEM);
}

static const char *type_of(const struct table_column *column)
{
    if (column->is_list || column->kind >= CELL_TEXT)
        return "TEXT";
    return column->kind == CELL_FLOAT ? "REAL" : "INTEGER";
}

static bool make_table(struct database *database, const struct data_table *table)
{
    const int columns_max = sqlite3_limit(database->handle, SQLITE_LIMIT_COLUMN, -1);
    if (table->columns.count > (size_t)columns_max)
        return diag_error(
            database->diag,
            "the table '%s' needs %zu columns, and SQLite takes %d; choose others with --struct", table->name,
            table->columns.count, columns_max);
    sqlite3_str *create = sqlite3_str_new(database->handle), *insert = sqlite3_str_new(database->handle);
    sqlite3_str_appendf(create, "CREATE TABLE \"%w\" (", table->name);
    sqlite3_str_appendf(insert, "INSERT INTO \"%w\" VALUES (", table->name);
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct table_column *column = &table->columns.items[i];
        const char *after = i + 1 < table->columns.count ? ", " : ")";
        sqlite3_str_appendf(create, "\"%w%s\" %s%s", column->name, column->kind == CELL_TIME ? "_ns" : "",
                            type_of(column), after);
        sqlite3_str_appendf(insert, "?%s", after);
    }
    char *creation = sqlite3_str_finish(create), *insertion = sqlite3_str_finish(insert);
    struct insertion *made = &database->inserts[table->number];
    made->bindings = calloc(table->columns.count + 1, sizeof *made->bindings);
    const bool is_made =
        run(database, insertion && made->bindings ? creation : NULL) &&
        check(database, sqlite3_prepare_v2(database->handle, insertion, -1, &made->statement, NULL));
    sqlite3_free(creation);
    sqlite3_free(insertion);
    return is_made;
}

/* A float32 becomes the number that is printed for it, so that `where x = 0.1` finds it. */
static double as_printed(double single)
{
    char text[NUMBER_ROOM];
    *put_float(text, single, true, SYNTAX_TEXT) = '\0';
    return strtod(text, NULL);
}

static int bind(struct database *database, sqlite3_stmt *insert, int place, const struct table_column *column,
                const struct value *value)
{
    if (value->type == VALUE_NONE)
        return sqlite3_bind_null(insert, place);
    if (!column->is_list && column->kind == CELL_FLOAT)
        return sqlite3_bind_double(insert, place,
                                   column->bits == 32 ? as_printed(value->as_double) : value->as_double);
    if (!column->is_list && column->kind < CELL_TEXT)
        return sqlite3_bind_int64(insert, place,
                                  column->kind == CELL_UINT ? (int64_t)value_bits(value) : value->as_int);
    if (column->is_list)
        value_print(&(struct value_printer){.output = &database->json.output, .syntax = SYNTAX_JSON}, value);
    const struct text text =
        column->is_list ? memory_output_take(&database->json) : cell_text(value, database->room);
    return text.bytes ? sqlite3_bind_text(insert, place, text.bytes, (int)text.size, SQLITE_TRANSIENT)
                      : SQLITE_NOMEM;
}

/* Also notes the value for the next row. Lists, names and the bits of signed flags depend on more than this.
 */
static bool is_bound(struct binding *binding, const struct table_column *column, const struct value *value)
{
    if (column->is_list ||
        (column->kind >= CELL_TEXT && value->type != VALUE_STRING && value->type != VALUE_NONE) ||
        (column->kind == CELL_UINT && value->type == VALUE_INT)) {
        binding->size = UINT32_MAX;
        return false;
    }
    const bool is_text = value->type == VALUE_STRING;
    const uint32_t size = is_text                     ? value->as_string.size
                          : value->type == VALUE_NONE ? 0
                                                      : sizeof value->as_uint;
    const void *bytes = is_text ? (const void *)value->as_string.bytes : &value->as_uint;
    const bool fits = size <= sizeof binding->bytes;
    if (fits && binding->type == value->type && binding->size == size &&
        memcmp(binding->bytes, bytes, size) == 0)
        return true;
    binding->type = value->type;
    binding->size = size;
    if (fits)
        memcpy(binding->bytes, bytes, size);
    return false;
}

static bool insert_row(void *context, const struct data_table *table, const struct value *row)
{
    struct database *database = context;
    const struct insertion *insertion = &database->inserts[table->number];
    if (!insertion->statement && !make_table(database, table))
        return false;
    sqlite3_stmt *insert = insertion->statement;
    int result = SQLITE_OK;
    for (size_t i = 0; result == SQLITE_OK && i < table->columns.count; i++) {
        if (!is_bound(&insertion->bindings[i], &table->columns.items[i], &row[i]))
            result = bind(database, insert, (int)i + 1, &table->columns.items[i], &row[i]);
    }
    return check(database, result == SQLITE_OK ? sqlite3_step(insert) : result) &&
           check(database, sqlite3_reset(insert));
}

/* It lies beside the output, where there must be room for it anyway, and loses its name at once. */
static bool open_database(struct database *database)
{
    const char *temporary = getenv("TMPDIR");
    /* Counting memory takes a lock for each allocation. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    struct stat old;
    const bool is_file =
        strcmp(database->path, "-") != 0 && (lstat(database->path, &old) != 0 || S_ISREG(old.st_mode));
    const char *folder = is_file                   ? dirname(strdupa(database->path))
                         : temporary && *temporary ? temporary
                                                   : "/tmp";
    char *path;
    /* A relative name could read as a URI. */
    if (asprintf(&path, "%s%s/.utrace-XXXXXX", *folder == '/' ? "" : "./", folder) < 0)
        return diag_no_memory(database->diag);
    bool is_open =
        (database->fd = mkostemp(path, O_CLOEXEC)) >= 0 ||
        diag_error(database->diag, "%s: cannot make a temporary file: %s", folder, strerror(errno));
    if (is_open) {
        is_open = check(database, sqlite3_open_v2(path, &database->handle,
                                                  SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL));
        unlink(path);
    }
    free(path);
    return is_open &&
           run(database,
               "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
}

/* Every table is made, so that a query finds it empty, but that of text only if it has rows. */
static bool fill(struct database *database, const struct tables *tables, struct trace *trace,
                 const struct filter *filter)
{
    const uint64_t errors = trace->diag->errors;
    for (size_t i = 0; i < tables->all.count; i++) {
        if (tables->all.items[i] != tables->text && !make_table(database, tables->all.items[i]))
            return false;
    }
    for (size_t i = 0; i <= tables->all.count && trace->diag->errors == errors; i++) {
        const struct data_table *table = i < tables->all.count ? tables->all.items[i] : NULL;
        if (table && table->kind < TABLE_SPANS)
            continue;
        struct table_cursor *cursor = table_cursor_open(tables, table, trace, filter, insert_row, database);
        while (cursor && table_cursor_step(cursor))
            continue;
        table_cursor_close(cursor);
    }
    return trace->diag->errors == errors && run(database, "COMMIT");
}

static void copy_out(const struct database *database)
{
    struct output output;
    if (!output_open(&output, database->path, database->diag))
        return;
    for (ssize_t size = 1; size > 0 && output.error == 0;) {
        char *to = output_reserve(&output, OUTPUT_RESERVE_MAX);
        if ((size = read(database->fd, to, OUTPUT_RESERVE_MAX)) < 0)
            output.error = errno;
        else
            output_commit(&output, to + size);
    }
    output_close(&output, database->diag);
}

void sqlite_export(struct trace *trace, const struct filter *filter, const char *path)
{
    struct tables *tables = tables_of_trace(trace, filter);
    if (!tables)
        return;
    struct database database = {.fd = -1,
                                .path = path,
                                .diag = trace->diag,
                                .inserts = calloc(tables->all.count, sizeof *database.inserts)};
    memory_output_open(&database.json);
    if (!database.inserts)
        diag_no_memory(trace->diag);
    else if (tables_survey(tables, trace, filter) && open_database(&database) &&
             fill(&database, tables, trace, filter))
        copy_out(&database);
    for (size_t i = 0; database.inserts && i < tables->all.count; i++) {
        sqlite3_finalize(database.inserts[i].statement);
        free(database.inserts[i].bindings);
    }
    sqlite3_close(database.handle);
    if (database.fd >= 0)
        close(database.fd);
    free(database.json.text.items);
    free(database.inserts);
    tables_free(tables);
}
