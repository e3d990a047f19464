/* The parts that all of a diagnosis's JSON outputs share. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_JSON_PARTS_H
#define UTRACE_ANALYSIS_DIAGNOSE_JSON_PARTS_H

#include "decoder/analysis/diagnose/groups.h"
#include "decoder/support/json.h"

void json_add_ranks(struct json_node node, const char *key, const struct rank_set *ranks);
void json_add_group(struct json_node node, const struct group *group);

/* `sequence` and, of a message, `sender`, `receiver` and any `tag`. */
void json_add_operation(struct json_node node, const struct strand *strand, uint64_t sequence);

/* `call_site`, which is null if `site` is, and `stack` if it has several lines. */
void json_add_site(struct json_node node, const char *site);

#endif
