/* Says in words what a wait is, and why it does not end. */
#include "decoder/analysis/diagnose/print.h"

#include <inttypes.h>
#include <stdlib.h>

#include "decoder/export/records/record_printer.h"

enum {
    HOPS_SHOWN_MAX = 8
};

struct speaker {
    struct output *output;
    const struct diagnosis *diagnosis;
    const struct wait *wait;
    const struct tally *tally;
    struct rank_set waiting; /* Suspects aside. */
};

static void say_quoted(struct output *output, const char *text)
{
    output_char(output, '"');
    output_escaped(output, text, strlen(text), ESCAPE_QUOTED);
    output_char(output, '"');
}

void say_group(struct output *output, const struct group *group)
{
    output_string(output, "group ");
    if (group->text) {
        say_quoted(output, group->text);
        return;
    }
    if (group->column->field->show == UT_SHOW_HEX)
        output_format(output, "0x%" PRIx64, group->number & column_mask(group->column));
    else
        output_format(output, group->column->type == VALUE_INT ? "%" PRId64 : "%" PRIu64, group->number);
    const char *name = group->name ? group->name : ut_field_value_name(group->column->field, group->number);
    if (name) {
        output_char(output, ' ');
        say_quoted(output, name);
    }
}

void say_operation(struct output *output, const struct strand *strand, uint64_t sequence, bool with_group)
{
    output_format(output, "%s %" PRIu64, strand->is_channel ? "message" : "operation", sequence);
    if (strand->tag == ANY_TAG)
        output_string(output, " with any tag");
    else if (strand->tag != NO_TAG)
        output_format(output, " with tag %" PRId64, (int64_t)strand->tag);
    if (strand->is_channel)
        output_format(output, " from %s to %s",
                      strand->sender == NO_PEER ? "any rank" : ONE_RANK_TEXT(strand->sender),
                      ONE_RANK_TEXT(strand->receiver));
    if (with_group) {
        output_string(output, strand->is_channel ? " in " : " of ");
        say_group(output, strand->group);
    }
}

static void say_wait(struct output *output, const struct wait *wait)
{
    say_operation(output, wait->strand, wait->sequence, true);
}

void say_process(struct output *output, uint32_t rank, const struct trace_process *process)
{
    output_format(output, "rank %u", rank);
    /* PyTorch's dumps do not say where they were taken. */
    if (!*process->identity.host)
        return;
    output_string(output, " (host ");
    output_name(output, process->identity.host);
    output_format(output, ", pid %u)", process->identity.pid);
}

void say_site(struct output *output, const char *site)
{
    output_escaped(output, site, strcspn(site, "\n"), ESCAPE_BARE);
}

bool say_matches(struct output *output, const struct diagnosis *diagnosis, const struct roles *roles,
                 const struct record *record)
{
    const struct print_options options = {.fields = roles->match_names.items,
                                          .field_count = roles->match_names.count};
    struct record_printer *printer = record_printer_create(diagnosis->job.trace, &options, output);
    const bool good = printer && record_printer_fields(printer, record);
    record_printer_free(printer);
    return good;
}

/* The ranks, then the verb that agrees with them. `plural` is null where it is the same. */
static void say_ranks(struct output *output, const struct rank_set *ranks, const char *singular,
                      const char *plural)
{
    output_format(output, "%s%s", RANK_TEXT(ranks), ranks->count == 1 || !plural ? singular : plural);
}

static void say_culprits(const struct speaker *speaker, const struct rank_set *ranks, const char *singular,
                         const char *plural)
{
    if (ranks->count != 1) {
        say_ranks(speaker->output, ranks, singular, plural);
        return;
    }
    say_process(speaker->output, ranks->items[0],
                rank_process(speaker->diagnosis, speaker->wait, ranks->items[0]));
    output_string(speaker->output, singular);
}

static void say_deadlock(const struct speaker *speaker)
{
    struct output *output = speaker->output;
    const struct wait *wait = speaker->wait;
    output_string(output, "deadlock: ");
    for (size_t i = 0; i < wait->cycle.count && i < HOPS_SHOWN_MAX; i++) {
        say_ranks(output, &wait->cycle.items[i].ranks, i ? ", which waits in " : " waits in ",
                  i ? ", which wait in " : " wait in ");
        say_wait(output, diagnosis_wait(speaker->diagnosis, wait->cycle.items[i].wait));
        output_string(output, " for ");
    }
    if (wait->cycle.count > HOPS_SHOWN_MAX)
        output_format(output, "%zu more steps that lead back to ", wait->cycle.count - HOPS_SHOWN_MAX);
    output_string(output, RANK_TEXT(&wait->cycle.items[0].ranks));
    if (wait->suspects.count > 0) {
        output_string(output, "; ");
        say_culprits(speaker, &wait->suspects, " is out of step", " are out of step");
    }
}

