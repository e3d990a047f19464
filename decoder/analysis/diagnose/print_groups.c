/* Where each member of a group stands, as text. */
#include <inttypes.h>

#include "decoder/analysis/diagnose/print.h"
#include "decoder/support/columns.h"

enum {
    CAMPS_SHOWN_MAX = 64,
    SIZES_SHOWN_MAX = 8,
    LINKS_SHOWN_MAX = 4,
};

static void print_ranks(const struct page *page, const char *label, const struct rank_set *ranks,
                        const char *remark)
{
    if (ranks->count > 0)
        output_format(page->output, LABEL "%s%s\n", label, RANK_TEXT(ranks), remark);
}

static bool print_present(struct page *page, const char *label, enum progress first, enum progress last,
                          const char *remark)
{
    if (!tally_list(&page->diagnosis->waits.tally, first, last, &page->ranks))
        return false;
    print_ranks(page, label, &page->ranks, remark);
    return true;
}

static bool print_standings(struct page *page, const struct wait *wait)
{
    static const char *const gap_labels[] = {
        [GAP_OVERWRITTEN] = "overwritten", [GAP_DAMAGED] = "damaged dump", [GAP_UNRECORDED] = "not recorded",
        [GAP_EARLY] = "early dump",        [GAP_NO_DUMP] = "no dump",
    };
    const struct tally *tally = wait_tally(&page->diagnosis->waits, wait);
    if (!tally || !print_present(page, "finished", PROGRESS_FINISHED, PROGRESS_FINISHED, "") ||
        !print_present(page, "waiting", PROGRESS_STARTED, PROGRESS_WATCHED, "") ||
        !print_present(page, "posted", PROGRESS_POSTED, PROGRESS_POSTED, "") ||
        !print_present(page, "issued", PROGRESS_QUEUED, PROGRESS_QUEUED, "") ||
        !print_present(page, "issued", PROGRESS_DOUBTFUL, PROGRESS_PASSED, "; the dumps may lack its end"))
        return false;
    if (tally->present[PROGRESS_STARTED].count > 0)
        print_ranks(page, "not started", &tally->present[PROGRESS_ISSUED], "");
    print_ranks(page, "failed", &tally->failed, "");
    print_ranks(page, "stopped", &tally->stopped, "");
    if (wait->waited_ns != NO_TIME)
        output_format(page->output, LABEL "%s\n", "waited", short_duration((uint64_t)wait->waited_ns).text);
    if (wait->strand->numbers_repeat)
        return true;
    print_ranks(page, "never issued", &tally->behind, "");
    print_ranks(page, "never issued", &tally->skipped, ", though a later one was");
    for (enum gap gap = 0; gap < GAPS; gap++) {
        const bool is_guess =
            gap == GAP_NO_DUMP && !wait->strand->group->is_declared && !wait->strand->is_channel;
        print_ranks(page, gap_labels[gap], &tally->unknown[gap],
                    is_guess ? ", which may be in the group" : "");
    }
    return true;
}

static bool print_camps(const struct page *page, const struct wait *wait)
{
    bool good = true;
    for (size_t i = 0; good && i < wait->camps.count && i < CAMPS_SHOWN_MAX; i++) {
        const struct camp *camp = &wait->camps.items[i];
        output_format(page->output, LABEL "%s:", "camp", RANK_TEXT(&camp->ranks));
        good = say_matches(page->output, page->diagnosis, camp->roles, camp->record);
        output_char(page->output, '\n');
    }
    if (wait->camps.count > CAMPS_SHOWN_MAX)
        output_format(page->output, LABEL "%zu more, which --format json lists\n", "camp",
                      wait->camps.count - CAMPS_SHOWN_MAX);
    for (size_t i = 0; i < wait->sizes.count && i < SIZES_SHOWN_MAX; i++) {
        const struct size_dispute *dispute = &wait->sizes.items[i];
        output_format(page->output, LABEL "rank %u sends %" PRIu64 ", and rank %u expects %" PRIu64 "\n",
                      "sizes", dispute->sender, dispute->sent, dispute->receiver, dispute->expected);
    }
    return good;
}

