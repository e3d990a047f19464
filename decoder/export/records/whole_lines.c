/* The decoder's innermost loop: the line of a record that holds all of its fields. */
#include <sys/param.h>

#include "decoder/export/records/printer_state.h"

/* A bit for each byte that ends a string or that some format must escape. */
ALWAYS_INLINE uint32_t special_bytes(byte_vector part, bool is_cell)
{
    /* One more than DEL is negative, as is what is not ASCII. The last test finds \ and <. */
    typedef uint8_t unsigned_vector __attribute__((vector_size(16)));
    const byte_vector next = (byte_vector)((unsigned_vector)part + 1);
    byte_vector marks = (next < ' ' + 1) | (part == '"') | ((part | 0x60) == '|');
    if (is_cell)
        marks |= (part == ' ') | (part == ',') | (part == ';');
#ifdef __SSE2__
    typedef char sse_vector __attribute__((vector_size(16)));
    return (uint32_t)__builtin_ia32_pmovmskb128((sse_vector)marks);
#else
    uint64_t halves[2];
    memcpy(halves, &marks, sizeof halves);
    const uint64_t gather = UINT64_C(0x0102040810204080);
    return (uint32_t)((halves[0] & EACH_BYTE(1)) * gather >> 56 |
                      (halves[1] & EACH_BYTE(1)) * gather >> 56 << 8);
#endif
}

/* Copies SHORT_STRING_MAX bytes, and gives the index of the first special one, or that number. */
ALWAYS_INLINE uint32_t copy_part(char *to, const uint8_t *from, bool is_cell)
{
    byte_vector low, high;
    memcpy(&low, from, sizeof low);
    memcpy(&high, from + sizeof low, sizeof high);
    memcpy(to, &low, sizeof low);
    memcpy(to + sizeof low, &high, sizeof high);
    return (uint32_t)__builtin_ctzll(special_bytes(low, is_cell) | special_bytes(high, is_cell) << 16 |
                                     UINT64_C(1) << SHORT_STRING_MAX);
}

/* Both copy a string in which nothing needs escaping, and give null for any other. */
ALWAYS_INLINE char *put_short_string(char *to, const uint8_t *bytes, uint32_t count)
{
    *to++ = '"';
    const uint32_t special = copy_part(to, bytes, false), stop = MIN(special, count);
    to[stop] = '"';
    return stop < count && bytes[stop] != '\0' ? NULL : to + stop + 1;
}

static char *put_plain_string(char *to, const struct shortcut *step, const struct record *record)
{
    const uint8_t *bytes = record->payload + step->word.start;
    const uint32_t count = step->string_size, held = record->size - step->word.start;
    const bool is_cell = step->form == FORM_CELL;
    /* A cell needs no quotes unless it is empty or has a separator, and no guard if it starts as a word. */
    if (is_cell && !(bytes[0] >= 'A' || (bytes[0] >= '0' && bytes[0] <= '9')))
        return NULL;
    *to = '"';
    to += !is_cell;
    uint32_t stop = 0;
    for (uint32_t plain = SHORT_STRING_MAX; plain == SHORT_STRING_MAX && stop < count; stop += plain) {
        uint8_t padded[SHORT_STRING_MAX] = {0};
        plain = copy_part(
            to + stop, held - stop < sizeof padded ? memcpy(padded, bytes + stop, held - stop) : bytes + stop,
            is_cell);
    }
    stop = MIN(stop, count);
    to[stop] = '"';
    return stop < count && bytes[stop] != '\0' ? NULL : to + stop + !is_cell;
}

/* Apart, so that the loop over the steps keeps its registers. */
static __attribute__((noinline)) char *print_other(struct record_printer *printer,
                                                   const struct shortcuts *shortcuts,
                                                   const struct shortcut *step, char *to,
                                                   const struct record *record)
{
    char *end =
        step->form == FORM_STRING || step->form == FORM_CELL ? put_plain_string(to, step, record) : NULL;
    if (end)
        return end;
    struct output *output = printer->line.output;
    struct record_view view;
    record_view_open(&view, record, NULL);
    const struct value value = column_value(&shortcuts->columns.items[step - shortcuts->steps.items], &view);
    output_commit(output, to);
    value_print(&(struct value_printer){.output = output, .syntax = step->syntax}, &value);
    return output_reserve(output, shortcuts->room);
}

