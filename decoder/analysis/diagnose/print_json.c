#include <json-c/json_object.h>
#include <stdlib.h>

#include "decoder/analysis/diagnose/print.h"
#include "decoder/export/records/record_printer.h"

struct document {
    struct diagnosis *diagnosis;
    struct output line; /* Is never written out: it catches what the printer prints. */
    struct record_printer *printer;
    struct json_node records;
    bool *is_described; /* By rank. */
    char **sites;       /* Likewise. */
    struct call call;
    const struct wait *root; /* Of the finding before. */
    struct call root_call;
    struct rank_set ranks;
};

static void add_ranks_if_any(struct json_node node, const char *key, const struct rank_set *ranks)
{
    if (ranks->count > 0)
        json_add_ranks(node, key, ranks);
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

static void add_span(struct json_node node, const char *key, int64_t span_ns)
{
    json_add_optional(node, key, span_ns != NO_TIME, span_ns);
}

static bool add_suspect(struct document *document, struct json_node node, uint32_t rank)
{
    static const char *const states[] = {
        [STATE_SLOW] = "slow", [STATE_HUNG] = "hung", [STATE_STOPPED] = "stopped", [STATE_DEAD] = "dead"};
    struct diagnosis *diagnosis = document->diagnosis;
    const struct suspect suspect = suspect_describe(diagnosis, rank);
    const bool is_first = !document->is_described[rank];
    document->is_described[rank] = true;
    if (is_first) {
        if (!call_find(&document->call, diagnosis, rank, suspect.wait->strand, suspect.wait->sequence))
            return false;
        document->sites[rank] = document->call.site;
        document->call.site = NULL;
    }
    json_add_unsigned(node, "rank", rank);
    json_add_text(node, "host", suspect.process->identity.host);
    json_add_unsigned(node, "pid", suspect.process->identity.pid);
    json_add_bool(node, "dead", suspect.state == STATE_DEAD);
    json_add_text(node, "reason", reason_name(suspect.reason));
    json_add_text(node, "state", states[suspect.state]);
    add_span(node, "silent_ns", suspect.silent_ns);
    add_span(node, "usual_gap_ns", suspect.usual_gap_ns);
    json_add_site(node, document->sites[rank]);
    if (!is_first)
        return true;
    /* Like the records, the stack is given once. */
    if (document->sites[rank])
        document->sites[rank][strcspn(document->sites[rank], "\n")] = '\0';
    document->records = json_add_array(node, "last_records");
    return last_records_walk(diagnosis, suspect.process, add_last_record, document);
}

static bool add_suspects(struct document *document, struct json_node top, const struct finding *finding)
{
    if (!finding_suspects(document->diagnosis, finding, &document->ranks))
        return false;
    const struct json_node suspects = json_add_array(top, "suspects");
    for (size_t i = 0; i < document->ranks.count; i++) {
        if (!add_suspect(document, json_add_object(suspects, NULL), document->ranks.items[i]))
            return false;
    }
    return true;
}

static struct json_node add_wait(struct json_node node, const char *key, const struct wait *wait)
{
    const struct json_node object = json_add_object(node, key);
    json_add_group(object, wait->strand->group);
    json_add_operation(object, wait->strand, wait->sequence);
    return object;
}

static bool add_standings(struct document *document, struct json_node top, const struct wait *wait)
{
    static const char *const gap_keys[] = {[GAP_OVERWRITTEN] = "overwritten",
                                           [GAP_DAMAGED] = "damaged",
                                           [GAP_UNRECORDED] = "unrecorded",
                                           [GAP_EARLY] = "early"};
    const struct tally *tally = wait_tally(&document->diagnosis->waits, wait);
    struct rank_set *ranks = &document->ranks;
    if (!tally || !tally_list(tally, PROGRESS_STARTED, PROGRESS_PASSED, ranks))
        return false;
    add_ranks_if_any(top, "waiting", ranks);
    add_ranks_if_any(top, "stopped", &tally->stopped);
    add_ranks_if_any(top, "posted", &tally->present[PROGRESS_POSTED]);
    if (tally->present[PROGRESS_STARTED].count > 0)
        add_ranks_if_any(top, "not_started", &tally->present[PROGRESS_ISSUED]);
    add_ranks_if_any(top, "failed", &tally->failed);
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
        json_add_ranks(camp, "ranks", &wait->camps.items[i].ranks);
        if (!add_record(document, camp, "record", wait->camps.items[i].record))
            return false;
    }
    return true;
}

