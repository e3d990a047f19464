/* The ledger keeps no values, so the ranks that may disagree on an operation are read again. */
#include "decoder/analysis/diagnose/stages.h"

#include <stdlib.h>
#include <sys/param.h>

#include "decoder/analysis/diagnose/steps.h"

enum {
    /* In a group of over 1,024, only the shares of some of the waiting ranks are compared. */
    PAIRS_MAX = 1 << 20,
    DISPUTES_MAX = 64,
};

struct operation_key {
    const struct strand *strand;
    uint64_t sequence;
};

struct member_key {
    const struct wait *wait;
    uint64_t value; /* A signature, or a rank and its side. */
};

/* A wait whose steps are looked for. */
struct watch {
    uint32_t wait;
    struct rank_set ranks; /* Whose shares are compared. Empty for all. */
};

/* What one end says of a size. */
struct share {
    uint32_t wait;
    uint32_t sender;
    uint32_t receiver;
    bool is_expected;
    uint64_t size;
};

struct survey {
    struct waits *waits;
    struct rank_set ranks;  /* To be read. */
    struct table sequences; /* Of all watches: rules out most steps cheaply. */
    struct table watches;
    bool (*visit)(struct survey *survey, const struct watch *watch, const struct step *step);
    struct table camps;   /* By signature, to its place plus one. */
    struct table counted; /* Ranks that are in a camp already. */
    ARRAY_OF(struct share) shares;
};

static struct watch *add_watch(struct survey *survey, uint32_t index)
{
    const struct wait *wait = &survey->waits->list.items[index];
    const struct operation_key key = {wait->strand, wait->sequence};
    struct watch *watch = table_put(&survey->watches, &key, sizeof key);
    if (!watch || table_add(&survey->sequences, &wait->sequence, sizeof wait->sequence) == TABLE_NONE)
        return NULL;
    watch->wait = index;
    return watch;
}

static bool visit_if_watched(void *context, const struct step *step)
{
    struct survey *survey = context;
    if (step->phase >= UT_PHASE_ENTERED ||
        table_find(&survey->sequences, &step->sequence, sizeof step->sequence) == TABLE_NONE)
        return true;
    struct groups *groups = &survey->waits->ledger->groups;
    struct strand_key strand_key;
    if (!groups_key(groups, step, &strand_key))
        return false;
    const struct operation_key key = {groups_find_strand(groups, &strand_key), step->sequence};
    const struct watch *watch = table_get(&survey->watches, &key, sizeof key);
    return !watch || survey->visit(survey, watch, step);
}

static bool read_ranks(struct survey *survey, enum step_source source)
{
    rank_set_sort(&survey->ranks);
    for (size_t i = 0; i < survey->ranks.count; i++) {
        if (!steps_walk(survey->waits->ledger->job, survey->ranks.items[i], source, visit_if_watched, survey))
            return false;
    }
    return true;
}

static struct camp *find_camp(struct survey *survey, struct wait *wait, const struct step *step,
                              uint32_t signature)
{
    size_t *place =
        table_put(&survey->camps, &(struct member_key){wait, signature}, sizeof(struct member_key));
    if (!place)
        return NULL;
    if (*place == 0) {
        if (!ARRAY_PUSH(&wait->camps, (struct camp){.roles = step->roles}) ||
            !record_keep(&wait->camps.items[wait->camps.count - 1].record, step->record))
            return NULL;
        *place = wait->camps.count;
    }
    return &wait->camps.items[*place - 1];
}