static void say_others_wait(const struct speaker *speaker)
{
    const struct tally *tally = speaker->tally;
    const bool have_failed = tally->failed.count >= speaker->waiting.count;
    if (speaker->waiting.count == 0)
        return;
    output_string(speaker->output, speaker->wait->strand->is_channel ? ", for which " : ", in which ");
    say_ranks(speaker->output, &speaker->waiting, have_failed ? " waited until it failed" : " waits",
              have_failed ? NULL : " wait");
}

static void say_own_end(const struct speaker *speaker, const struct rank_set *ranks)
{
    const struct strand *strand = speaker->wait->strand;
    if (strand->is_channel)
        output_string(speaker->output,
                      ranks->items[0] != strand->receiver ? "the send of " : "the receive of ");
    say_wait(speaker->output, speaker->wait);
}

static void say_blame(const struct speaker *speaker)
{
    const struct rank_set *suspects = &speaker->wait->suspects;
    const enum reason reason = speaker->wait->reason;
    const bool has_posted = rank_set_has(&speaker->tally->present[PROGRESS_POSTED], suspects->items[0]);
    if (reason == REASON_DIED)
        say_culprits(speaker, suspects, " died in ", NULL);
    else if (reason == REASON_STOPPED)
        say_culprits(speaker, suspects, " is stopped in ", " are stopped in ");
    else if (reason == REASON_NOT_STARTED)
        say_culprits(speaker, suspects, " issued but never started ", NULL);
    else if (reason == REASON_IDLE && has_posted)
        say_culprits(speaker, suspects, " waits in nothing, having only posted ",
                     " wait in nothing, having only posted ");
    else if (reason == REASON_IDLE)
        say_culprits(speaker, suspects, " alone waits in nothing, and may owe ",
                     " alone wait in nothing, and may owe ");
    else if (suspects->count == 1 &&
             suspect_describe(speaker->diagnosis, suspects->items[0]).reason == REASON_DIED)
        say_culprits(speaker, suspects, " died, and never issued ", NULL);
    else if (wait_is_slow(speaker->diagnosis, speaker->wait))
        say_culprits(speaker, suspects, " has not yet issued ", " have not yet issued ");
    else
        say_culprits(speaker, suspects, " never issued ", NULL);
    say_own_end(speaker, suspects);
    say_others_wait(speaker);
    if (suspect_describe(speaker->diagnosis, suspects->items[0]).reason == REASON_BEHIND_OR_WAITING)
        output_string(speaker->output,
                      "; ends are not recorded, so it may itself be waiting in an earlier operation");
}

/* Those that it lacks are excused, but lead to nobody. */
static void say_excused(const struct speaker *speaker)
{
    const struct wait *wait = speaker->wait;
    const struct rank_set *ranks = wait->unseen.count > 0 ? &wait->unseen : &speaker->tally->behind;
    say_ranks(speaker->output, ranks, " never issued ", NULL);
    say_own_end(speaker, ranks);
    say_others_wait(speaker);
    output_string(speaker->output, wait->unseen.count > 0
                                       ? ", but may be waiting in a call whose partners are not recorded"
                                   : wait->links.count > 0 ? ", but may be waiting elsewhere"
                                                           : ", but was ended after another rank had died");
}

static void say_sizes(const struct speaker *speaker)
{
    const struct size_dispute *first = speaker->wait->sizes.items;
    output_format(speaker->output, "rank %u sends %" PRIu64 " to rank %u, which expects %" PRIu64 ", in ",
                  first->sender, first->sent, first->receiver, first->expected);
    say_wait(speaker->output, speaker->wait);
    if (speaker->wait->suspects.count > 0) {
        output_string(speaker->output, "; ");
        say_culprits(speaker, &speaker->wait->suspects, " disagrees with several ranks", NULL);
    }
}

static void say_mismatch(const struct speaker *speaker)
{
    const struct wait *wait = speaker->wait;
    if (wait->suspects.count > 0) {
        say_culprits(speaker, &wait->suspects, " disagrees with ", " disagree with ");
        output_format(speaker->output, "%s on ", RANK_TEXT(&wait->camps.items[0].ranks));
    } else {
        output_string(speaker->output, "ranks disagree on ");
    }
    say_wait(speaker->output, wait);
    if (wait->suspects.count == 0)
        output_string(speaker->output, ", and no camp is surely the smaller");
}

