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
    uint64_t page_and_phase;
};

static bool compare_signatures(struct ledger *ledger, const struct stream *stream)
{
    struct strand *strand = stream->strand;
    struct page_key key = {strand, 0};
    uint32_t *page = NULL;
    for (size_t i = 0; i < stream->operations.count; i++) {
        const struct operation *operation = &stream->operations.items[i];
        if (operation->signature == SIGNATURE_NONE || operation->signature_phase > strand->signature_phase)
            continue;
        /* Records of later phases often leave the match fields empty, so only the earliest phase counts. */
        if (operation->signature_phase < strand->signature_phase) {
            strand->signature_phase = operation->signature_phase;
            strand->disputed.count = 0;
        }
        const uint64_t place = operation->sequence % PAGE_SIGNATURES;
        const uint64_t page_and_phase = operation->sequence - place + strand->signature_phase;
        if (!page || key.page_and_phase != page_and_phase) {
            key.page_and_phase = page_and_phase;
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

static bool add_to_runs(struct ledger *ledger, struct part *part, uint64_t sequence, enum progress progress)
{
    struct run *run = part->run_count ? &ledger->runs.items[ledger->runs.count - 1] : NULL;
    if (run && run->progress == progress && run->count < UINT32_MAX) {
        const uint64_t stride = sequence - run_last(run);
        if (run->count == 1 ? stride <= UINT16_MAX : stride == run->stride) {
            run->stride = (uint16_t)stride;
            run->count++;
            return true;
        }
    }
    part->run_count++;
    return ledger->runs.count < UINT32_MAX &&
           ARRAY_PUSH(&ledger->runs, (struct run){sequence, 1, 1, (uint8_t)progress});
}

/* The coverage with the newest loss among the processes that may have taken the stream's steps. */
static const struct coverage *worst_coverage(const struct job *job, uint32_t rank,
                                             const struct stream *stream)
{
    const struct coverage *worst = &job->coverage[stream->process->number];
    for (uint32_t i = 0; stream->has_several_processes && i < job->ranks[rank].process_count; i++) {
        const struct coverage *coverage = &job->coverage[job_processes_of(job, rank)[i]->number];
        worst = coverage->whole_since_ns > worst->whole_since_ns ? coverage : worst;
    }
    return worst;
}

static const struct operation *last_finished(const struct stream *stream)
{
    for (size_t i = stream->operations.count; i-- > 0;) {
        if (operation_has(&stream->operations.items[i], PHASE_FINISHED))
            return &stream->operations.items[i];
    }
    return NULL;
}

/* When the rank issued the newest operation that it finished. */
static int64_t moved_on_ns(const struct history *history)
{
    int64_t newest_ns = NO_TIME;
    for (uint32_t i = 0; i < table_count(&history->streams); i++) {
        const struct operation *operation = last_finished(history_stream(history, i));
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

static enum progress progress_of(const struct operation *operation, const struct evidence *evidence)
{
    if (operation_has(operation, PHASE_FINISHED))
        return PROGRESS_FINISHED;
    if (operation->last_ns >= evidence->whole_since_ns)
        return operation_has(operation, PHASE_STARTED) ? PROGRESS_STARTED : PROGRESS_ISSUED;
    /* The usual case: the lane of the thread that sees operations finish reaches less far back. */
    if (evidence->last_finished && evidence->last_finished > operation)
        return PROGRESS_FINISHED;
    return operation->last_ns < evidence->moved_on_ns ? PROGRESS_PASSED : PROGRESS_DOUBTFUL;
}

static bool add_part(struct ledger *ledger, uint32_t rank, const struct stream *stream, int64_t moved_on)
{
    const struct coverage *coverage = worst_coverage(ledger->job, rank, stream);
    const struct evidence evidence = {coverage->whole_since_ns, moved_on, last_finished(stream)};
    const struct operation *last = &stream->operations.items[stream->operations.count - 1];
    struct part part = {
        .process = stream->process,
        .mark_ns = evidence.last_finished ? evidence.last_finished->last_ns : last->first_ns,
        .rank = rank,
        .first_run = (uint32_t)ledger->runs.count,
        .side = (uint8_t)stream->side,
        .first_phase = PHASE_NONE,
        .gap = (uint8_t)(coverage->whole_since_ns == NO_TIME ? GAPS : coverage->gap),
    };
    bool waits = false;
    for (const struct operation *operation = stream->operations.items; operation <= last; operation++) {
        const enum progress progress = progress_of(operation, &evidence);
        if (!add_to_runs(ledger, &part, operation->sequence, progress))
            return false;
        if (!waits && progress != PROGRESS_FINISHED) {
            waits = true;
            part.signature =
                operation->signature_phase == PHASE_ISSUED ? operation->signature : SIGNATURE_NONE;
        }
        stream->strand->has_starts |= operation_has(operation, PHASE_STARTED);
        const enum phase phase = operation_first_phase(operation);
        if (phase < part.first_phase) {
            part.first_phase = (uint8_t)phase;
            part.is_anchored = false;
        }
        if (!part.is_anchored && phase == part.first_phase &&
            operation->first_ns >= evidence.whole_since_ns) {
            part.is_anchored = true;
            part.anchor = operation->sequence;
        }
    }
    struct strand *strand = stream->strand;
    if (part.first_phase < strand->first_phase)
        strand->first_phase = part.first_phase;
    strand->numbers_repeat |= stream->numbers_repeat;
    return ARRAY_PUSH(&strand->parts, part) && (strand->is_channel || compare_signatures(ledger, stream));
}

static bool is_all_finished(const struct stream *stream)
{
    for (size_t i = 0; i < stream->operations.count; i++) {
        if (!operation_has(&stream->operations.items[i], PHASE_FINISHED))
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
        struct coverage *coverage = &ledger->job->coverage[stream->process->number];
        coverage->shares_a_group |= !coverage->is_forked;
        own->has_unfiled_channels = true;
        return true;
    }
    stream->strand = groups_add_strand(&ledger->groups, &stream->key, stream->object);
    return stream->strand != NULL;
}

/* A second reading adds only what the first left out, and another rank has since made a strand for. */
static bool add_rank(struct ledger *ledger, uint32_t rank, bool is_second_reading)
{
    struct history history;
    bool good = history_read(&history, ledger->job, &ledger->groups, rank);
    const int64_t moved_on = good ? moved_on_ns(&history) : NO_TIME;
    const uint32_t count = table_count(&history.streams);
    for (uint32_t i = 0; good && i < count; i++) {
        struct stream *stream = history_stream(&history, i);
        good = is_second_reading || file_stream(ledger, rank, stream, count > STREAMS_KEPT_MAX);
        if (good && stream->strand && !(is_second_reading && strand_part(stream->strand, rank, stream->side)))
            good = add_part(ledger, rank, stream, moved_on);
        good = good || diag_no_memory(ledger->groups.diag);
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
            good = ARRAY_PUSH(&ranks, other) || diag_no_memory(ledger->groups.diag);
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

static bool has_unforked_part(const struct ledger *ledger, const struct strand *strand)
{
    for (size_t i = 0; i < strand->parts.count; i++) {
        if (!part_coverage(ledger, &strand->parts.items[i])->is_forked)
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
        ranks_are_forked = !has_unforked_part(ledger, table_value(strands, i));
    for (uint32_t i = 0; i < table_count(strands); i++) {
        const struct strand *strand = table_value(strands, i);
        if (strand->group->recorders.count == 1 || !(ranks_are_forked || has_unforked_part(ledger, strand)))
            continue;
        for (size_t j = 0; j < strand->parts.count; j++)
            part_coverage(ledger, &strand->parts.items[j])->shares_a_group = true;
    }
}

static void finish_strand(const struct ledger *ledger, struct strand *strand)
{
    if (strand->numbers_repeat)
        strand->disputed.count = 0;
    ARRAY_SORT(&strand->disputed, compare_sequences);
    strand->leader = strand->parts.items;
    for (size_t i = 1; i < strand->parts.count; i++) {
        if (part_last(ledger, &strand->parts.items[i]) > part_last(ledger, strand->leader))
            strand->leader = &strand->parts.items[i];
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
    return groups_finish(&ledger->groups) || diag_no_memory(job->trace->diag);
}

void ledger_release(struct ledger *ledger)
{
    groups_release(&ledger->groups);
    table_release(&ledger->signatures);
    free(ledger->runs.items);
}

static int compare_rank_to_part(const void *rank, const void *part)
{
    return COMPARE(*(const uint32_t *)rank, ((const struct part *)part)->rank);
}

const struct part *strand_part(const struct strand *strand, uint32_t rank, enum side side)
{
    if (!strand->is_channel)
        return bsearch(&rank, strand->parts.items, strand->parts.count, sizeof(struct part),
                       compare_rank_to_part);
    for (size_t i = 0; i < strand->parts.count; i++) {
        if (strand->parts.items[i].side == side)
            return &strand->parts.items[i];
    }
    return NULL;
}

bool strand_is_disputed(const struct strand *strand, uint64_t sequence)
{
    return strand->disputed.count > 0 && bsearch(&sequence, strand->disputed.items, strand->disputed.count,
                                                 sizeof sequence, compare_sequences);
}

const struct run *part_find_run(const struct ledger *ledger, const struct part *part, bool finished)
{
    for (uint32_t i = 0; i < part->run_count; i++) {
        const struct run *run = part_runs(ledger, part) + (finished ? part->run_count - 1 - i : i);
        if ((run->progress == PROGRESS_FINISHED) == finished)
            return run;
    }
    return NULL;
}

static int compare_sequence_to_run(const void *sequence, const void *run)
{
    const uint64_t wanted = *(const uint64_t *)sequence;
    return wanted < ((const struct run *)run)->first ? -1 : wanted > run_last(run);
}

enum progress part_progress(const struct ledger *ledger, const struct part *part, uint64_t sequence)
{
    const struct run *run =
        bsearch(&sequence, part_runs(ledger, part), part->run_count, sizeof *run, compare_sequence_to_run);
    return run && (sequence - run->first) % run->stride == 0 ? run->progress : PROGRESS_ABSENT;
}
