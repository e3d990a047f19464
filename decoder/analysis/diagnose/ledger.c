#include "decoder/analysis/diagnose/ledger.h"

#include <stdlib.h>

#include "decoder/analysis/diagnose/history.h"
#include "decoder/support/progress.h"

enum {
    PAGE_SIGNATURES = 32,
    /* A rank with more, as in an all-to-all, keeps only the channels in which one end waits. */
    STREAMS_KEPT_MAX = 64,
};

/* Names the signatures of PAGE_SIGNATURES consecutive collectives, as the first rank to have each gave them.
 */
struct page_key {
    const struct strand *strand;
    uint64_t page_and_stage;
};

static bool compare_signatures(struct ledger *ledger, const struct stream *stream)
{
    struct strand *strand = stream->strand;
    struct page_key key = {strand, 0};
    uint32_t *page = NULL;
    for (size_t i = 0; i < stream->operations.count; i++) {
        const struct operation *operation = &stream->operations.items[i];
        if (operation->signature == SIGNATURE_NONE || operation->signature_stage > strand->signature_stage)
            continue;
        /* Records of later phases often leave the match fields empty, so only the earliest phase counts. */
        if (operation->signature_stage < strand->signature_stage) {
            strand->signature_stage = operation->signature_stage;
            strand->disputed.count = 0;
        }
        const uint64_t place = operation->sequence % PAGE_SIGNATURES;
        const uint64_t page_and_stage = operation->sequence - place + strand->signature_stage;
        if (!page || key.page_and_stage != page_and_stage) {
            key.page_and_stage = page_and_stage;
            page = table_put(&ledger->signatures, &key, sizeof key);
            if (!page)
                return false;
        }
        if (page[place] == SIGNATURE_NONE) {
            page[place] = operation->signature;
        } else if (page[place] != operation->signature && page[place] != SIGNATURE_DISPUTED) {
            page[place] = SIGNATURE_DISPUTED;
            if (!ARRAY_PUSH(&strand->disputed, operation->sequence))
                return false;
        }
    }
    return true;
}

static bool add_to_runs(struct ledger *ledger, struct part *part, const struct operation *operation,
                        enum progress progress)
{
    const uint64_t sequence = operation->sequence;
    const bool has_failed = operation_has(operation, UT_PHASE_FAILED);
    struct run *run = part->run_count ? &ledger->runs.items[ledger->runs.count - 1] : NULL;
    if (run && run->progress == progress && run->has_failed == has_failed && run->count < UINT32_MAX) {
        const uint64_t stride = sequence - run_last(run);
        if (run->count == 1 ? stride <= UINT16_MAX : stride == run->stride) {
            run->stride = (uint16_t)stride;
            run->count++;
            return true;
        }
    }
    part->run_count++;
    return ledger->runs.count < UINT32_MAX &&
           ARRAY_PUSH(&ledger->runs, (struct run){sequence, 1, 1, (uint8_t)progress, has_failed});
}

/* The coverage with the newest loss among the processes that may have taken the stream's steps. */
static const struct coverage *worst_coverage(const struct job *job, uint32_t rank,
                                             const struct stream *stream)
{
    const struct coverage *worst = stream->coverage;
    for (uint32_t i = 0; stream->has_several_processes && i < job->ranks[rank].process_count; i++) {
        const struct coverage *coverage = &job->coverage[job_processes_of(job, rank)[i]->number];
        worst = coverage->whole_since_ns > worst->whole_since_ns ? coverage : worst;
    }
    return worst;
}

static const struct operation *last_finished(const struct stream *stream)
{
    for (size_t i = stream->operations.count; i-- > 0;) {
        if (operation_has(&stream->operations.items[i], UT_PHASE_FINISHED))
            return &stream->operations.items[i];
    }
    return NULL;
}

/* When the rank issued the newest operation that it finished. */
static int64_t moved_on_ns(const struct history *history)
{
    int64_t newest_ns = NO_TIME;
    for (size_t i = 0; i < history->list.count; i++) {
        const struct operation *operation = last_finished(history->list.items[i]);
        if (operation && operation->first_ns > newest_ns)
            newest_ns = operation->first_ns;
    }
    return newest_ns;
}

