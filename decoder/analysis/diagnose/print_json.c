#include <json-c/json_object.h>
#include <stdlib.h>

#include "decoder/analysis/diagnose/last_records.h"
#include "decoder/analysis/diagnose/print.h"
#include "decoder/export/records/record_printer.h"
#include "decoder/support/json.h"

struct document {
    struct diagnosis *diagnosis;
    struct output line; /* Is never written out: it catches what the printer prints. */
    struct record_printer *printer;
    struct json_node records;
    bool *is_described; /* By rank. */
    struct tally tally;
    struct rank_set ranks;
};

static void add_ranks(struct json_node node, const char *key, const struct rank_set *ranks)
{
    const struct json_node array = json_add_array(node, key);
    for (size_t i = 0; i < ranks->count; i++)
        json_add_unsigned(array, NULL, ranks->items[i]);
}

static void add_ranks_if_any(struct json_node node, const char *key, const struct rank_set *ranks)
{
    if (ranks->count > 0)
        add_ranks(node, key, ranks);
}

/* As `utrace decode` prints it, or null if that is longer than an output's buffer. */
static bool add_record(struct document *document, struct json_node node, const char *key,
                       const struct record *record)
{
    struct output *line = &document->line;
    line->next = line->buffer;
    line->error = 0;
    if (!record_printer_print(document->printer, record)) {
        json_add_null(node, key);
        return line->error != 0;
    }
    const struct json_node object = json_add_object(node, key);
    char *text = object.value ? strndup(line->buffer, (size_t)(line->next - line->buffer) - 1) : NULL;
    if (text)
        json_object_set_serializer(object.value, json_object_userdata_to_json_string, text,
                                   json_object_free_userdata);
    return text != NULL;
}

static bool add_last_record(void *context, const struct record *record, bool is_first)
{
    (void)is_first;
    struct document *document = context;
    return add_record(document, document->records, NULL, record);
}

static bool add_suspects(struct document *document, struct json_node top, const struct finding *finding)
{
    struct diagnosis *diagnosis = document->diagnosis;
    if (!finding_suspects(diagnosis, finding, &document->ranks))
        return false;
    const struct json_node suspects = json_add_array(top, "suspects");
    for (size_t i = 0; i < document->ranks.count; i++) {
        const uint32_t rank = document->ranks.items[i];
        const struct trace_process *process = suspect_process(diagnosis, finding->wait, rank);
        const struct json_node suspect = json_add_object(suspects, NULL);
        json_add_unsigned(suspect, "rank", rank);
        json_add_text(suspect, "host", process->identity.host);
        json_add_unsigned(suspect, "pid", process->identity.pid);
        json_add_bool(suspect, "dead", diagnosis->job.coverage[process->number].is_dead);
        if (document->is_described[rank])
            continue;
        document->is_described[rank] = true;
        document->records = json_add_array(suspect, "last_records");
        if (!last_records_walk(diagnosis->job.trace, process, add_last_record, document))
            return false;
    }
    return true;
}

static void add_group(struct json_node node, const struct group *group)
{
    const char *text = group->text ? group->text : ut_field_value_name(group->field, group->number);
    if (text)
        json_add_text(node, "group", text);
    else if (ut_type_is_signed(group->field->type))
        json_add_signed(node, "group", (int64_t)group->number);
    else
        json_add_unsigned(node, "group", group->number);
}

static void add_operation(struct json_node node, const struct wait *wait)
{
    json_add_unsigned(node, "sequence", wait->sequence);
    if (wait->strand->is_channel) {
        json_add_optional(node, "sender", wait->strand->sender != NO_PEER, wait->strand->sender);
        json_add_unsigned(node, "receiver", wait->strand->receiver);
    }
}

static struct json_node add_wait(struct json_node node, const char *key, const struct wait *wait)
{
    const struct json_node object = json_add_object(node, key);
    add_group(object, wait->strand->group);
    add_operation(object, wait);
    return object;
}