static void say_stuck(const struct speaker *speaker)
{
    struct output *output = speaker->output;
    const struct strand *strand = speaker->wait->strand;
    if (strand->is_channel && (strand->sender == NO_PEER || strand->tag == ANY_TAG)) {
        output_string(output, "nothing has arrived for ");
        say_wait(output, speaker->wait);
    } else {
        output_string(output, strand->is_channel ? "both ends issued " : "all members issued ");
        say_wait(output, speaker->wait);
        output_string(output, ", and ");
        if (speaker->tally->present[PROGRESS_FINISHED].count == 0)
            output_string(output, "none finished it");
        else
            say_ranks(output, &speaker->waiting, " has not finished it", " have not finished it");
    }
    if (speaker->tally->failed.count > 0)
        output_format(output, "; it failed on %s", RANK_TEXT(&speaker->tally->failed));
    const struct rank_set *silent = &speaker->tally->outsiders.silent;
    if (!strand->is_channel && !strand->group->is_declared && silent->count > 0) {
        output_string(output, "; ");
        say_culprits(speaker, silent, " recorded no operation at all, and may be a member",
                     " recorded no operation at all, and may be members");
    }
}

static void say_undecided(const struct speaker *speaker)
{
    static const char *const reasons[] = {
        [GAP_OVERWRITTEN] = "records were overwritten on ",
        [GAP_DAMAGED] = "damage has cost records of ",
        [GAP_UNRECORDED] = "steps went unrecorded on ",
        [GAP_EARLY] = "the others went on after the newest dump of ",
        [GAP_NO_DUMP] = "there is no dump of ",
    };
    struct output *output = speaker->output;
    const struct tally *tally = speaker->tally;
    if (tally_waiting(tally) > 0)
        say_ranks(output, &speaker->waiting, " waits in ", " wait in ");
    else
        say_ranks(output, &speaker->waiting, " may be waiting in ", NULL);
    say_wait(output, speaker->wait);
    const char *joint = ", but ";
    if (speaker->wait->strand->numbers_repeat) {
        output_string(output, ", but its sequence numbers repeat");
        return;
    }
    if (tally_unknown(tally) == 0 && speaker->waiting.count > 0 &&
        speaker->diagnosis->job.ranks[speaker->waiting.items[0]].omits_ends) {
        output_string(output, ", which all members issued, but its end is not recorded");
        return;
    }
    for (enum gap gap = 0; gap < GAPS; gap++) {
        const bool is_doubt =
            tally->unknown[gap].count == 0 && tally->doubts[gap] && tally_waiting(tally) == 0;
        if (tally->unknown[gap].count > 0 || is_doubt) {
            output_format(output, "%s%s%s", joint, reasons[gap],
                          RANK_TEXT(is_doubt ? &speaker->waiting : &tally->unknown[gap]));
            joint = ", and ";
        }
    }
}

static bool list_waiting(struct speaker *speaker)
{
    const enum progress last = tally_waiting(speaker->tally) ? PROGRESS_QUEUED : PROGRESS_ABANDONED;
    for (enum progress progress = PROGRESS_STARTED; progress <= last; progress++) {
        if (!rank_set_append_except(&speaker->waiting, &speaker->tally->present[progress],
                                    &speaker->wait->suspects))
            return false;
    }
    rank_set_sort(&speaker->waiting);
    return true;
}

bool say_cause(struct output *output, struct diagnosis *diagnosis, const struct wait *root)
{
    struct speaker speaker = {output, diagnosis, root, .tally = wait_tally(&diagnosis->waits, root)};
    const bool good = speaker.tally && list_waiting(&speaker);
    if (good && root->cycle.count > 0)
        say_deadlock(&speaker);
    else if (good && root->sizes.count > 0)
        say_sizes(&speaker);
    else if (good && root->verdict == VERDICT_MISMATCH)
        say_mismatch(&speaker);
    else if (good && root->suspects.count > 0)
        say_blame(&speaker);
    else if (good && speaker.tally->behind.count > 0 && !root->strand->numbers_repeat)
        say_excused(&speaker);
    else if (good && root->verdict == VERDICT_STUCK)
        say_stuck(&speaker);
    else if (good)
        say_undecided(&speaker);
    free(speaker.waiting.items);
    return good;
}