/* What decides whether an operation with no record of its end is truly unfinished. */
struct evidence {
    int64_t whole_since_ns;
    int64_t moved_on_ns;
    const struct operation *last_finished;
};

static enum progress progress_if_whole(const struct operation *operation)
{
    if (operation_has(operation, UT_PHASE_STARTED))
        return PROGRESS_STARTED;
    if (operation->phases & (PHASE_BIT(ISSUED) | PHASE_BIT(WAITING)))
        return PROGRESS_ISSUED;
    if (operation->phases & (PHASE_BIT(WAITING_ANY) | PHASE_BIT(POLLING)))
        return PROGRESS_WATCHED;
    return operation_has(operation, UT_PHASE_QUEUED) ? PROGRESS_QUEUED : PROGRESS_POSTED;
}

static enum progress progress_of_failed(const struct operation *operation, const struct evidence *evidence)
{
    if (operation->last_ns < evidence->moved_on_ns)
        return PROGRESS_ABANDONED;
    if (operation_has(operation, UT_PHASE_STARTED))
        return PROGRESS_STARTED;
    /* It must not pass for one that never started if the record of that may be lost. */
    const bool is_whole =
        (operation->phases & ISSUE_PHASES) && operation->first_ns >= evidence->whole_since_ns;
    return is_whole ? PROGRESS_ISSUED : PROGRESS_WATCHED;
}

static enum progress progress_of(const struct operation *operation, const struct evidence *evidence)
{
    if (operation_has(operation, UT_PHASE_FAILED))
        return progress_of_failed(operation, evidence);
    if (operation_has(operation, UT_PHASE_FINISHED))
        return PROGRESS_FINISHED;
    const enum progress progress = progress_if_whole(operation);
    /* An operation whose end is never recorded has ended if a later one has. */
    const bool is_overtaken = evidence->last_finished && evidence->last_finished > operation;
    if (progress == PROGRESS_QUEUED)
        return is_overtaken ? PROGRESS_FINISHED : progress;
    /* The record of a wait is the newest of its thread, and so is never overwritten. */
    if (operation->last_ns >= evidence->whole_since_ns ||
        (progress == PROGRESS_POSTED && evidence->whole_since_ns != ANY_TIME))
        return progress;
    /* The usual case: the lane of the thread that sees operations finish reaches less far back. */
    if (is_overtaken)
        return PROGRESS_FINISHED;
    return operation->last_ns < evidence->moved_on_ns ? PROGRESS_PASSED : PROGRESS_DOUBTFUL;
}

static void note_unfinished(struct part *part, struct rank *rank, const struct operation *operation,
                            enum progress progress)
{
    rank->wait_count += progress <= PROGRESS_PASSED;
    rank->has_failed |= operation_has(operation, UT_PHASE_FAILED) && progress != PROGRESS_ABANDONED;
    if (part->signature == SIGNATURE_NONE && operation->signature_stage == STAGE_ISSUE)
        part->signature = operation->signature;
    /* Of queued operations, only the last is known to be no older than the wait. */
    if (progress == PROGRESS_POSTED || (part->waited_ns != NO_TIME && progress != PROGRESS_QUEUED))
        return;
    const bool has_ended = operation_has(operation, UT_PHASE_FAILED);
    const int64_t until_ns = has_ended ? operation->last_ns : part->coverage->seen_ns;
    if (until_ns > operation->since_ns && progress != PROGRESS_PASSED)
        part->waited_ns = until_ns - operation->since_ns;
}

static void note_anchor(struct part *part, const struct operation *operation, int64_t whole_since_ns)
{
    const enum stage stage = operation_first_stage(operation);
    if (stage < part->first_stage) {
        part->first_stage = (uint8_t)stage;
        part->is_anchored = false;
    }
    if (!part->is_anchored && stage == part->first_stage && operation->first_ns >= whole_since_ns) {
        part->is_anchored = true;
        part->anchor = operation->sequence;
    }
}