ALWAYS_INLINE char *put_fields(char *to, struct record_printer *printer, const struct shortcuts *shortcuts,
                               const struct record *record)
{
    const uint8_t *const bytes = record->payload;
    for (const struct shortcut *step = shortcuts->steps.items;; step++) {
        const uint64_t bits = column_word_bits(&step->word, bytes);
        if (bits < step->small_count) {
            const struct ready_text *ready = &step->small[bits];
            const uint8_t size = ready->size;
            memcpy(to, ready, LITERAL_STEP);
            if (__builtin_expect(size > LITERAL_STEP, false))
                memcpy(to, ready, sizeof *ready);
            to += size;
            continue;
        }
        const uint32_t size = step->label.size;
        const enum form form = step->form;
        memcpy(to, step->label_start, sizeof step->label_start);
        to = __builtin_expect(size > sizeof step->label_start, false) ? put_literal(to, step->label)
                                                                      : to + size;
        char *end;
        if (form == FORM_UNSIGNED)
            to = fast_unsigned(to, bits);
        else if (form == FORM_END)
            return to;
        else if (form == FORM_HEX)
            to = fast_hex(to, bits);
        else if (form == FORM_SHORT_STRING &&
                 (end = put_short_string(to, bytes + step->word.start, step->string_size)))
            to = end;
        else if (form == FORM_SIGNED)
            to = fast_signed(to, column_word_signed(&step->word, bits));
        else
            to = print_other(printer, shortcuts, step, to, record);
    }
}

ALWAYS_INLINE char *put_head(char *to, struct record_printer *printer, const struct record *record,
                             const struct origin *origin)
{
    const struct literal text = {origin->text, origin->size};
    struct time_text *time = &printer->time;
    if (printer->line.syntax == SYNTAX_TEXT) {
        if (printer->line.colour)
            to = PUT_CONSTANT(to, COLOUR_FAINT);
        return put_literal(put_time(to, time, record->time_ns), text);
    }
    if (printer->line.syntax == SYNTAX_JSON)
        to = PUT_CONSTANT(to, "{\"time_ns\":");
    else
        to = PUT_CONSTANT(put_time(to, time, record->time_ns), ",");
    to = put_unix_ns(to, time, record->time_ns);
    if (time->style == TIME_STYLE_RELATIVE && printer->line.syntax == SYNTAX_JSON)
        to = put_signed(PUT_CONSTANT(to, ",\"relative_ns\":"), record->time_ns - time->origin_ns);
    return fast_unsigned(put_literal(to, text), record->sequence);
}

ALWAYS_INLINE bool print_whole(struct record_printer *printer, const struct plan *plan,
                               const struct record *record, const struct origin *origin, bool ends_line)
{
    struct output *output = printer->line.output;
    char *to = put_head(output_reserve(output, HEAD_ROOM + plan->shortcuts.room), printer, record, origin);
    to = put_fields(put_literal(to, plan->title), printer, &plan->shortcuts, record);
    memcpy(to, printer->line_end, sizeof printer->line_end);
    output_commit(output, to + (ends_line ? printer->line_end_size : 0));
    return output->error == 0;
}

static struct plan **recent_plan(struct record_printer *printer, const struct ut_layout *layout)
{
    return &printer->recent[(uintptr_t)layout / 16 % RECENT_PLANS];
}

static __attribute__((noinline)) bool print_any(struct record_printer *printer, const struct record *record,
                                                const struct track_event *event)
{
    struct output *output = printer->line.output;
    if (record->is_track_event && !event && !(event = track_event_parse(printer->options.events, record)))
        return false;
    struct record_view view;
    record_view_open(&view, record, event);
    struct origin *origin = &printer->lanes[record->lane_number];
    struct plan *plan = *recent_plan(printer, view.layout);
    if (!plan || plan->layout != view.layout || (plan->type == &event_type) != (event != NULL) ||
        plan->shortcuts.reading != view.reading)
        plan = *recent_plan(printer, view.layout) = plan_of(printer, &view);
    if (!plan || ((origin->tid != record->tid || !origin->text) && !compile_origin(printer, &view, origin)))
        return diag_no_memory(printer->diag);
    if (record->size >= plan->shortcuts.whole_size) {
        if (record->length == record->size && !printer->options.raw && !printer->options.call_sites)
            plan->usual_length = record->length;
        print_whole(printer, plan, record, origin, false);
    } else {
        output_commit(output, put_head(output_reserve(output, HEAD_ROOM), printer, record, origin));
        output_literal(output, plan->title);
        if (!print_content(printer, plan, &view))
            return diag_no_memory(printer->diag);
    }
    return print_tail(printer, &view) && output->error == 0;
}

ALWAYS_INLINE bool print_line(struct record_printer *printer, const struct record *record,
                              const struct track_event *event)
{
    const struct ut_layout *layout = record->layout;
    const struct plan *plan = *recent_plan(printer, layout);
    const struct origin *origin = &printer->lanes[record->lane_number];
    if (plan && plan->layout == layout && record->length == plan->usual_length &&
        record->size == record->length && origin->tid == record->tid && origin->text)
        return print_whole(printer, plan, record, origin, true);
    return print_any(printer, record, event);
}

bool record_printer_line(struct record_printer *printer, const struct record *record,
                         const struct track_event *event)
{
    return print_line(printer, record, event);
}

bool record_printer_selection(struct record_printer *printer, struct selection *selection)
{
    const struct record *record;
    while ((record = selection_next(selection)) && print_line(printer, record, NULL))
        continue;
    return !record;
}
