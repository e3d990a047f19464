#include "decoder/analysis/diagnose/sentences.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    HOPS_SHOWN_MAX = 8
};

struct speaker {
    struct output *output;
    const struct diagnosis *diagnosis;
    const struct wait *wait;
    struct tally tally;
    struct rank_set waiting;
};

const char *gap_name(enum gap gap)
{
    static const char *const names[] = {
        [GAP_OVERWRITTEN] = "overwritten", [GAP_DAMAGED] = "damaged dump", [GAP_UNRECORDED] = "not recorded",
        [GAP_EARLY] = "early dump",        [GAP_NO_DUMP] = "no dump",
    };
    return names[gap];
}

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
    if (group->field->show == UT_SHOW_HEX)
        output_format(output, "0x%" PRIx64, group->number & field_mask(group->field));
    else
        output_format(output, ut_type_is_signed(group->field->type) ? "%" PRId64 : "%" PRIu64, group->number);
    const char *name = group->name ? group->name : ut_field_value_name(group->field, group->number);
    if (name) {
        output_char(output, ' ');
        say_quoted(output, name);
    }
}

void say_operation(struct output *output, const struct wait *wait, bool with_group)
{
    const struct strand *strand = wait->strand;
    output_format(output, "%s %" PRIu64, strand->is_channel ? "message" : "operation", wait->sequence);
    if (strand->is_channel && strand->sender == NO_PEER)
        output_format(output, " from any rank to rank %u", strand->receiver);
    else if (strand->is_channel)
        output_format(output, " from rank %u to rank %u", strand->sender, strand->receiver);
    if (with_group) {
        output_string(output, strand->is_channel ? " in " : " of ");
        say_group(output, strand->group);
    }
}

void say_process(struct output *output, const struct trace_process *process)
{
    output_format(output, "rank %" PRId64 " (host ", process->rank);
    output_name(output, process->identity.host);
    output_format(output, ", pid %u)", process->identity.pid);
}

/* The ranks, then the verb that agrees with them. */
static void say_ranks(struct output *output, const struct rank_set *ranks, const char *singular,
                      const char *plural)
{
    output_format(output, "%s%s", RANK_TEXT(ranks), ranks->count == 1 ? singular : plural);
}

static void say_culprits(const struct speaker *speaker, const struct rank_set *ranks, const char *singular,
                         const char *plural)
{
    if (ranks->count != 1) {
        say_ranks(speaker->output, ranks, singular, plural);
        return;
    }
    say_process(speaker->output, suspect_process(speaker->diagnosis, speaker->wait, ranks->items[0]));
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
        say_operation(output, diagnosis_wait(speaker->diagnosis, wait->cycle.items[i].wait), true);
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

static void say_behind(const struct speaker *speaker)
{
    const struct wait *wait = speaker->wait;
    say_culprits(speaker, &wait->suspects, " never issued ", " never issued ");
    if (wait->strand->is_channel)
        output_string(speaker->output,
                      wait->suspects.items[0] == wait->strand->sender ? "the send of " : "the receive of ");
    say_operation(speaker->output, wait, true);
    output_string(speaker->output, wait->strand->is_channel ? ", for which " : ", in which ");
    say_ranks(speaker->output, &speaker->waiting, " waits", " wait");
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
    say_operation(speaker->output, wait, true);
    if (wait->suspects.count == 0)
        output_string(speaker->output, ", and no camp is surely the smaller");
}

static void say_halted(const struct speaker *speaker)
{
    const struct tally *tally = &speaker->tally;
    if (tally->stopped.count > 0) {
        output_string(speaker->output, "; ");
        say_culprits(speaker, &tally->stopped, " is stopped", " are stopped");
    }
    if (tally->dead.count > 0 && tally->dead.count < tally_waiting(tally)) {
        output_string(speaker->output, "; ");
        say_culprits(speaker, &tally->dead, " died in it", " died in it");
    }
}

static void say_stuck(const struct speaker *speaker)
{
    struct output *output = speaker->output;
    const struct strand *strand = speaker->wait->strand;
    if (strand->is_channel && strand->sender == NO_PEER) {
        output_string(output, "nothing has arrived for ");
        say_operation(output, speaker->wait, true);
    } else {
        output_string(output, strand->is_channel ? "both ends issued " : "all members issued ");
        say_operation(output, speaker->wait, true);
        output_string(output, ", and ");
        if (speaker->tally.present[PROGRESS_FINISHED].count == 0)
            output_string(output, "none finished it");
        else
            say_ranks(output, &speaker->waiting, " has not finished it", " have not finished it");
    }
    say_halted(speaker);
    const struct rank_set *silent = &speaker->diagnosis->waits.outsiders.silent;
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
    const struct tally *tally = &speaker->tally;
    if (tally_waiting(tally) > 0)
        say_ranks(output, &speaker->waiting, " waits in ", " wait in ");
    else
        say_ranks(output, &speaker->waiting, " may be waiting in ", " may be waiting in ");
    say_operation(output, speaker->wait, true);
    const char *joint = ", but ";
    if (speaker->wait->strand->numbers_repeat) {
        output_string(output, ", but its sequence numbers repeat");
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
    say_halted(speaker);
}

bool say_cause(struct output *output, const struct diagnosis *diagnosis, const struct wait *root)
{
    struct speaker speaker = {.output = output, .diagnosis = diagnosis, .wait = root};
    const bool good =
        wait_tally(&diagnosis->waits, root, &speaker.tally) &&
        tally_list(&speaker.tally, PROGRESS_STARTED,
                   tally_waiting(&speaker.tally) ? PROGRESS_ISSUED : PROGRESS_PASSED, &speaker.waiting);
    if (good && root->cycle.count > 0)
        say_deadlock(&speaker);
    else if (good && root->verdict == VERDICT_MISMATCH)
        say_mismatch(&speaker);
    else if (good && root->suspects.count > 0)
        say_behind(&speaker);
    else if (good && root->verdict == VERDICT_STUCK)
        say_stuck(&speaker);
    else if (good)
        say_undecided(&speaker);
    tally_release(&speaker.tally);
    free(speaker.waiting.items);
    return good;
}
