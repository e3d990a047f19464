/* Folded stacks: a line for each path, with its frames between semicolons and then its weight. */
#include "decoder/analysis/profile/writers.h"

static void print_frame(struct output *output, const char *name)
{
    for (size_t length; name[length = strcspn(name, ";")] != '\0'; name += length + 1) {
        output_bytes(output, name, length);
        output_char(output, ':');
    }
    output_string(output, name);
}

/* The keys that lead a stack, and then its functions, outermost first. Returns the end of these texts. */
static uint32_t *put_path(const struct profile *profile, const struct stack *stack, uint32_t *to)
{
    for (size_t i = 0; i < profile->options->key_count; i++) {
        if (profile->options->keys[i].leads_stack)
            *to++ = stack->values[i];
    }
    for (uint32_t i = stack->depth; i-- > 0;)
        *to++ = profile_frame_function(profile, stack->frames[i])->name;
    return to;
}

/* Where several events have samples, each is the root of its own. */
static bool fold(const struct report *report, struct table *paths)
{
    const struct source *source = report->sources[0];
    size_t sampled_events = 0;
    for (size_t event = 0; event < source->events.count; event++)
        sampled_events += report->rows.sections[event].count > 0;
    uint32_t path[1 + KEYS_MAX + STACK_DEPTH_MAX];
    for (uint32_t i = 0; i < table_count(&report->rows.by_values); i++) {
        const struct row *row = report->rows.all[i];
        path[0] = profile_add_string(report->profile, source->events.items[row->event].name);
        for (uint32_t number = row->first_stack; number != NO_STACK;
             number = report->rows.next_stack[number]) {
            const struct stack stack = profile_stack(report->profile, number);
            const uint32_t *end = put_path(report->profile, &stack, path + (sampled_events > 1));
            struct tally *tally = table_put(paths, path, (size_t)(end - path) * sizeof *path);
            if (!tally)
                return false;
            tally_add(tally, stack.tally);
        }
    }
    return !report->profile->failed;
}

bool write_folded(const struct report *report, struct output *output)
{
    struct table paths = {.value_size = sizeof(struct tally)};
    const bool folded = fold(report, &paths);
    for (uint32_t i = 0; folded && i < table_count(&paths); i++) {
        size_t size;
        const uint32_t *path = table_key(&paths, i, &size);
        for (size_t depth = 0; depth < size / sizeof *path; depth++) {
            if (depth > 0)
                output_char(output, ';');
            print_frame(output, profile_safe_text(report->profile, path[depth]));
        }
        const struct tally *tally = table_value(&paths, i);
        for (unsigned side = 0; side < report_sides(report->options); side++) {
            output_char(output, ' ');
            output_amount(output, tally->weight[side]);
        }
        output_char(output, '\n');
    }
    table_release(&paths);
    return folded;
}