static bool add_part(struct ledger *ledger, uint32_t rank, const struct stream *stream, int64_t moved_on)
{
    const struct coverage *coverage = worst_coverage(ledger->job, rank, stream);
    const struct evidence evidence = {coverage->whole_since_ns, moved_on, last_finished(stream)};
    const struct operation *last = &stream->operations.items[stream->operations.count - 1];
    struct part part = {
        .coverage = stream->coverage,
        .mark_ns = evidence.last_finished ? evidence.last_finished->last_ns : last->first_ns,
        .waited_ns = NO_TIME,
        .rank = rank,
        .first_run = ledger->runs.count,
        .side = (uint8_t)stream->side,
        .first_stage = STAGE_NONE,
        .gap = (uint8_t)(coverage->whole_since_ns == NO_TIME ? GAPS : coverage->gap),
    };
    for (const struct operation *operation = stream->operations.items; operation <= last; operation++) {
        const enum progress progress = progress_of(operation, &evidence);
        if (!add_to_runs(ledger, &part, operation, progress))
            return false;
        if (progress != PROGRESS_FINISHED)
            note_unfinished(&part, &ledger->job->ranks[rank], operation, progress);
        note_anchor(&part, operation, evidence.whole_since_ns);
    }
    struct strand *strand = stream->strand;
    if (part.first_stage < strand->first_stage)
        strand->first_stage = part.first_stage;
    if (strand->is_channel && part.signature != SIGNATURE_NONE)
        strand->signature_stage = STAGE_ISSUE;
    strand->has_starts |= (stream->phases & PHASE_BIT(STARTED)) != 0;
    strand->has_posts |= (stream->phases & POST_PHASES) != 0;
    strand->numbers_repeat |= stream->numbers_repeat;
    /* Most strands have two parts or a few, and a job can have millions. */
    if (strand->parts.capacity == 0 && (strand->parts.items = malloc(2 * sizeof part)))
        strand->parts.capacity = 2;
    return ARRAY_PUSH(&strand->parts, part) && (strand->is_channel || compare_signatures(ledger, stream));
}

static bool is_all_finished(const struct stream *stream)
{
    for (size_t i = 0; i < stream->operations.count; i++) {
        if (!operation_has(&stream->operations.items[i], UT_PHASE_FINISHED))
            return false;
    }
    return true;
}

static bool file_stream(struct ledger *ledger, uint32_t rank, struct stream *stream, bool is_one_of_many)
{
    struct rank *own = &ledger->job->ranks[rank];
    own->has_operations = true;
    struct rank_set *recorders = &stream->key.group->recorders;
    if ((recorders->count == 0 || recorders->items[recorders->count - 1] != rank) &&
        !ARRAY_PUSH(recorders, rank))
        return false;
    if (is_one_of_many && stream->side != SIDE_MEMBER && is_all_finished(stream)) {
        stream->coverage->shares_a_group |= !stream->coverage->is_forked;
        own->has_unfiled_channels = true;
        return true;
    }
    stream->strand = groups_add_strand(&ledger->groups, &stream->key, stream->object);
    return stream->strand != NULL;
}

static void describe_rank(struct rank *rank, const struct history *history)
{
    unsigned phases = 0;
    for (size_t i = 0; i < history->list.count; i++)
        phases |= history->list.items[i]->phases;
    rank->omits_starts = (phases & PHASE_BIT(FINISHED)) && !(phases & PHASE_BIT(STARTED));
    rank->omits_ends = phases & PHASE_BIT(QUEUED);
}

/* A second reading adds only what the first left out, and another rank has since made a strand for. */
static bool add_rank(struct ledger *ledger, uint32_t rank, bool is_second_reading)
{
    struct history history;
    bool good = history_read(&history, ledger->job, &ledger->groups, rank);
    const int64_t moved_on = moved_on_ns(&history);
    const size_t count = history.list.count;
    describe_rank(&ledger->job->ranks[rank], &history);
    if (good && history.has_entered && !is_second_reading)
        good = ARRAY_PUSH(&ledger->job->entered, rank);
    for (size_t i = 0; good && i < count; i++) {
        struct stream *stream = history.list.items[i];
        good = is_second_reading || file_stream(ledger, rank, stream, count > STREAMS_KEPT_MAX);
        if (good && stream->strand && !(is_second_reading && strand_part(stream->strand, rank, stream->side)))
            good = add_part(ledger, rank, stream, moved_on);
    }
    history_release(&history);
    return good;
}

