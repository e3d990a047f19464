#include "decoder/analysis/diagnose/stages.h"

#include <stdlib.h>
#include <string.h>

#include "decoder/analysis/diagnose/steps.h"

struct operation_key {
    const struct strand *strand;
    uint64_t sequence;
};

struct member_key {
    const struct wait *wait;
    uint64_t value; /* A signature, or a rank and its side. */
};

struct census {
    struct waits *waits;
    uint32_t rank;
    struct table sequences;  /* Of all mismatches: rules out most steps cheaply. */
    struct table operations; /* To the wait. */
    struct table camps;      /* By signature, to its place plus one. */
    struct table counted;    /* Ranks that are in a camp already. */
};

static struct camp *find_camp(struct census *census, struct wait *wait, const struct step *step,
                              uint32_t signature)
{
    size_t *place =
        table_put(&census->camps, &(struct member_key){wait, signature}, sizeof(struct member_key));
    if (!place)
        return NULL;
    if (*place == 0) {
        struct camp camp = {.roles = step->roles, .record = *step->record};
        uint8_t *payload = malloc(camp.record.size);
        camp.record.payload = payload ? memcpy(payload, step->record->payload, camp.record.size) : NULL;
        if (!payload || !ARRAY_PUSH(&wait->camps, camp)) {
            free(payload);
            return NULL;
        }
        *place = wait->camps.count;
    }
    return &wait->camps.items[*place - 1];
}

static bool count_step(void *context, const struct step *step)
{
    struct census *census = context;
    if (step->phase >= UT_PHASE_ENTERED ||
        table_find(&census->sequences, &step->sequence, sizeof step->sequence) == TABLE_NONE)
        return true;
    struct groups *groups = &census->waits->ledger->groups;
    struct strand_key key;
    if (!groups_key(groups, step, &key))
        return false;
    const struct strand *strand = groups_find_strand(groups, &key);
    struct wait *const *wait = table_get(&census->operations, &(struct operation_key){strand, step->sequence},
                                         sizeof(struct operation_key));
    const uint32_t signature = wait ? step_signature(step) : SIGNATURE_NONE;
    if (signature == SIGNATURE_NONE || step->stage != strand->signature_stage)
        return true;
    const struct member_key member = {*wait, (uint64_t)census->rank << 8 | step->side};
    bool *is_counted = table_put(&census->counted, &member, sizeof member);
    if (!is_counted || *is_counted)
        return is_counted != NULL;
    *is_counted = true;
    struct camp *camp = find_camp(census, *wait, step, signature);
    return camp && ARRAY_PUSH(&camp->ranks, census->rank);
}

static bool enlist(struct census *census, struct wait *wait, struct rank_set *ranks)
{
    struct wait **value =
        table_put(&census->operations, &(struct operation_key){wait->strand, wait->sequence},
                  sizeof(struct operation_key));
    if (!value || table_add(&census->sequences, &wait->sequence, sizeof wait->sequence) == TABLE_NONE)
        return false;
    *value = wait;
    for (size_t i = 0; i < wait->strand->parts.count; i++) {
        if (!ARRAY_PUSH(ranks, wait->strand->parts.items[i].rank))
            return false;
    }
    return true;
}

static int compare_camps(const void *a, const void *b)
{
    const struct rank_set *first = &((const struct camp *)a)->ranks,
                          *second = &((const struct camp *)b)->ranks;
    return first->count != second->count ? COMPARE(second->count, first->count)
                                         : COMPARE(first->items[0], second->items[0]);
}

/*
 * The members whose camp the dumps do not show. Ranks that merely could be members count only in a group that
 * all known ranks are in.
 */
static size_t count_unseen(const struct wait *wait, const struct tally *tally)
{
    const struct group *group = wait->strand->group;
    size_t unseen = group->members.count - tally_absent(tally), outside = 0;
    for (size_t i = 0; i < wait->camps.count; i++)
        unseen -= wait->camps.items[i].ranks.count;
    for (enum gap gap = 0; !group->is_declared && gap < GAPS; gap++)
        outside += tally->outsiders.by_gap[gap].count;
    if (group->unnamed_count > 0)
        return unseen + group->unnamed_count;
    const size_t rank_count = tally->ledger->job->rank_count;
    return !group->is_declared && group->members.count + outside >= rank_count
               ? unseen + rank_count - group->members.count
               : unseen;
}

/* A camp is blamed if it is smaller than the largest, and would not outnumber it with all the unseen. */
static bool blame(struct waits *waits, struct wait *wait)
{
    ARRAY_SORT(&wait->camps, compare_camps);
    if (wait->strand->is_channel) {
        wait->verdict = wait->camps.count > 1 ? VERDICT_MISMATCH : VERDICT_STUCK;
        return true;
    }
    const struct tally *tally = wait_tally(waits, wait);
    if (!tally)
        return false;
    const size_t unseen = count_unseen(wait, tally);
    for (size_t i = 1; i < wait->camps.count; i++) {
        const struct rank_set *ranks = &wait->camps.items[i].ranks;
        const size_t largest = wait->camps.items[0].ranks.count;
        if (ranks->count < largest && ranks->count + unseen <= largest &&
            !rank_set_append(&wait->suspects, ranks))
            return false;
    }
    rank_set_sort(&wait->suspects);
    wait->reason = REASON_MISMATCH;
    return true;
}

static bool take_census(struct census *census, struct rank_set *ranks)
{
    struct waits *waits = census->waits;
    struct job *job = waits->ledger->job;
    for (size_t i = 0; i < waits->list.count; i++) {
        if (waits->list.items[i].verdict == VERDICT_MISMATCH && !enlist(census, &waits->list.items[i], ranks))
            return diag_no_memory(job->trace->diag);
    }
    rank_set_sort(ranks);
    for (size_t i = 0; i < ranks->count; i++) {
        census->rank = ranks->items[i];
        if (!steps_walk(job, census->rank, count_step, census))
            return false;
    }
    for (size_t i = 0; i < waits->list.count; i++) {
        if (waits->list.items[i].verdict == VERDICT_MISMATCH && !blame(waits, &waits->list.items[i]))
            return diag_no_memory(job->trace->diag);
    }
    return true;
}

bool camps_find(struct waits *waits)
{
    struct census census = {
        .waits = waits,
        .operations = {.value_size = sizeof(struct wait *)},
        .camps = {.value_size = sizeof(size_t)},
        .counted = {.value_size = sizeof(bool)},
    };
    struct rank_set ranks = {0};
    const bool good = take_census(&census, &ranks);
    free(ranks.items);
    table_release(&census.sequences);
    table_release(&census.operations);
    table_release(&census.camps);
    table_release(&census.counted);
    return good;
}