static bool join_camp(struct survey *survey, const struct watch *watch, const struct step *step)
{
    struct wait *wait = &survey->waits->list.items[watch->wait];
    const uint32_t signature = step_signature(step);
    if (signature == SIGNATURE_NONE || step->stage != wait->strand->signature_stage)
        return true;
    const struct member_key member = {wait, (uint64_t)step->rank << 8 | step->side};
    bool *is_counted = table_put(&survey->counted, &member, sizeof member);
    if (!is_counted || *is_counted)
        return is_counted != NULL;
    *is_counted = true;
    struct camp *camp = find_camp(survey, wait, step, signature);
    return camp && ARRAY_PUSH(&camp->ranks, step->rank);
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
static bool blame_camps(struct waits *waits, struct wait *wait)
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

static bool find_camps(struct survey *survey)
{
    struct waits *waits = survey->waits;
    bool good = true;
    for (uint32_t i = 0; good && i < waits->list.count; i++) {
        const struct wait *wait = &waits->list.items[i];
        if (wait->verdict != VERDICT_MISMATCH)
            continue;
        good = add_watch(survey, i) != NULL;
        for (size_t j = 0; good && j < wait->strand->parts.count; j++)
            good = ARRAY_PUSH(&survey->ranks, wait->strand->parts.items[j].rank);
    }
    survey->visit = join_camp;
    good = good && read_ranks(survey, OF_STEPS);
    for (size_t i = 0; good && i < waits->list.count; i++)
        good = waits->list.items[i].verdict != VERDICT_MISMATCH || blame_camps(waits, &waits->list.items[i]);
    return good;
}

/* A single number is a list of one. */
static bool take_number(struct value *values, uint64_t *number)
{
    struct value_item item = {.value = *values};
    if (values->type == VALUE_NONE || (values->type == VALUE_LIST && !value_next(values, &item)))
        return false;
    if (values->type != VALUE_LIST)
        values->type = VALUE_NONE;
    *number = item.value.as_uint;
    return true;
}

static bool add_shares(struct survey *survey, const struct watch *watch, const struct step *step)
{
    struct value peers = step_value(step, UT_ROLE_PEER), sent = step_value(step, UT_ROLE_SENT),
                 received = step_value(step, UT_ROLE_RECEIVED);
    for (uint64_t number, out, in;
         take_number(&peers, &number) && take_number(&sent, &out) && take_number(&received, &in);) {
        if (number >= RANKS_MAX)
            continue;
        const uint32_t peer = step->roster ? roster_rank(step->roster, (uint32_t)number) : (uint32_t)number;
        if ((watch->ranks.count == 0 || rank_set_has(&watch->ranks, peer) ||
             rank_set_has(&watch->ranks, step->rank)) &&
            (!ARRAY_PUSH(&survey->shares, (struct share){watch->wait, step->rank, peer, false, out}) ||
             !ARRAY_PUSH(&survey->shares, (struct share){watch->wait, peer, step->rank, true, in})))
            return false;
    }
    return true;
}

static bool watch_sizes(struct survey *survey, uint32_t index)
{
    const struct wait *wait = &survey->waits->list.items[index];
    const struct group *group = wait->strand->group;
    struct watch *watch = add_watch(survey, index);
    const size_t limit = MAX(PAIRS_MAX / group->members.count, 1);
    if (watch && limit < group->members.count) {
        const struct tally *tally = wait_tally(survey->waits, wait);
        if (!tally || !tally_list(tally, PROGRESS_STARTED, PROGRESS_ABANDONED, &watch->ranks))
            return false;
        watch->ranks.count = MIN(watch->ranks.count, limit);
    }
    return watch && rank_set_append(&survey->ranks, &group->recorders);
}

static int compare_pairs(const struct share *first, const struct share *second)
{
    if (first->wait != second->wait)
        return COMPARE(first->wait, second->wait);
    return first->sender != second->sender ? COMPARE(first->sender, second->sender)
                                           : COMPARE(first->receiver, second->receiver);
}

static int compare_shares(const void *a, const void *b)
{
    const struct share *first = a, *second = b;
    const int order = compare_pairs(first, second);
    return order ? order : COMPARE(first->is_expected, second->is_expected);
}

static bool list_disputes(struct survey *survey)
{
    ARRAY_SORT(&survey->shares, compare_shares);
    for (size_t i = 1; i < survey->shares.count; i++) {
        const struct share *sent = &survey->shares.items[i - 1], *expected = sent + 1;
        struct wait *wait = &survey->waits->list.items[sent->wait];
        if (compare_pairs(sent, expected) != 0 || sent->is_expected == expected->is_expected ||
            sent->size == expected->size || wait->sizes.count == DISPUTES_MAX)
            continue;
        wait->verdict = VERDICT_MISMATCH;
        if (!ARRAY_PUSH(&wait->sizes,
                        (struct size_dispute){sent->sender, sent->receiver, sent->size, expected->size}))
            return false;
    }
    return true;
}

/* Of two ranks either may be wrong. One that is in every dispute, and with several others, is. */
static bool blame_sizes(struct wait *wait)
{
    const struct size_dispute *first = wait->sizes.items;
    bool has_sender = true, has_receiver = true;
    for (const struct size_dispute *dispute = first; dispute < first + wait->sizes.count; dispute++) {
        has_sender &= dispute->sender == first->sender || dispute->receiver == first->sender;
        has_receiver &= dispute->sender == first->receiver || dispute->receiver == first->receiver;
    }
    wait->reason = REASON_MISMATCH;
    return has_sender == has_receiver ||
           ARRAY_PUSH(&wait->suspects, has_sender ? first->sender : first->receiver);
}

static bool compare_sizes(struct survey *survey)
{
    struct waits *waits = survey->waits;
    for (uint32_t i = 0; i < waits->list.count; i++) {
        const struct wait *wait = &waits->list.items[i];
        if (!wait->strand->is_channel && !wait->strand->numbers_repeat &&
            wait->verdict <= VERDICT_UNDECIDED && !watch_sizes(survey, i))
            return false;
    }
    survey->visit = add_shares;
    bool good = read_ranks(survey, OF_SIZES) && list_disputes(survey);
    for (size_t i = 0; good && i < waits->list.count; i++)
        good = waits->list.items[i].sizes.count == 0 || blame_sizes(&waits->list.items[i]);
    return good;
}

static bool take_survey(struct waits *waits, bool (*take)(struct survey *))
{
    struct survey survey = {
        .waits = waits,
        .watches = {.value_size = sizeof(struct watch)},
        .camps = {.value_size = sizeof(size_t)},
        .counted = {.value_size = sizeof(bool)},
    };
    const bool good = take(&survey);
    for (uint32_t i = 0; i < table_count(&survey.watches); i++)
        free(((struct watch *)table_value(&survey.watches, i))->ranks.items);
    table_release(&survey.watches);
    table_release(&survey.sequences);
    table_release(&survey.camps);
    table_release(&survey.counted);
    free(survey.ranks.items);
    free(survey.shares.items);
    return good;
}

bool mismatches_blame(struct waits *waits)
{
    return take_survey(waits, find_camps) &&
           (!waits->ledger->job->roles.has_sizes || take_survey(waits, compare_sizes));
}
