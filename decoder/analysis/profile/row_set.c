#include "decoder/analysis/profile/row_set.h"

#include <stdlib.h>

static int compare_values(const struct profile *profile, const struct row *a, const struct row *b)
{
    for (size_t i = 0; i < profile->options->key_count; i++) {
        if (a->values[i] == b->values[i])
            continue;
        const enum key_kind kind = profile->options->keys[i].kind;
        const char *first = profile_text(profile, a->values[i]),
                   *second = profile_text(profile, b->values[i]);
        return key_is_number(kind) || kind == KEY_FIELD ? strverscmp(first, second) : strcmp(first, second);
    }
    return 0;
}

amount row_growth(const struct row *row, const struct report_options *options)
{
    return options->is_absolute ? row->tally.weight[1] - row->tally.weight[0]
                                : row->percent[1] - row->percent[0];
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;
    const struct profile *profile = context;
    if (a->event != b->event)
        return COMPARE(a->event, b->event);
    const amount a_growth = row_growth(a, profile->options), b_growth = row_growth(b, profile->options);
    if (report_is_diff(profile->options) && a_growth != b_growth)
        return COMPARE(b_growth, a_growth);
    if (a->tally.weight[0] != b->tally.weight[0])
        return COMPARE(b->tally.weight[0], a->tally.weight[0]);
    return compare_values(profile, b, a);
}

static bool add_stack(struct row_set *rows, const struct profile *profile, uint32_t number)
{
    const struct stack stack = profile_stack(profile, number);
    uint32_t key[1 + KEYS_MAX];
    key[0] = stack.event;
    if (!profile_stack_values(profile, &stack, key + 1))
        return true;
    const uint32_t index = table_add(&rows->by_values, key, (1 + profile->options->key_count) * sizeof *key);
    if (index == TABLE_NONE)
        return false;
    struct row *row = table_value(&rows->by_values, index);
    if (!row->values)
        *row = (struct row){.event = stack.event,
                            .first_stack = NO_STACK,
                            .values = (const uint32_t *)table_key(&rows->by_values, index, NULL) + 1};
    rows->next_stack[number] = row->first_stack;
    row->first_stack = number;
    tally_add(&row->tally, stack.tally);
    tally_add(&rows->sections[stack.event].total, stack.tally);
    return true;
}

bool row_set_build(struct row_set *rows, const struct profile *profile, size_t event_count)
{
    const size_t stack_count = table_count(&profile->stacks);
    *rows = (struct row_set){.sections = calloc(event_count + 1, sizeof *rows->sections),
                             .next_stack = calloc(stack_count + 1, sizeof *rows->next_stack),
                             .all = calloc(stack_count + 1, sizeof *rows->all),
                             .by_values.value_size = sizeof(struct row)};
    if (!rows->sections || !rows->next_stack || !rows->all)
        return false;
    for (uint32_t i = 0; i < stack_count; i++) {
        if (!add_stack(rows, profile, i))
            return false;
    }
    const uint32_t count = table_count(&rows->by_values);
    for (uint32_t i = 0; i < count; i++) {
        struct row *row = rows->all[i] = table_value(&rows->by_values, i);
        struct section *section = &rows->sections[row->event];
        section->count++;
        for (unsigned side = 0; side < SIDES; side++)
            row->percent[side] = percent_of(row->tally.weight[side], section->total.weight[side]);
    }
    qsort_r(rows->all, count, sizeof *rows->all, compare_rows, (void *)profile);
    for (size_t event = 0, first = 0; event < event_count; first += rows->sections[event++].count)
        rows->sections[event].rows = rows->all + first;
    return true;
}

void row_set_release(struct row_set *rows)
{
    free(rows->sections);
    free(rows->next_stack);
    free(rows->all);
    table_release(&rows->by_values);
}

bool row_is_shown(const struct row *row, const struct report_options *options)
{
    if (!report_is_diff(options))
        return row->percent[0] >= options->limit_percent;
    for (unsigned side = 0; side < SIDES; side++) {
        if (row->tally.samples[side] > 0 && row->percent[side] <= options->limit_percent)
            return false;
    }
    return true;
}
