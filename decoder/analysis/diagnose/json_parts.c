/* The parts that all JSON outputs of a diagnosis share. */
#include "decoder/analysis/diagnose/print.h"

#include <stdlib.h>
#include <string.h>

void json_add_ranks(struct json_node node, const char *key, const struct rank_set *ranks)
{
    const struct json_node array = json_add_array(node, key);
    for (size_t i = 0; i < ranks->count && ranks->items[i] < RANKS_MAX; i++)
        json_add_unsigned(array, NULL, ranks->items[i]);
}

void json_add_group(struct json_node node, const struct group *group)
{
    const char *text = group->text ? group->text : ut_field_value_name(group->column->field, group->number);
    if (text)
        json_add_text(node, "group", text);
    else if (group->column->type == VALUE_INT)
        json_add_signed(node, "group", (int64_t)group->number);
    else
        json_add_unsigned(node, "group", group->number);
}

void json_add_operation(struct json_node node, const struct strand *strand, uint64_t sequence)
{
    json_add_unsigned(node, "sequence", sequence);
    if (!strand->is_channel)
        return;
    json_add_optional(node, "sender", strand->sender < RANKS_MAX, strand->sender);
    json_add_optional(node, "receiver", strand->receiver < RANKS_MAX, strand->receiver);
    if (strand->tag != NO_TAG)
        json_add_optional(node, "tag", strand->tag != ANY_TAG, (int64_t)strand->tag);
}

void json_add_site(struct json_node node, const char *site)
{
    char *lines = site ? strdup(site) : NULL, *rest = lines;
    *node.failed |= site && !lines;
    json_add_text(node, "call_site", strsep(&rest, "\n"));
    if (rest && *rest) {
        const struct json_node stack = json_add_array(node, "stack");
        json_add_text(stack, NULL, lines);
        while (rest && *rest)
            json_add_text(stack, NULL, strsep(&rest, "\n"));
    }
    free(lines);
}
