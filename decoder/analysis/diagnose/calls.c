/* Finds the call that a rank made for an operation, or made last. */
#include "decoder/analysis/diagnose/print.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "decoder/analysis/diagnose/steps.h"

struct search {
    struct call *call;
    struct groups *groups;
    const struct strand *strand;
    uint64_t sequence;
    struct record site_record; /* Without its payload. */
};

/* A recorder that gives its sites as text may leave it out of later records, whose addresses then tell
 * nothing. */
static bool keep_site(struct search *search, const struct step *step)
{
    const struct value text = step_value(step, UT_ROLE_SITE);
    const uint32_t size = text.type == VALUE_STRING ? text.as_string.size : 0;
    if (size == 0 && search->call->site &&
        (step->stage != STAGE_ISSUE || step->record->time_ns == search->site_record.time_ns))
        return true;
    search->site_record = *step->record;
    search->site_record.payload = NULL;
    if (size == 0 && roles_have(step->roles, UT_ROLE_SITE))
        search->site_record.caller = 0;
    free(search->call->site);
    search->call->site = size > 0 ? strndup(text.as_string.bytes, size) : NULL;
    return size == 0 || search->call->site;
}

/* Starts and ends are often recorded by another thread, far from the program's own code. */
static bool consider(void *context, const struct step *step)
{
    struct search *search = context;
    struct call *call = search->call;
    if (step->stage == STAGE_END || step->phase == UT_PHASE_STARTED)
        return true;
    bool is_wanted = search->strand && step->sequence == search->sequence && step->phase != UT_PHASE_ENTERED;
    struct strand_key key;
    if (is_wanted && !groups_key(search->groups, step, &key))
        return false;
    is_wanted = is_wanted && groups_find_strand(search->groups, &key) == search->strand;
    if (call->is_of_the_operation && !is_wanted)
        return true;
    const bool is_first = is_wanted && !call->is_of_the_operation;
    call->is_of_the_operation = is_wanted;
    if (step->stage == STAGE_ISSUE || is_first || !call->roles) {
        call->roles = step->roles;
        if (!record_keep(&call->record, step->record))
            return false;
    }
    return keep_site(search, step);
}

static bool name_site(struct call *call, struct call_sites *sites, const struct record *record)
{
    const struct call_site *site = call_sites_find(sites, record);
    if (!site)
        return false;
    const char *joint = *site->function ? " in " : "";
    const int length = site->line
                           ? asprintf(&call->site, "%s:%u%s%s", site->file, site->line, joint, site->function)
                           : asprintf(&call->site, "%s%s0x%" PRIx64 "%s%s", basename(site->module),
                                      *site->module ? "+" : "", site->offset, joint, site->function);
    if (length < 0)
        call->site = NULL;
    return length >= 0;
}

void call_release(struct call *call)
{
    free(call->site);
    free(call->record);
    *call = (struct call){0};
}

bool call_find(struct call *call, struct diagnosis *diagnosis, uint32_t rank, const struct strand *strand,
               uint64_t sequence)
{
    call_release(call);
    struct search search = {call, &diagnosis->ledger.groups, strand, sequence, {0}};
    return steps_walk(&diagnosis->job, rank, OF_STEPS, consider, &search) &&
           (call->site || search.site_record.caller == 0 ||
            name_site(call, diagnosis->sites, &search.site_record));
}

bool call_find_waiting(struct call *call, struct diagnosis *diagnosis, const struct wait *wait,
                       uint32_t *rank)
{
    for (size_t i = 0; i < wait->strand->parts.count; i++) {
        const struct part *part = &wait->strand->parts.items[i];
        if (!rank_set_has(&wait->suspects, part->rank) &&
            progress_is_wait(part_progress(part, wait->sequence))) {
            *rank = part->rank;
            return call_find(call, diagnosis, part->rank, wait->strand, wait->sequence);
        }
    }
    call_release(call);
    *rank = NO_PEER;
    return true;
}
