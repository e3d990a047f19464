/* The text report, in hiperf's layout. */
#include <inttypes.h>

#include "decoder/analysis/profile/call_tree.h"
#include "decoder/analysis/profile/writers.h"
#include "decoder/export/records/record_printer.h"

#define RED "\033[31m"
#define GREEN "\033[32m"
#define PLAIN "\033[0m"

enum {
    TREE_INDENT = 4,
    TREE_PERCENT_WIDTH = 7,
};

struct page {
    const struct report *report;
    const struct report_options *options;
    const struct profile *profile;
    struct output *output;
    bool colour;
    size_t count_width;
    size_t change_width; /* With --absolute. */
    size_t widths[KEYS_MAX];
};

static void pad(struct output *output, size_t used, size_t width)
{
    for (; used < width; used++)
        output_char(output, ' ');
}

static void print_cell(const struct page *page, const char *text, size_t width, bool on_right)
{
    const size_t length = strlen(text);
    pad(page->output, length, on_right ? width : 0);
    output_bytes(page->output, text, length);
    pad(page->output, length, on_right ? 0 : width);
    output_char(page->output, ' ');
}

static amount count_of(const struct row *row)
{
    return row->tally.weight[row->tally.samples[0] > 0 ? 0 : 1];
}

static void widen(size_t *width, size_t length)
{
    *width = length > *width ? length : *width;
}

/* Returns the length. */
static size_t format_change(char text[1 + AMOUNT_TEXT_SIZE], amount change)
{
    *text = change < 0 ? '-' : '+';
    return 1 + (size_t)amount_format(text + 1, change < 0 ? -change : change);
}

static void measure(struct page *page)
{
    const struct row_set *rows = &page->report->rows;
    page->count_width = strlen("count");
    page->change_width = strlen("Change");
    for (size_t key = 0; key < page->options->key_count; key++)
        page->widths[key] = strlen(page->options->keys[key].title);
    for (uint32_t i = 0; i < table_count(&rows->by_values); i++) {
        char count[1 + AMOUNT_TEXT_SIZE];
        if (page->options->is_absolute)
            widen(&page->change_width, format_change(count, row_growth(rows->all[i], page->options)));
        widen(&page->count_width, (size_t)amount_format(count, count_of(rows->all[i])));
        for (size_t key = 0; key < page->options->key_count; key++)
            widen(&page->widths[key], strlen(profile_safe_text(page->profile, rows->all[i]->values[key])));
    }
    /* Padding the last column would only make every line wrap where one name is long. */
    const size_t last = page->options->key_count - 1;
    if (!key_is_number(page->options->keys[last].kind))
        page->widths[last] = 0;
}

static bool print_tree_line(const struct page *page, size_t indent, const char *name, amount weight,
                            amount parent)
{
    const float percent = percent_of(weight, parent);
    if (percent < page->options->stack_limit_percent)
        return false;
    if (percent == 100) {
        pad(page->output, 0, indent + TREE_PERCENT_WIDTH);
    } else {
        pad(page->output, strlen("|- "), indent);
        output_format(page->output, "|- %5.2f%% ", percent);
    }
    if (page->options->debug) {
        output_amount(page->output, weight);
        output_char(page->output, '/');
        output_amount(page->output, parent);
        output_char(page->output, ' ');
    }
    output_string(page->output, name);
    output_char(page->output, '\n');
    return true;
}

static void print_nodes(const struct page *page, const struct tree_node *node, size_t indent)
{
    for (; node; node = node->next_sibling) {
        const amount weight = node->total;
        if (!print_tree_line(page, indent, profile_frame_name(page->profile, node->label), weight,
                             node->parent->total))
            continue;
        if (node->self > 0 && node->self < weight)
            print_tree_line(page, indent + TREE_INDENT, "[run in self function]", node->self, weight);
        const struct tree_node *child = node->first_child;
        const bool is_chain = child && !child->next_sibling && child->total == weight;
        print_nodes(page, child, is_chain ? indent : indent + TREE_INDENT);
    }
}

static bool print_tree(const struct page *page, const struct row *row)
{
    struct call_tree tree = call_tree_start(page->profile, TREE_OF_FRAMES);
    for (uint32_t i = row->first_stack; i != NO_STACK; i = page->report->rows.next_stack[i])
        call_tree_add(&tree, i);
    const bool built = call_tree_finish(&tree);
    if (built)
        print_nodes(page, tree.root.first_child, TREE_INDENT);
    call_tree_release(&tree);
    return built;
}