static bool add_standings(struct document *document, struct json_node top, const struct wait *wait)
{
    static const char *const gap_keys[] = {[GAP_OVERWRITTEN] = "overwritten",
                                           [GAP_DAMAGED] = "damaged",
                                           [GAP_UNRECORDED] = "unrecorded",
                                           [GAP_EARLY] = "early"};
    const struct tally *tally = &document->tally;
    struct rank_set *ranks = &document->ranks;
    if (!wait_tally(&document->diagnosis->waits, wait, &document->tally) ||
        !tally_list(tally, PROGRESS_STARTED, PROGRESS_PASSED, ranks))
        return false;
    add_ranks_if_any(top, "waiting", ranks);
    add_ranks_if_any(top, "stopped", &tally->stopped);
    if (wait->strand->numbers_repeat)
        return true;
    ranks->count = 0;
    if (!rank_set_append(ranks, &tally->behind) || !rank_set_append(ranks, &tally->skipped))
        return false;
    rank_set_sort(ranks);
    add_ranks_if_any(top, "never_issued", ranks);
    for (enum gap gap = 0; gap < COUNT_OF(gap_keys); gap++)
        add_ranks_if_any(top, gap_keys[gap], &tally->unknown[gap]);
    return true;
}

static bool add_camps(struct document *document, struct json_node top, const struct wait *wait)
{
    const struct json_node camps = json_add_array(top, "camps");
    for (size_t i = 0; i < wait->camps.count; i++) {
        const struct json_node camp = json_add_object(camps, NULL);
        add_ranks(camp, "ranks", &wait->camps.items[i].ranks);
        if (!add_record(document, camp, "record", &wait->camps.items[i].record))
            return false;
    }
    return true;
}

static void add_cause(const struct diagnosis *diagnosis, struct json_node top, const struct wait *root)
{
    const struct json_node cause = add_wait(top, "cause", root);
    json_add_text(cause, "verdict", verdict_name(root->verdict));
    if (root->cycle.count == 0)
        return;
    const struct json_node cycle = json_add_array(top, "deadlock");
    for (const struct hop *hop = root->cycle.items; hop < root->cycle.items + root->cycle.count; hop++)
        add_ranks(add_wait(cycle, NULL, diagnosis_wait(diagnosis, hop->wait)), "ranks", &hop->ranks);
}

static bool add_finding(struct document *document, struct json_node top, const struct finding *finding)
{
    const struct diagnosis *diagnosis = document->diagnosis;
    const struct wait *wait = finding->wait;
    add_group(top, finding->group);
    if (finding->group->name)
        json_add_text(top, "name", finding->group->name);
    json_add_text(top, "verdict", verdict_name(finding->verdict));
    if (wait)
        add_operation(top, wait);
    else
        json_add_null(top, "sequence");
    if (!add_suspects(document, top, finding) ||
        !group_missing(finding->group, &diagnosis->job, &diagnosis->waits.outsiders, &document->ranks))
        return false;
    add_ranks(top, "missing", &document->ranks);
    json_add_text(top, "membership", finding->group->is_declared ? "declared" : "inferred");
    add_ranks(top, "members", &finding->group->members);
    if (!wait)
        return true;
    add_cause(diagnosis, top, diagnosis_wait(diagnosis, wait->root));
    return add_standings(document, top, wait) &&
           (wait->verdict != VERDICT_MISMATCH || add_camps(document, top, wait));
}

void diagnosis_print_json(struct diagnosis *diagnosis, struct output *output)
{
    struct trace *trace = diagnosis->job.trace;
    struct document document = {.diagnosis = diagnosis};
    if (!output_open(&document.line, NULL, trace->diag))
        return;
    document.line.fd = -1;
    const struct print_options options = {.format = RECORD_FORMAT_JSON};
    document.printer = record_printer_create(trace, &options, &document.line);
    document.is_described = calloc(diagnosis->job.rank_count, sizeof *document.is_described);
    bool good = document.printer && (document.is_described || diag_no_memory(trace->diag));
    for (size_t i = 0; good && i < diagnosis->findings.count && output->error == 0; i++) {
        bool failed;
        const struct json_node top = json_start(&failed);
        if (!add_finding(&document, top, &diagnosis->findings.items[i]))
            failed = true;
        good = json_finish(top, output, trace->diag);
    }
    record_printer_free(document.printer);
    free(document.line.buffer);
    free(document.is_described);
    free(document.ranks.items);
    tally_release(&document.tally);
}
