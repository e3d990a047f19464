/* Lists each rank's unfinished operations. Ranks with the same list share it. */
#include <inttypes.h>
#include <stdlib.h>

#include "decoder/analysis/diagnose/print.h"

enum {
    /* Each call that is shown costs a reading of its rank. */
    CALLS_PER_LIST_MAX = 16,
};

/* Operations in a row. It has no padding, since lists are compared as bytes. */
struct item {
    const struct strand *strand; /* Null for a call whose partners are not recorded. */
    struct run run;
    uint32_t signature;
    uint32_t side;
};

typedef ARRAY_OF(struct item) item_list;

struct listing {
    struct diagnosis *diagnosis;
    struct output *output;
    struct table lists; /* To the ranks that have it. */
    struct call call;
};

static const char *state_of(const struct item *item)
{
    static const char *const names[PROGRESS_ABSENT] = {[PROGRESS_STARTED] = "started",
                                                       [PROGRESS_ISSUED] = "waiting",
                                                       [PROGRESS_WATCHED] = "waiting",
                                                       [PROGRESS_POSTED] = "posted"};
    if (!item->strand || item->run.has_failed)
        return item->strand ? "failed" : "entered";
    return names[item->run.progress] ? names[item->run.progress] : "unknown";
}

static bool add_part(item_list *list, const struct strand *strand, const struct part *part)
{
    for (uint32_t i = 0; i < part->run_count; i++) {
        struct run run = part->runs[i];
        /* Where no end is recorded, all but the last have most likely ended. */
        if (run.progress == PROGRESS_QUEUED)
            run = (struct run){run_last(&run), 1, 1, run.progress, false};
        if (run.progress != PROGRESS_FINISHED &&
            (run.progress != PROGRESS_QUEUED || i == part->run_count - 1) &&
            !ARRAY_PUSH(list, (struct item){strand, run, part->signature, part->side}))
            return false;
    }
    return true;
}

static bool gather(const struct groups *groups, item_list *by_rank)
{
    for (size_t i = 0; i < groups->list.count; i++) {
        for (size_t j = 0; j < groups->list.items[i]->strands.count; j++) {
            const struct strand *strand = groups->list.items[i]->strands.items[j];
            for (size_t k = 0; k < strand->parts.count; k++) {
                if (!add_part(&by_rank[strand->parts.items[k].rank], strand, &strand->parts.items[k]))
                    return false;
            }
        }
    }
    return true;
}

static bool fold(struct listing *listing)
{
    const struct job *job = &listing->diagnosis->job;
    item_list *by_rank = calloc(job->rank_count + 1, sizeof *by_rank);
    bool good = by_rank && gather(&listing->diagnosis->ledger.groups, by_rank);
    for (uint32_t rank = 0; by_rank && rank < job->rank_count; rank++) {
        item_list *list = &by_rank[rank];
        good = good && (!rank_set_has(&job->entered, rank) || ARRAY_PUSH(list, (struct item){0}));
        if (good && job->ranks[rank].process_count > 0 && diagnosis_shows(listing->diagnosis, rank)) {
            struct rank_set *ranks = table_put(&listing->lists, list->items ? (void *)list->items : "",
                                               list->count * sizeof(struct item));
            good = ranks && ARRAY_PUSH(ranks, rank);
        }
        free(list->items);
    }
    free(by_rank);
    return good;
}

static bool find_call(struct listing *listing, const struct item *item, size_t index, uint32_t rank)
{
    if (index < CALLS_PER_LIST_MAX)
        return call_find(&listing->call, listing->diagnosis, rank, item->strand, item->run.first);
    call_release(&listing->call);
    return true;
}

static const char *site_of(const struct listing *listing, const struct item *item)
{
    return !item->strand || listing->call.is_of_the_operation ? listing->call.site : NULL;
}

static bool print_item(struct listing *listing, const struct item *item)
{
    struct output *output = listing->output;
    output_format(output, "  %-9s", state_of(item));
    if (item->strand) {
        output_string(output, item->side == SIDE_MEMBER   ? ""
                              : item->side == SIDE_SENDER ? "send of "
                                                          : "receive of ");
        say_operation(output, item->strand, item->run.first, true);
        if (item->run.count > 1)
            output_format(output, ", and %u more up to %" PRIu64, item->run.count - 1, run_last(&item->run));
    } else {
        output_string(output, "a call whose partners are not recorded");
    }
    if (listing->call.is_of_the_operation && listing->call.roles->matches.count > 0) {
        output_char(output, ':');
        if (!say_matches(output, listing->diagnosis, listing->call.roles, listing->call.record))
            return false;
    }
    if (site_of(listing, item)) {
        output_string(output, ", at ");
        say_site(output, listing->call.site);
    }
    output_char(output, '\n');
    return true;
}

static void add_json_item(const struct listing *listing, struct json_node array, const struct item *item)
{
    const struct json_node node = json_add_object(array, NULL);
    json_add_text(node, "state", state_of(item));
    if (item->strand) {
        json_add_group(node, item->strand->group);
        json_add_operation(node, item->strand, item->run.first);
        json_add_unsigned(node, "count", item->run.count);
    }
    json_add_site(node, site_of(listing, item));
}

static bool print_list(struct listing *listing, uint32_t number, bool as_json)
{
    size_t size;
    const struct item *items = table_key(&listing->lists, number, &size);
    const struct rank_set *ranks = table_value(&listing->lists, number);
    bool good = true, failed;
    struct json_node top = {0}, array = {0};
    if (as_json) {
        top = json_start(&failed);
        json_add_ranks(top, "ranks", ranks);
        array = json_add_array(top, "pending");
    } else {
        output_format(listing->output, "%s:%s\n", RANK_TEXT(ranks), size > 0 ? "" : " nothing");
    }
    for (size_t i = 0; good && i < size / sizeof *items; i++) {
        good =
            find_call(listing, &items[i], i, ranks->items[0]) && (as_json || print_item(listing, &items[i]));
        if (as_json)
            add_json_item(listing, array, &items[i]);
    }
    return (!as_json || json_finish(top, listing->output, listing->diagnosis->job.trace->diag)) && good;
}

void diagnosis_print_pending(struct diagnosis *diagnosis, bool as_json, struct output *output)
{
    struct listing listing = {
        .diagnosis = diagnosis, .output = output, .lists = {.value_size = sizeof(struct rank_set)}};
    bool good = fold(&listing);
    for (uint32_t i = 0; i < table_count(&listing.lists); i++) {
        good = good && output->error == 0 && print_list(&listing, i, as_json);
        free(((struct rank_set *)table_value(&listing.lists, i))->items);
    }
    const struct rank_set *missing = &diagnosis->waits.tally.outsiders.by_gap[GAP_NO_DUMP];
    if (!good)
        diagnosis_fail(diagnosis, output);
    else if (missing->count > 0)
        diag_warning(diagnosis->job.trace->diag, "there is no dump of %s", RANK_TEXT(missing));
    table_release(&listing.lists);
    call_release(&listing.call);
}