static void add_sizes(struct json_node top, const struct wait *wait)
{
    const struct json_node sizes = json_add_array(top, "sizes");
    for (size_t i = 0; i < wait->sizes.count; i++) {
        const struct json_node node = json_add_object(sizes, NULL);
        json_add_unsigned(node, "sender", wait->sizes.items[i].sender);
        json_add_unsigned(node, "receiver", wait->sizes.items[i].receiver);
        json_add_unsigned(node, "sent", wait->sizes.items[i].sent);
        json_add_unsigned(node, "expected", wait->sizes.items[i].expected);
    }
}

static bool add_cause(struct document *document, struct json_node top, const struct wait *root)
{
    const struct json_node cause = add_wait(top, "cause", root);
    json_add_text(cause, "verdict", verdict_name(root->verdict));
    uint32_t rank;
    if (document->root != root && !call_find_waiting(&document->root_call, document->diagnosis, root, &rank))
        return false;
    document->root = root;
    json_add_site(cause, document->root_call.site);
    if (root->cycle.count == 0)
        return true;
    const struct json_node cycle = json_add_array(top, "deadlock");
    for (const struct hop *hop = root->cycle.items; hop < root->cycle.items + root->cycle.count; hop++)
        json_add_ranks(add_wait(cycle, NULL, diagnosis_wait(document->diagnosis, hop->wait)), "ranks",
                       &hop->ranks);
    return true;
}

static bool list_entered(const struct job *job, const struct rank_set *members, struct rank_set *ranks)
{
    ranks->count = 0;
    for (size_t i = 0; i < members->count; i++) {
        if (rank_set_has(&job->entered, members->items[i]) && !ARRAY_PUSH(ranks, members->items[i]))
            return false;
    }
    return true;
}

static bool add_finding(struct document *document, struct json_node top, const struct finding *finding)
{
    const struct diagnosis *diagnosis = document->diagnosis;
    const struct wait *wait = finding->wait;
    json_add_group(top, finding->group);
    if (finding->group->name)
        json_add_text(top, "name", finding->group->name);
    json_add_text(top, "verdict", verdict_name(finding->verdict));
    if (wait)
        json_add_operation(top, wait->strand, wait->sequence);
    else
        json_add_null(top, "sequence");
    if (!add_suspects(document, top, finding) ||
        !tally_missing(&diagnosis->waits.tally, finding->group, &document->ranks))
        return false;
    json_add_ranks(top, "missing", &document->ranks);
    json_add_text(top, "membership", finding->group->is_declared ? "declared" : "inferred");
    json_add_ranks(top, "members", &finding->group->members);
    add_span(top, "waited_ns", wait ? wait->waited_ns : NO_TIME);
    if (!list_entered(&diagnosis->job, &finding->group->members, &document->ranks))
        return false;
    add_ranks_if_any(top, "in_unrecorded_call", &document->ranks);
    if (!wait)
        return true;
    if (wait->sizes.count > 0)
        add_sizes(top, wait);
    return add_cause(document, top, diagnosis_wait(diagnosis, wait->root)) &&
           add_standings(document, top, wait) &&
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
    document.sites = calloc(diagnosis->job.rank_count, sizeof *document.sites);
    bool good =
        document.printer && ((document.is_described && document.sites) || diag_no_memory(trace->diag));
    for (size_t i = 0; good && i < diagnosis->findings.count && output->error == 0; i++) {
        if (!diagnosis_shows_group(diagnosis, diagnosis->findings.items[i].group))
            continue;
        bool failed;
        const struct json_node top = json_start(&failed);
        if (!add_finding(&document, top, &diagnosis->findings.items[i]))
            failed = true;
        good = json_finish(top, output, trace->diag);
    }
    record_printer_free(document.printer);
    free(document.line.buffer);
    free(document.is_described);
    for (uint32_t rank = 0; document.sites && rank < diagnosis->job.rank_count; rank++)
        free(document.sites[rank]);
    free(document.sites);
    call_release(&document.call);
    call_release(&document.root_call);
    free(document.ranks.items);
}