/* Where the ranks that the wait needs are waiting themselves. */
static bool print_links(struct page *page, const struct wait *wait)
{
    uint32_t shown[LINKS_SHOWN_MAX];
    size_t shown_count = 0;
    for (const struct link *link = wait->links.items; link && link < wait->links.items + wait->links.count;
         link++) {
        bool is_shown = link->rank == NO_PEER;
        for (size_t i = 0; i < shown_count; i++)
            is_shown |= shown[i] == link->wait;
        if (is_shown)
            continue;
        output_format(page->output, LABEL, "held up");
        if (shown_count == LINKS_SHOWN_MAX) {
            output_string(page->output, "others wait elsewhere\n");
            break;
        }
        shown[shown_count++] = link->wait;
        page->ranks.count = 0;
        for (const struct link *other = link; other < wait->links.items + wait->links.count; other++) {
            if (other->wait == link->wait && !ARRAY_PUSH(&page->ranks, other->rank))
                return false;
        }
        rank_set_sort(&page->ranks);
        output_format(page->output, "%s wait%s in ", RANK_TEXT(&page->ranks),
                      page->ranks.count == 1 ? "s" : "");
        const struct wait *next = diagnosis_wait(page->diagnosis, link->wait);
        say_operation(page->output, next->strand, next->sequence, true);
        output_char(page->output, '\n');
    }
    return true;
}

static bool print_remarks(struct page *page, const struct finding *finding)
{
    const struct wait *wait = finding->wait;
    print_ranks(page, "held up", &wait->unseen, ", in a call whose partners are not recorded");
    if (wait->verdict != VERDICT_MISMATCH && wait->strand->disputed.count > 0)
        output_format(page->output, LABEL "ranks also disagree on operation %" PRIu64 "\n", "note",
                      wait->strand->disputed.items[0]);
    if (wait->verdict != VERDICT_STUCK || finding->group->is_declared || wait->strand->is_channel)
        return true;
    const struct rank_set *wrapped = &page->diagnosis->waits.tally.outsiders.wrapped;
    page->ranks.count = 0;
    if (!rank_set_append_except(&page->ranks, wrapped, &finding->group->members))
        return false;
    print_ranks(page, "note", &page->ranks, ": taken for no members, by rings that have wrapped");
    return true;
}

bool page_print_group(struct page *page, const struct finding *finding)
{
    struct output *output = page->output;
    const struct wait *wait = finding->wait;
    const char *membership = finding->group->is_declared ? "" : " (membership inferred)";
    say_group(output, finding->group);
    output_format(output, ": %s", verdict_name(finding->verdict));
    if (!wait) {
        if (!tally_missing(&page->diagnosis->waits.tally, finding->group, &page->ranks))
            return false;
        output_format(output, ", %s%s", RANK_TEXT(&finding->group->members), membership);
        if (finding->group->is_declared && page->ranks.count > 0)
            output_format(output, "; no dump of %s", RANK_TEXT(&page->ranks));
        output_char(output, '\n');
        return true;
    }
    output_string(output, " at ");
    say_operation(output, wait->strand, wait->sequence, false);
    output_char(output, '\n');
    print_ranks(page, "members", &finding->group->members, membership);
    if (!print_standings(page, wait) || (wait->verdict == VERDICT_MISMATCH && !print_camps(page, wait)) ||
        !print_links(page, wait) || !print_remarks(page, finding))
        return false;
    output_format(page->output, LABEL, "because");
    if (!say_cause(output, page->diagnosis, diagnosis_wait(page->diagnosis, wait->root)))
        return false;
    output_char(output, '\n');
    if (!finding_suspects(page->diagnosis, finding, &page->ranks))
        return false;
    print_ranks(page, "suspects", &page->ranks, "");
    return true;
}
