#include "decoder/analysis/diagnose/groups.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    DECLARED_RANKS_MAX = 1 << 26, /* Over all groups that have records. */
    KEY_SIZE_MAX = 1 + UT_PAYLOAD_MAX,
};

/* What records call a group: a 'T' and text, or an 'N' and a number. */
struct key {
    size_t size;
    uint8_t bytes[KEY_SIZE_MAX];
};

/*
 * Ranks may give one number to groups that have no member in common, such as each row of a grid. These are
 * different groups.
 */
struct key_use {
    ARRAY_OF(uint32_t) declarations;
    struct group *first; /* Null until a record has the key. */
};

struct home_key {
    uint32_t key;
    uint32_t rank;
};

static void make_key(struct key *key, const char *text, size_t text_size, uint64_t number)
{
    key->bytes[0] = text ? 'T' : 'N';
    key->size = 1 + (text ? text_size : sizeof number);
    memcpy(key->bytes + 1, text ? (const void *)text : &number, key->size - 1);
}

static bool file_declaration(struct groups *groups, const struct trace_entry *entry)
{
    const uint32_t known = table_count(&groups->declarations);
    const uint32_t number = table_add(&groups->declarations, entry->body, entry->size);
    if (number < known || number == TABLE_NONE)
        return number < known;
    const struct ut_group *header = (const struct ut_group *)entry->body;
    for (int by_name = 0; by_name <= (header->name[0] != '\0'); by_name++) {
        struct key key;
        make_key(&key, by_name ? header->name : NULL, strnlen(header->name, sizeof header->name),
                 header->group);
        struct key_use *use = table_put(&groups->keys, key.bytes, key.size);
        if (!use || !ARRAY_PUSH(&use->declarations, number))
            return false;
    }
    return true;
}

static bool file_declarations(struct groups *groups, const struct trace_process *process)
{
    struct table seen = {0};
    bool good = true;
    for (size_t i = process->entries.count; good && i-- > 0;) {
        const struct trace_entry *entry = &process->entries.items[i];
        if (entry->kind == UT_ENTRY_GROUP && entry->size >= sizeof(struct ut_group) &&
            table_find(&seen, entry->body, sizeof(struct ut_group)) == TABLE_NONE)
            good = table_add(&seen, entry->body, sizeof(struct ut_group)) != TABLE_NONE &&
                   file_declaration(groups, entry);
    }
    table_release(&seen);
    return good;
}

bool groups_start(struct groups *groups, const struct job *job)
{
    *groups = (struct groups){
        .diag = job->trace->diag,
        .rank_count = job->rank_count,
        .keys = {.value_size = sizeof(struct key_use)},
        .homes = {.value_size = sizeof(struct group *)},
        .strands = {.value_size = sizeof(struct strand)},
    };
    for (size_t i = 0; i < job->processes.count; i++) {
        if (!file_declarations(groups, job->processes.items[i]))
            return false;
    }
    return true;
}

void groups_release(struct groups *groups)
{
    for (uint32_t i = 0; i < table_count(&groups->keys); i++)
        free(((struct key_use *)table_value(&groups->keys, i))->declarations.items);
    for (uint32_t i = 0; i < table_count(&groups->strands); i++) {
        struct strand *strand = table_value(&groups->strands, i);
        free(strand->parts.items);
        free(strand->disputed.items);
    }
    for (size_t i = 0; i < groups->list.count; i++) {
        struct group *group = groups->list.items[i];
        free(group->members.items);
        free(group->recorders.items);
        free(group->strands.items);
        free(group);
    }
    free(groups->list.items);
    table_release(&groups->declarations);
    table_release(&groups->keys);
    table_release(&groups->homes);
    table_release(&groups->strands);
}

