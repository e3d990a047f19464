#include "decoder/analysis/diagnose/rosters.h"

#include <stdlib.h>

struct joined {
    struct roster *roster;
    uint32_t member;
};

typedef ARRAY_OF(struct joined) joined_list;

static const struct ut_membership *membership_of(const struct trace_entry *entry)
{
    const struct ut_membership *membership = (const struct ut_membership *)entry->body;
    return entry->kind == UT_ENTRY_MEMBERSHIP && entry->size >= sizeof *membership &&
                   membership->rank < membership->size && membership->size <= RANKS_MAX
               ? membership
               : NULL;
}

bool process_has_joined(const struct trace_process *process)
{
    for (size_t i = 0; i < process->entries.count; i++) {
        if (membership_of(&process->entries.items[i]))
            return true;
    }
    return false;
}

static bool add_alias(struct table *aliases, const void *key, size_t size, struct roster *roster)
{
    struct roster **alias = table_put(aliases, key, size);
    if (alias && !*alias)
        *alias = roster;
    return alias != NULL;
}

/* Members may give one number different names. Groups that go by name often all have the number 0. */
static struct roster *add_roster(struct rosters *rosters, const struct ut_membership *membership)
{
    const struct ut_group *group = &membership->group;
    const size_t name_size = strnlen(group->name, sizeof group->name);
    struct roster *roster =
        table_put(&rosters->list, group, sizeof group->group + (group->group ? 0 : name_size));
    if (!roster || !add_alias(&rosters->by_number, &group->group, sizeof group->group, roster) ||
        (name_size > 0 && !add_alias(&rosters->by_name, group->name, name_size, roster)))
        return NULL;
    if (!roster->first)
        roster->first = membership;
    return roster;
}

static int compare_joined(const void *a, const void *b)
{
    const struct joined *first = a, *second = b;
    return first->roster != second->roster ? COMPARE((uintptr_t)first->roster, (uintptr_t)second->roster)
                                           : COMPARE(first->member, second->member);
}

/* Replaces `list` with the process's memberships, by group and member, each once. */
static bool list_joined(struct rosters *rosters, const struct trace_process *process, joined_list *list)
{
    list->count = 0;
    for (size_t i = 0; i < process->entries.count; i++) {
        const struct ut_membership *membership = membership_of(&process->entries.items[i]);
        struct roster *roster = membership ? add_roster(rosters, membership) : NULL;
        if (membership && (!roster || !ARRAY_PUSH(list, (struct joined){roster, membership->rank})))
            return false;
    }
    ARRAY_SORT(list, compare_joined);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (kept == 0 || compare_joined(&list->items[i], &list->items[kept - 1]) != 0)
            list->items[kept++] = list->items[i];
    }
    list->count = kept;
    return true;
}

/* Of two groups of one size, the one that was joined first is the likelier to be the world. */
static const struct roster *find_largest(const struct rosters *rosters)
{
    const struct roster *largest = NULL;
    for (uint32_t i = 0; i < table_count(&rosters->list); i++) {
        const struct roster *roster = table_value(&rosters->list, i);
        if (!largest || roster->first->size > largest->first->size)
            largest = roster;
    }
    return largest;
}

struct seating {
    struct rosters *rosters;
    const struct roster *largest;
    uint32_t next_rank; /* For processes outside the largest group. */
    joined_list joined;
    seat_list *seats;
};

static bool add_own_ranks(struct seating *seating, const struct trace_process *process)
{
    const joined_list *joined = &seating->joined;
    if (!seating->rosters->renumbers)
        return ARRAY_PUSH(seating->seats, (struct seat){process, NO_PEER, (uint32_t)process->rank});
    const size_t first = seating->seats->count;
    for (size_t i = 0; i < joined->count; i++) {
        if (joined->items[i].roster == seating->largest &&
            !ARRAY_PUSH(seating->seats, (struct seat){process, NO_PEER, joined->items[i].member}))
            return false;
    }
    return seating->seats->count > first || joined->count == 0 || seating->next_rank == RANKS_MAX ||
           ARRAY_PUSH(seating->seats, (struct seat){process, NO_PEER, seating->next_rank++});
}