static bool add_other_ends(struct ledger *ledger)
{
    struct rank_set ranks = {0};
    bool good = true;
    for (uint32_t i = 0; good && i < table_count(&ledger->groups.strands); i++) {
        const struct strand *strand = table_value(&ledger->groups.strands, i);
        const uint32_t other = strand->parts.items[0].side == SIDE_SENDER ? strand->receiver : strand->sender;
        if (strand->parts.count == 1 && job_rank(ledger->job, other)->has_unfiled_channels)
            good = ARRAY_PUSH(&ranks, other);
    }
    rank_set_sort(&ranks);
    for (size_t i = 0; good && i < ranks.count; i++)
        good = add_rank(ledger, ranks.items[i], true);
    free(ranks.items);
    return good;
}

static int compare_sequences(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool has_unforked_part(const struct strand *strand)
{
    for (size_t i = 0; i < strand->parts.count; i++) {
        if (!strand->parts.items[i].coverage->is_forked)
            return true;
    }
    return false;
}

/* A group of forked processes alone is one of helpers, unless the ranks themselves were forked. */
static void mark_shared_groups(struct ledger *ledger)
{
    const struct table *strands = &ledger->groups.strands;
    bool ranks_are_forked = true;
    for (uint32_t i = 0; ranks_are_forked && i < table_count(strands); i++)
        ranks_are_forked = !has_unforked_part(table_value(strands, i));
    for (uint32_t i = 0; i < table_count(strands); i++) {
        const struct strand *strand = table_value(strands, i);
        if (strand->group->recorders.count == 1 || !(ranks_are_forked || has_unforked_part(strand)))
            continue;
        for (size_t j = 0; j < strand->parts.count; j++)
            strand->parts.items[j].coverage->shares_a_group = true;
    }
}

static void finish_strand(const struct ledger *ledger, struct strand *strand)
{
    if (strand->numbers_repeat)
        strand->disputed.count = 0;
    ARRAY_SORT(&strand->disputed, compare_sequences);
    strand->leader = strand->parts.items;
    for (size_t i = 0; i < strand->parts.count; i++) {
        struct part *part = &strand->parts.items[i];
        part->runs = ledger->runs.items + part->first_run;
        if (part_last(part) > part_last(strand->leader))
            strand->leader = part;
    }
}

bool ledger_read(struct ledger *ledger, struct job *job)
{
    *ledger = (struct ledger){.job = job, .signatures = {.value_size = PAGE_SIGNATURES * sizeof(uint32_t)}};
    if (!groups_start(&ledger->groups, job))
        return false;
    for (uint32_t rank = 0; rank < job->rank_count; rank++) {
        if (job->ranks[rank].process_count == 0)
            continue;
        progress_show("reading ranks", rank, job->rank_count);
        if (!add_rank(ledger, rank, false))
            return false;
    }
    table_release(&ledger->signatures);
    if (!add_other_ends(ledger))
        return false;
    for (uint32_t i = 0; i < table_count(&ledger->groups.strands); i++)
        finish_strand(ledger, table_value(&ledger->groups.strands, i));
    mark_shared_groups(ledger);
    return groups_finish(&ledger->groups);
}

void ledger_release(struct ledger *ledger)
{
    groups_release(&ledger->groups);
    table_release(&ledger->signatures);
    free(ledger->runs.items);
}

bool strand_is_disputed(const struct strand *strand, uint64_t sequence)
{
    return strand->disputed.count > 0 && bsearch(&sequence, strand->disputed.items, strand->disputed.count,
                                                 sizeof sequence, compare_sequences);
}
