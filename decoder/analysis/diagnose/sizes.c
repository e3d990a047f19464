#include "decoder/analysis/diagnose/stages.h"

#include <stdlib.h>
#include <sys/param.h>

#include "decoder/analysis/diagnose/steps.h"

enum {
    /* In a group of over 1,024, only the shares of some of the waiting ranks are compared. */
    PAIRS_MAX = 1 << 20,
    DISPUTES_MAX = 64,
};

/* What one end says. */
struct share {
    uint32_t wait;
    uint32_t sender;
    uint32_t receiver;
    bool is_expected;
    uint64_t size;
};

struct operation_key {
    const struct group *group;
    uint64_t sequence;
};

struct watch {
    uint32_t wait;
    struct rank_set ranks; /* Whose shares are compared. Empty for all. */
};

struct survey {
    struct waits *waits;
    uint32_t rank;
    struct table sequences; /* Of all watches: rules out most records cheaply. */
    struct table watches;
    ARRAY_OF(struct share) shares;
};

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

static bool add_shares(void *context, const struct step *step)
{
    struct survey *survey = context;
    struct strand_key key;
    if (table_find(&survey->sequences, &step->sequence, sizeof step->sequence) == TABLE_NONE)
        return true;
    if (!groups_key(&survey->waits->ledger->groups, step, &key))
        return false;
    const struct watch *watch = table_get(
        &survey->watches, &(struct operation_key){key.group, step->sequence}, sizeof(struct operation_key));
    struct value peers = step_value(step, UT_ROLE_PEER), sent = step_value(step, UT_ROLE_SENT),
                 received = step_value(step, UT_ROLE_RECEIVED);
    for (uint64_t number, out, in;
         watch && take_number(&peers, &number) && take_number(&sent, &out) && take_number(&received, &in);) {
        if (number >= RANKS_MAX)
            continue;
        const uint32_t peer = step->roster ? roster_rank(step->roster, (uint32_t)number) : (uint32_t)number;
        if ((watch->ranks.count == 0 || rank_set_has(&watch->ranks, peer) ||
             rank_set_has(&watch->ranks, survey->rank)) &&
            (!ARRAY_PUSH(&survey->shares, (struct share){watch->wait, survey->rank, peer, false, out}) ||
             !ARRAY_PUSH(&survey->shares, (struct share){watch->wait, peer, survey->rank, true, in})))
            return false;
    }
    return true;
}

static bool add_watch(struct survey *survey, uint32_t index, struct rank_set *members)
{
    const struct wait *wait = &survey->waits->list.items[index];
    const struct group *group = wait->strand->group;
    struct watch *watch = table_put(&survey->watches, &(struct operation_key){group, wait->sequence},
                                    sizeof(struct operation_key));
    if (!watch || table_add(&survey->sequences, &wait->sequence, sizeof wait->sequence) == TABLE_NONE)
        return false;
    watch->wait = index;
    const size_t limit = MAX(PAIRS_MAX / group->members.count, 1);
    if (limit < group->members.count) {
        const struct tally *tally = wait_tally(survey->waits, wait);
        if (!tally || !tally_list(tally, PROGRESS_STARTED, PROGRESS_ABANDONED, &watch->ranks))
            return false;
        watch->ranks.count = MIN(watch->ranks.count, limit);
    }
    return rank_set_append(members, &group->recorders);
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
static bool blame(struct wait *wait)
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

static bool take_survey(struct survey *survey, struct rank_set *members)
{
    struct waits *waits = survey->waits;
    struct job *job = waits->ledger->job;
    for (uint32_t i = 0; i < waits->list.count; i++) {
        const struct wait *wait = &waits->list.items[i];
        if (!wait->strand->is_channel && !wait->strand->numbers_repeat &&
            wait->verdict <= VERDICT_UNDECIDED && !add_watch(survey, i, members))
            return diag_no_memory(job->trace->diag);
    }
    rank_set_sort(members);
    for (size_t i = 0; i < members->count; i++) {
        survey->rank = members->items[i];
        if (!steps_walk_sizes(job, survey->rank, add_shares, survey))
            return false;
    }
    bool good = list_disputes(survey);
    for (size_t i = 0; good && i < waits->list.count; i++)
        good = waits->list.items[i].sizes.count == 0 || blame(&waits->list.items[i]);
    return good || diag_no_memory(job->trace->diag);
}

bool sizes_compare(struct waits *waits)
{
    struct survey survey = {.waits = waits, .watches = {.value_size = sizeof(struct watch)}};
    struct rank_set members = {0};
    const bool good = !waits->ledger->job->roles.has_sizes || take_survey(&survey, &members);
    for (uint32_t i = 0; i < table_count(&survey.watches); i++)
        free(((struct watch *)table_value(&survey.watches, i))->ranks.items);
    table_release(&survey.watches);
    table_release(&survey.sequences);
    free(survey.shares.items);
    free(members.items);
    return good;
}