/* In each group, the process's lowest member is its lowest rank, and so on. */
static bool seat_process(struct seating *seating, const struct trace_process *process)
{
    seat_list *seats = seating->seats;
    const size_t first = seats->count;
    if (!list_joined(seating->rosters, process, &seating->joined) || !add_own_ranks(seating, process))
        return false;
    for (size_t i = 0, place = first; i < seating->joined.count; i++, place++) {
        const struct joined *joined = &seating->joined.items[i];
        if (i > 0 && joined->roster != joined[-1].roster)
            place = first;
        if (place == seats->count && seating->next_rank == RANKS_MAX)
            break;
        if ((place == seats->count &&
             !ARRAY_PUSH(seats, (struct seat){process, NO_PEER, seating->next_rank++})) ||
            !ARRAY_PUSH(&joined->roster->seats,
                        (struct seat){process, joined->member, seats->items[place].rank}))
            return false;
    }
    return true;
}

bool rosters_read(struct rosters *rosters, const process_list *processes, seat_list *seats)
{
    *rosters = (struct rosters){.list = {.value_size = sizeof(struct roster)},
                                .by_number = {.value_size = sizeof(struct roster *)},
                                .by_name = {.value_size = sizeof(struct roster *)}};
    struct seating seating = {.rosters = rosters, .seats = seats};
    bool good = true;
    for (size_t i = 0; good && i < processes->count; i++) {
        good = list_joined(rosters, processes->items[i], &seating.joined);
        rosters->renumbers |= processes->items[i]->rank < 0 || processes->items[i]->rank >= RANKS_MAX;
        for (size_t j = 1; good && j < seating.joined.count; j++)
            rosters->renumbers |= seating.joined.items[j].roster == seating.joined.items[j - 1].roster;
    }
    seating.largest = good ? find_largest(rosters) : NULL;
    seating.next_rank = rosters->largest_size = seating.largest ? seating.largest->first->size : 0;
    for (size_t i = 0; good && i < processes->count; i++)
        good = seat_process(&seating, processes->items[i]);
    free(seating.joined.items);
    return good;
}

static int compare_members(const void *a, const void *b)
{
    return COMPARE(((const struct seat *)a)->member, ((const struct seat *)b)->member);
}

void rosters_finish(struct rosters *rosters, uint32_t rank_count)
{
    for (uint32_t i = 0; i < table_count(&rosters->list); i++) {
        struct roster *roster = table_value(&rosters->list, i);
        ARRAY_SORT(&roster->seats, compare_members);
        roster->is_the_job = roster->first->size == rank_count;
        for (size_t j = 0; j < roster->seats.count; j++)
            roster->is_the_job &= roster->seats.items[j].member == roster->seats.items[j].rank;
    }
}

void rosters_release(struct rosters *rosters)
{
    for (uint32_t i = 0; i < table_count(&rosters->list); i++)
        free(((struct roster *)table_value(&rosters->list, i))->seats.items);
    table_release(&rosters->list);
    table_release(&rosters->by_number);
    table_release(&rosters->by_name);
}

const struct roster *rosters_find(const struct rosters *rosters, const struct step *step)
{
    struct roster *const *roster =
        step->group_text.bytes
            ? table_get(&rosters->by_name, step->group_text.bytes, step->group_text.size)
            : table_get(&rosters->by_number, &step->group_number, sizeof step->group_number);
    return roster ? *roster : NULL;
}

uint32_t roster_rank(const struct roster *roster, uint32_t member)
{
    if (roster->is_the_job)
        return member;
    const struct seat *seat = roster->seats.count == 0
                                  ? NULL
                                  : bsearch(&(struct seat){.member = member}, roster->seats.items,
                                            roster->seats.count, sizeof *seat, compare_members);
    return seat ? seat->rank : RANKS_MAX + member;
}
