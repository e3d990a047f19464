/* One page that holds its own style, script and data. page/model.js describes the data. */
#include <inttypes.h>
#include <stdlib.h>

#include "decoder/analysis/profile/writers.h"

static const unsigned char page_body[] = {
#include "decoder/analysis/profile/page/page.html.inc"
};

static const unsigned char page_style[] = {
#include "decoder/analysis/profile/page/page.css.inc"
};

static const unsigned char page_script[] = {
#include "decoder/analysis/profile/page/script.inc"
};

static const char *json_bool(bool value)
{
    return value ? "true" : "false";
}

static bool counts_slices(const struct report *report)
{
    return report->sources[0]->is_time && report->sources[0]->input->trace;
}

static void write_head(const struct report *report, struct output *output)
{
    const struct report_options *options = report->options;
    const struct source *source = report->sources[0];
    for (unsigned side = 0; side < report_sides(options); side++) {
        output_json_string(output, side > 0 ? "," : "{\"inputs\":[", report->sources[side]->input->name);
    }
    output_format(output, "],\"counted\":\"%s\",\"isAbsolute\":%s",
                  counts_slices(report)  ? "slices"
                  : source->input->trace ? "records"
                                         : "samples",
                  json_bool(options->is_absolute));
    output_json_number(output, ",\"rowLimit\":", options->limit_percent);
    output_json_number(output, ",\"frameLimit\":", options->stack_limit_percent);
    output_string(output, ",\"facts\":[");
    for (size_t i = 0; i < source->facts.count; i++) {
        output_json_string(output, i > 0 ? ",[" : "[", source->facts.items[i].name);
        output_json_string(output, ",", source->facts.items[i].value);
        output_char(output, ']');
    }
    output_string(output, "],\"keys\":[");
    for (size_t i = 0; i < options->key_count; i++) {
        const struct report_key *key = &options->keys[i];
        output_json_string(output, i > 0 ? ",{\"title\":" : "{\"title\":", key->title);
        output_format(output, ",\"kind\":\"%s\",\"leads\":%s}",
                      key->kind == KEY_FIELD ? "field" : key_name(key->kind), json_bool(key->leads_stack));
    }
    output_char(output, ']');
}

static void write_names(const struct profile *profile, struct output *output)
{
    output_string(output, ",\"texts\":[");
    for (uint32_t i = 0; i < table_count(&profile->texts); i++) {
        output_json_string(output, i > 0 ? "," : "", profile_safe_text(profile, i));
    }
    output_string(output, "],\"functions\":[");
    for (uint32_t i = 0; i < table_count(&profile->functions); i++) {
        const struct function *function = profile_function(profile, i);
        output_json_number(output, i > 0 ? "," : "", function->name);
        output_json_number(output, ",", profile_file_path(profile, function->file));
    }
    output_string(output, "],\"contexts\":[");
    for (uint32_t i = 0; i < table_count(&profile->contexts); i++) {
        const uint32_t *values = table_key(&profile->contexts, i, NULL);
        for (size_t key = 0; key < profile->options->key_count; key++)
            output_json_number(output, key > 0 ? "," : i > 0 ? ",[" : "[", values[key]);
        output_char(output, ']');
    }
    output_char(output, ']');
}

/* Counts from the outermost frame. */
static uint32_t function_at(const struct profile *profile, const struct stack *stack, uint32_t level)
{
    return profile_frame(profile, stack->frames[stack->depth - 1 - level])->function;
}

static uint32_t count_shared(const struct profile *profile, const struct stack *a, const struct stack *b)
{
    uint32_t level = 0;
    while (a->context == b->context && level < a->depth && level < b->depth &&
           function_at(profile, a, level) == function_at(profile, b, level))
        level++;
    return level;
}

static int by_path(const void *left, const void *right, void *profile)
{
    const struct stack *a = left, *b = right;
    if (a->context != b->context)
        return COMPARE(a->context, b->context);
    const uint32_t level = count_shared(profile, a, b);
    return level == a->depth || level == b->depth
               ? COMPARE(a->depth, b->depth)
               : COMPARE(function_at(profile, a, level), function_at(profile, b, level));
}

static void write_stack(const struct report *report, const struct stack *stack, uint32_t shared,
                        struct output *output)
{
    const struct tally *tally = stack->tally;
    output_json_number(output, "[", stack->context);
    output_json_number(output, ",", shared);
    output_string(output, ",[");
    for (uint32_t level = shared; level < stack->depth; level++)
        output_json_number(output, level > shared ? "," : "", function_at(report->profile, stack, level));
    output_char(output, ']');
    for (unsigned side = 0; side < report_sides(report->options); side++) {
        output_json_number(output, ",[", tally->weight[side]);
        output_json_number(output, ",", tally->samples[side]);
        if (counts_slices(report)) {
            output_json_number(output, ",", tally->duration[side]);
            output_json_number(output, ",", tally->longest[side]);
        }
        output_char(output, ']');
    }
    output_char(output, ']');
}

/* All of them, whatever the limits hide, so that the page can give true shares. */
static bool write_stacks(const struct report *report, const struct section *section, struct output *output)
{
    ARRAY_OF(struct stack) stacks = {0};
    bool listed = true;
    for (size_t i = 0; i < section->count; i++) {
        for (uint32_t number = section->rows[i]->first_stack; listed && number != NO_STACK;
             number = report->rows.next_stack[number])
            listed = ARRAY_PUSH(&stacks, profile_stack(report->profile, number));
    }
    if (stacks.count > 0)
        qsort_r(stacks.items, stacks.count, sizeof *stacks.items, by_path, report->profile);
    for (size_t i = 0; i < stacks.count; i++) {
        const struct stack *stack = &stacks.items[i];
        output_string(output, i > 0 ? "," : "");
        write_stack(report, stack, i > 0 ? count_shared(report->profile, stack - 1, stack) : 0, output);
    }
    free(stacks.items);
    return listed;
}

static bool write_events(const struct report *report, struct output *output)
{
    const struct source *source = report->sources[0];
    const char *opening = "{\"name\":";
    output_string(output, ",\"events\":[");
    for (size_t i = 0; i < source->events.count; i++) {
        const struct source_event *event = &source->events.items[i];
        if (report->is_left_out[i])
            continue;
        output_json_string(output, opening, event->name);
        output_json_string(output, ",\"unit\":", event->unit ? event->unit : "");
        output_format(output, ",\"read\":%" PRIu64 ",\"stacks\":[", event->samples);
        if (!write_stacks(report, &report->rows.sections[i], output))
            return false;
        output_string(output, "]}");
        opening = ",{\"name\":";
    }
    output_string(output, "]}");
    return true;
}

bool write_html(const struct report *report, struct output *output)
{
    output_bytes(output, page_body, sizeof page_body);
    output_string(output, "<style>\n");
    output_bytes(output, page_style, sizeof page_style);
    output_string(output, "</style>\n<script id=\"data\" type=\"application/json\">");
    write_head(report, output);
    write_names(report->profile, output);
    const bool written = write_events(report, output);
    output_string(output, "</script>\n<script>\n");
    output_bytes(output, page_script, sizeof page_script);
    output_string(output, "</script>\n</body>\n</html>\n");
    return written;
}