static bool read_members(struct groups *groups, uint32_t declaration, struct rank_set *members)
{
    size_t size;
    const struct ut_group *header = table_key(&groups->declarations, declaration, &size);
    const struct ut_rank_run *runs = (const struct ut_rank_run *)(header + 1);
    members->count = 0;
    for (size_t i = 0; i < (size - sizeof *header) / sizeof *runs; i++) {
        groups->declared_rank_count += runs[i].count;
        if (groups->declared_rank_count > DECLARED_RANKS_MAX)
            return diag_error(groups->diag, "group %" PRIu64 ": the groups have more than %d members in all",
                              header->group, DECLARED_RANKS_MAX);
        for (uint32_t j = 0; j < runs[i].count; j++) {
            const int64_t rank = runs[i].first + (int64_t)j * runs[i].stride;
            if (rank < 0 || rank >= RANKS_MAX)
                return diag_error(groups->diag,
                                  "group %" PRIu64 ": its member %" PRId64 " is no rank from 0 to %d",
                                  header->group, rank, RANKS_MAX - 1);
            if (!ARRAY_PUSH(members, (uint32_t)rank))
                return false;
        }
    }
    rank_set_sort(members);
    return true;
}

static struct group *add_group(struct groups *groups, uint32_t key, const struct step *step)
{
    struct group *group = calloc(1, sizeof *group);
    if (!group || !ARRAY_PUSH(&groups->list, group)) {
        free(group);
        return NULL;
    }
    group->text = step->group_text.bytes ? (const char *)table_key(&groups->keys, key, NULL) + 1 : NULL;
    group->number = step->group_number;
    group->column = &step->roles->single[UT_ROLE_GROUP].column;
    return group;
}

static void name_group(struct group *group, const struct ut_group *header)
{
    if (!group->text && header->name[0] && memchr(header->name, '\0', sizeof header->name))
        group->name = header->name;
}

/* A group as large as the job has all its ranks, in whatever order. */
static bool add_joined_members(struct groups *groups, struct group *group, const struct roster *roster)
{
    const uint32_t size = roster->first->size;
    const bool has_all =
        size == groups->rank_count && groups->declared_rank_count + size <= DECLARED_RANKS_MAX;
    groups->declared_rank_count += has_all ? size : 0;
    for (uint32_t i = 0; i < (has_all ? size : roster->seats.count); i++) {
        if (!ARRAY_PUSH(&group->members, has_all ? i : roster->seats.items[i].rank))
            return false;
    }
    rank_set_sort(&group->members);
    group->is_declared = group->members.count >= size;
    group->unnamed_count = group->is_declared ? 0 : size - (uint32_t)group->members.count;
    name_group(group, &roster->first->group);
    return true;
}

/* The group of that key which was declared with `rank` in it, or null. */
static struct group *find_home(const struct groups *groups, uint32_t key, uint32_t rank)
{
    struct group *const *home =
        table_get(&groups->homes, &(struct home_key){key, rank}, sizeof(struct home_key));
    return home ? *home : NULL;
}

static bool settle_members(struct groups *groups, uint32_t key, struct group *group,
                           const struct rank_set *members)
{
    for (size_t i = 0; i < members->count; i++) {
        struct group **home =
            table_put(&groups->homes, &(struct home_key){key, members->items[i]}, sizeof(struct home_key));
        if (!home)
            return false;
        if (!*home) {
            *home = group;
            if (!ARRAY_PUSH(&group->members, members->items[i]))
                return false;
        }
    }
    return true;
}

static bool apply_declaration(struct groups *groups, uint32_t key, uint32_t declaration,
                              const struct rank_set *members, const struct step *step)
{
    struct key_use *use = table_value(&groups->keys, key);
    const struct ut_group *header = table_key(&groups->declarations, declaration, NULL);
    struct group *group = NULL;
    for (size_t i = 0; !group && i < members->count; i++)
        group = find_home(groups, key, members->items[i]);
    const size_t count_before = group ? group->members.count : 0;
    if (!group) {
        group = add_group(groups, key, step);
        if (!group)
            return false;
        group->is_declared = true;
        name_group(group, header);
        use->first = use->first ? use->first : group;
    }
    if (use->declarations.count == 1)
        return rank_set_append(&group->members, members);
    if (!settle_members(groups, key, group, members))
        return false;
    if (count_before > 0 && (count_before != members->count || count_before != group->members.count))
        diag_warning(groups->diag,
                     "group %" PRIu64 " '%.64s' is declared with differing members; all of them count",
                     header->group, header->name);
    return true;
}

