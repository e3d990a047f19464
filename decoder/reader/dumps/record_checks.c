#include "decoder/reader/dumps/record_checks.h"

void record_report_unknown_kind(const struct trace *trace, const struct record *record)
{
    const struct trace_process *process = record->lane->process;
    if (trace_is_news(trace, (uintptr_t)&process->kinds, 0))
        diag_damage(trace->diag,
                    "%s: the description of some records of '%s' is missing; they are shown as bytes",
                    trace_newest_dump(process)->path, record->lane->info.object.name);
}

void record_check_length(const struct trace *trace, const struct record *record)
{
    const struct ut_layout *layout = record->layout;
    if (ut_layout_fits(layout, record->length) || !trace_is_news(trace, (uintptr_t)layout, 0))
        return;
    const char *object = record->lane->info.object.name;
    if (layout->readings_differ)
        diag_warning(trace->diag,
                     "object '%s', struct '%s': a record of %u bytes is neither the packed size (%u) nor the "
                     "padded one (%u), and is read as packed; --schema can give the offsets",
                     object, layout->name, record->length, layout->end[UT_READING_PACKED],
                     ut_layout_size(layout));
    else
        diag_warning(
            trace->diag,
            "object '%s', struct '%s': a record of %u bytes does not fit the struct's %u, so its fields may "
            "be wrong; was it submitted with another object's handle, or another buffer type?",
            object, layout->name, record->length, ut_layout_size(layout));
}
