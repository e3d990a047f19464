/* The columns of CSV: its own, and one for each name in any struct. */
#include <stdio.h>

#include "decoder/export/common/column_names.h"
#include "decoder/export/records/printer_state.h"

enum {
    /* SQLite takes 2,000 columns, of which the printer's own need some. */
    COLUMNS_MAX = 1970,
};

/* The cells between `struct` and the fields. All but the first are there only with track events. */
static const enum builtin builtin_cells[] = {
    BUILTIN_TEXT, BUILTIN_EVENT, BUILTIN_CATEGORY,  BUILTIN_NAME,        BUILTIN_TRACK,      BUILTIN_VALUE,
    BUILTIN_ARGS, BUILTIN_FLOWS, BUILTIN_FLOW_ENDS, BUILTIN_CORRELATION, BUILTIN_EVENT_TIME,
};

static uint32_t builtin_cell_count(const struct record_printer *printer)
{
    return printer->options.has_track_events ? COUNT_OF(builtin_cells) : 1;
}

bool csv_collect_columns(struct record_printer *printer)
{
    const struct print_options *options = &printer->options;
    struct table *names = &printer->csv_columns;
    bool added = true;
    for (size_t i = 0; added && i < options->field_count; i++)
        added = table_add(names, options->fields[i], strlen(options->fields[i])) != TABLE_NONE;
    const size_t layout_count = options->field_count > 0 ? 0 : options->layout_count;
    for (size_t i = 0; added && i < layout_count && table_count(names) <= COLUMNS_MAX; i++) {
        const struct record_type *type = record_types_get(&printer->types, options->layouts[i]);
        added = type != NULL;
        for (uint32_t j = 0; added && j < type->columns.count; j++)
            added = table_add(names, type->columns.items[j].name, strlen(type->columns.items[j].name)) !=
                    TABLE_NONE;
    }
    if (table_count(names) > COLUMNS_MAX)
        return diag_error(printer->diag, "CSV takes at most %d fields; choose some with --struct or --fields",
                          COLUMNS_MAX);
    return added || diag_no_memory(printer->diag);
}

bool csv_cell(const struct record_printer *printer, const struct record_type *type, uint32_t index,
              struct column *column)
{
    const uint32_t field = index - builtin_cell_count(printer);
    bool is_found;
    if (index < builtin_cell_count(printer)) {
        *column = builtin_columns[builtin_cells[index]];
        is_found = type == (index == 0 ? &bare_type : &event_type);
    } else if (field < table_count(&printer->csv_columns)) {
        const char *name = table_key(&printer->csv_columns, field, NULL);
        is_found = type->layout &&
                   (printer->options.field_count > 0 ? column_find : column_named)(type, name, column);
    } else {
        return false;
    }
    column->name = is_found ? column->name : NULL;
    return true;
}

bool csv_print_header(struct record_printer *printer)
{
    char before[256], after[64];
    char *end = stpcpy(before, ",time,time_ns,host,rank,pid,tid,object,lane,seq,struct");
    for (uint32_t i = 0; i < builtin_cell_count(printer); i++)
        end = stpcpy(stpcpy(end, ","), builtin_columns[builtin_cells[i]].name);
    snprintf(after, sizeof after, ",cut_from%s%s", printer->options.raw ? ",raw" : "",
             printer->options.call_sites ? ",offset,module,function,file,line" : "");
    output_string(printer->line.output, before + 1);
    stpcpy(stpcpy(end, after), ",");

    struct column_names names = {.taken = before, .prefix = "field_"};
    const char *name = "";
    for (uint32_t i = 0; name && i < table_count(&printer->csv_columns); i++) {
        name = column_names_add(&names, table_key(&printer->csv_columns, i, NULL));
        value_print_member(&printer->line, "", value_from_text(text_from(name)));
    }
    column_names_release(&names);
    output_format(printer->line.output, "%s\n", after);
    return name || diag_no_memory(printer->diag);
}