/* Declarations are written out only for keys that records use. */
static bool make_groups(struct groups *groups, uint32_t key, const struct step *step)
{
    struct key_use *use = table_value(&groups->keys, key);
    struct rank_set members = {0};
    bool good = true;
    for (size_t i = 0; good && i < use->declarations.count; i++) {
        good = read_members(groups, use->declarations.items[i], &members) &&
               (members.count == 0 ||
                apply_declaration(groups, key, use->declarations.items[i], &members, step));
    }
    free(members.items);
    if (!good || use->first)
        return good;
    use->first = add_group(groups, key, step);
    return use->first && (!step->roster || add_joined_members(groups, use->first, step->roster));
}

static struct group *find_group(struct groups *groups, const struct step *step)
{
    struct key bytes;
    make_key(&bytes, step->group_text.bytes, step->group_text.size, step->group_number);
    const uint32_t key = table_add(&groups->keys, bytes.bytes, bytes.size);
    if (key == TABLE_NONE)
        return NULL;
    const struct key_use *use = table_value(&groups->keys, key);
    if (!use->first && !make_groups(groups, key, step))
        return NULL;
    struct group *home = use->declarations.count > 1 ? find_home(groups, key, step->rank) : NULL;
    return home ? home : use->first;
}

bool groups_key(struct groups *groups, const struct step *step, struct strand_key *key)
{
    *key = (struct strand_key){find_group(groups, step), NO_PEER, NO_PEER, step->tag};
    if (step->side != SIDE_MEMBER) {
        key->sender = step->side == SIDE_SENDER ? step->rank : step->peer;
        key->receiver = step->side == SIDE_SENDER ? step->peer : step->rank;
    }
    return key->group != NULL;
}

struct strand *groups_find_strand(const struct groups *groups, const struct strand_key *key)
{
    return table_get(&groups->strands, key, sizeof *key);
}

struct strand *groups_add_strand(struct groups *groups, const struct strand_key *key, const char *object)
{
    struct strand *strand = table_put(&groups->strands, key, sizeof *key);
    if (!strand || strand->group)
        return strand;
    *strand = (struct strand){
        .group = key->group,
        .is_channel = key->receiver != NO_PEER,
        .sender = key->sender,
        .receiver = key->receiver,
        .tag = key->tag,
        .object = object,
        .first_stage = STAGE_NONE,
        .signature_stage = STAGE_NONE,
    };
    return ARRAY_PUSH(&key->group->strands, strand) ? strand : NULL;
}

static int compare_strands(const void *a, const void *b)
{
    const struct strand *first = *(struct strand *const *)a, *second = *(struct strand *const *)b;
    if (first->is_channel != second->is_channel)
        return COMPARE(first->is_channel, second->is_channel);
    if (first->sender != second->sender)
        return COMPARE(first->sender, second->sender);
    return first->receiver != second->receiver ? COMPARE(first->receiver, second->receiver)
                                               : COMPARE(first->tag, second->tag);
}

static int compare_groups(const void *a, const void *b)
{
    const struct group *first = *(struct group *const *)a, *second = *(struct group *const *)b;
    if (!first->text != !second->text)
        return first->text ? 1 : -1;
    const int order =
        first->text ? strverscmp(first->text, second->text) : COMPARE(first->number, second->number);
    if (order != 0 || first->members.count == 0 || second->members.count == 0)
        return order ? order : COMPARE(first->members.count, second->members.count);
    return COMPARE(first->members.items[0], second->members.items[0]);
}

bool groups_finish(struct groups *groups)
{
    for (size_t i = 0; i < groups->list.count; i++) {
        struct group *group = groups->list.items[i];
        if (!rank_set_append(&group->members, &group->recorders))
            return false;
        rank_set_sort(&group->members);
        ARRAY_SORT(&group->strands, compare_strands);
    }
    ARRAY_SORT(&groups->list, compare_groups);
    return true;
}
