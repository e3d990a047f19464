/* One page that holds its own style, script and data. page/page.js describes the data. */
#include <inttypes.h>

#include "decoder/analysis/profile/call_tree.h"
#include "decoder/analysis/profile/writers.h"

static const unsigned char page_body[] = {
#include "decoder/analysis/profile/page/page.html.inc"
};

static const unsigned char page_style[] = {
#include "decoder/analysis/profile/page/page.css.inc"
};

static const unsigned char page_script[] = {
#include "decoder/analysis/profile/page/page.js.inc"
};

static void write_head(const struct report *report, struct output *output)
{
    const struct source *source = report->sources[0];
    for (unsigned side = 0; side < report_sides(report->options); side++) {
        output_string(output, side > 0 ? "," : "{\"inputs\":[");
        output_json_string(output, report->sources[side]->input->name);
    }
    output_format(output, "],\"isTime\":%s,\"facts\":[", source->is_time ? "true" : "false");
    for (size_t i = 0; i < source->facts.count; i++) {
        output_string(output, i > 0 ? ",[" : "[");
        output_json_string(output, source->facts.items[i].name);
        output_char(output, ',');
        output_json_string(output, source->facts.items[i].value);
        output_char(output, ']');
    }
    for (size_t i = 0; i < report->options->key_count; i++) {
        output_string(output, i > 0 ? "," : "],\"columns\":[");
        output_json_string(output, report->options->keys[i].title);
    }
    for (uint32_t i = 0; i < table_count(&report->profile->texts); i++) {
        output_string(output, i > 0 ? "," : "],\"texts\":[");
        output_json_string(output, profile_safe_text(report->profile, i));
    }
    output_char(output, ']');
}

static void write_rows(const struct report *report, const struct section *section, struct output *output)
{
    const char *opening = "[";
    for (size_t i = 0; i < section->count; i++) {
        const struct row *row = section->rows[i];
        if (!row_is_shown(row, report->options))
            continue;
        output_json_number(output, opening, row->tally.weight[0]);
        output_json_number(output, ",", row->tally.weight[1]);
        for (size_t key = 0; key < report->options->key_count; key++)
            output_json_number(output, ",", row->values[key]);
        output_char(output, ']');
        opening = ",[";
    }
}

static void write_nodes(const struct report *report, const struct tree_node *node, size_t depth,
                        struct output *output)
{
    const float limit = report->options->stack_limit_percent;
    for (; node; node = node->next_sibling) {
        if (percent_of(node->total[0], node->parent->total[0]) < limit &&
            percent_of(node->total[1], node->parent->total[1]) < limit)
            continue;
        output_json_number(output, ",", depth);
        output_json_number(output, ",", node->label);
        output_json_number(output, ",", node->total[0]);
        output_json_number(output, ",", node->total[1]);
        write_nodes(report, node->first_child, depth + 1, output);
    }
}

static bool write_tree(const struct report *report, const struct section *section, struct output *output)
{
    struct call_tree tree = CALL_TREE_EMPTY;
    uint32_t path[KEYS_MAX + STACK_DEPTH_MAX];
    bool built = true;
    for (size_t i = 0; i < section->count; i++) {
        for (uint32_t number = section->rows[i]->first_stack; built && number != NO_STACK;
             number = report->rows.next_stack[number]) {
            const struct stack stack = profile_stack(report->profile, number);
            built =
                call_tree_add(&tree, path, profile_stack_path(report->profile, &stack, path), stack.tally);
        }
    }
    built = built && call_tree_order(&tree, by_label_text, report->profile);
    output_json_number(output, "0,0,", tree.root.total[0]);
    output_json_number(output, ",", tree.root.total[1]);
    if (built)
        write_nodes(report, tree.root.first_child, 1, output);
    call_tree_release(&tree);
    return built;
}

static bool write_events(const struct report *report, struct output *output)
{
    const struct source *source = report->sources[0];
    const char *opening = "{\"name\":";
    output_string(output, ",\"events\":[");
    for (size_t i = 0; i < source->events.count; i++) {
        if (report->is_left_out[i])
            continue;
        output_string(output, opening);
        output_json_string(output, source->events.items[i].name);
        output_format(output, ",\"samples\":%" PRIu64 ",\"rows\":[", source->events.items[i].samples);
        write_rows(report, &report->rows.sections[i], output);
        output_string(output, "],\"nodes\":[");
        if (!write_tree(report, &report->rows.sections[i], output))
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
    const bool written = write_events(report, output);
    output_string(output, "</script>\n<script>\n");
    output_bytes(output, page_script, sizeof page_script);
    output_string(output, "</script>\n</body>\n</html>\n");
    return written;
}