static void print_change(const struct page *page, const struct row *row)
{
    const float first = row->percent[0], second = row->percent[1];
    if (row->tally.samples[1] == 0)
        output_format(page->output, "%5.2f%%  %8s", first, "");
    else if (row->tally.samples[0] == 0)
        output_format(page->output, "%8s%+6.2f%% ", "", second);
    else if (first == second)
        output_format(page->output, "%5.2f%% %+6.2f%% ", first, 0.0);
    else if (!page->colour)
        output_format(page->output, "%5.2f%%  %+6.2f%% ", first, second - first);
    else
        output_format(page->output, "%s%5.2f%%  %s%+6.2f%% " PLAIN, second > first ? RED : GREEN, first,
                      second > first ? GREEN : RED, second - first);
}

static void print_absolute_change(const struct page *page, const struct row *row)
{
    if (row->tally.samples[0] > 0)
        output_format(page->output, "%6.2f%% ", row->percent[0]);
    else
        output_format(page->output, "%8s", "");
    const amount growth = row_growth(row, page->options);
    char change[1 + AMOUNT_TEXT_SIZE];
    format_change(change, growth);
    output_string(page->output, !page->colour || growth == 0 ? "" : growth > 0 ? RED : GREEN);
    print_cell(page, change, page->change_width, true);
    output_string(page->output, page->colour && growth != 0 ? PLAIN : "");
}

static bool print_row(const struct page *page, const struct row *row)
{
    if (report_is_diff(page->options) && page->options->is_absolute)
        print_absolute_change(page, row);
    else if (report_is_diff(page->options))
        print_change(page, row);
    else
        output_format(page->output, "%5.2f%%  ", row->percent[0]);
    char count[AMOUNT_TEXT_SIZE];
    amount_format(count, count_of(row));
    if (!page->options->hide_count)
        print_cell(page, count, page->count_width, true);
    for (size_t key = 0; key < page->options->key_count; key++)
        print_cell(page, profile_safe_text(page->profile, row->values[key]), page->widths[key],
                   key_is_number(page->options->keys[key].kind));
    output_char(page->output, '\n');
    return !page->options->call_stack || print_tree(page, row);
}

static void print_section_head(const struct page *page, size_t number)
{
    const struct source *source = page->report->sources[0];
    const struct source_event *event = &source->events.items[number];
    struct output *output = page->output;
    output_string(output, "\nEvent: ");
    output_name(output, event->name);
    if (source->input->recording)
        output_format(output, " (type %" PRIu32 " id %" PRIu64 ")", event->type, event->config);
    output_format(output, "\nSamples Count: %" PRIu64 "\n%s: ", event->samples,
                  source->is_time ? "Time in ns" : "Event Count");
    output_amount(output, page->report->rows.sections[number].total.weight[0]);
    if (report_is_diff(page->options) && page->options->is_absolute) {
        output_string(output, " before, ");
        output_amount(output, page->report->rows.sections[number].total.weight[1]);
        output_string(output, " after\nHeating ");
        print_cell(page, "Change", page->change_width, false);
    } else {
        output_string(output, report_is_diff(page->options) ? "\nHeating Diff    " : "\nHeating ");
    }
    if (!page->options->hide_count)
        print_cell(page, "count", page->count_width, false);
    for (size_t key = 0; key < page->options->key_count; key++) {
        const char *title = page->options->keys[key].title;
        output_name(output, title);
        pad(output, strlen(title), page->widths[key]);
        output_char(output, ' ');
    }
    output_char(output, '\n');
}

bool write_text(const struct report *report, struct output *output)
{
    struct page page = {report, report->options, report->profile, output, colour_suits(output), 0, 0, {0}};
    const struct source *source = report->sources[0];
    measure(&page);
    output_string(output, report_is_diff(page.options) ? "<<Hiperf Report Diff>>\n" : "<<Hiperf Report>>\n");
    for (size_t i = 0; i < source->facts.count; i++) {
        output_format(output, "%s: ", source->facts.items[i].name);
        output_name(output, source->facts.items[i].value);
        output_char(output, '\n');
    }
    for (size_t event = 0; event < source->events.count; event++) {
        if (report->is_left_out[event])
            continue;
        print_section_head(&page, event);
        const struct section *section = &report->rows.sections[event];
        for (size_t i = 0; i < section->count && output->error == 0; i++) {
            if (row_is_shown(section->rows[i], page.options) && !print_row(&page, section->rows[i]))
                return false;
        }
    }
    return true;
}
