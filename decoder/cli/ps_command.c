#include <inttypes.h>
#include <stdio.h>

#include "decoder/cli/command.h"
#include "decoder/export/info/facts.h"
#include "decoder/reader/live/search.h"
#include "decoder/support/json.h"
#include "runtime/system/sys.h"

enum {
    COMMAND_WIDTH = 48
};

static const char *state_word(const struct found_ring *found)
{
    if (found->liveness != UT_LIVENESS_ALIVE)
        return liveness_word(found->liveness);
    return found->owner.is_stopped ? "stopped" : found->status.exited ? "exiting" : "alive";
}

static const char *storage_word(const struct found_ring *found)
{
    return found->kind == RING_NAME_MEMFD ? "memfd" : found->kind == RING_NAME_DELETED ? "deleted" : "file";
}

static uint64_t age_ns(const struct found_ring *found)
{
    return (uint64_t)clock_clamp((__int128)ut_clock_ns(CLOCK_REALTIME) - found->identity.created_ns);
}

static void print_json(const struct found_ring *found, struct output *output, struct diag *diag)
{
    bool failed;
    const struct json_node top = json_start(&failed);
    json_add_unsigned(top, "pid", found->pid);
    json_add_bool(top, "foreign", found->is_foreign);
    json_add_unsigned(top, "own_pid", found->identity.pid);
    json_add_text(top, "host", found->identity.host);
    json_add_text(top, "command", found->identity.command);
    json_add_optional(top, "rank", found->rank >= 0, found->rank);
    json_add_text(top, "job", *found->job ? found->job : NULL);
    json_add_text(top, "attempt", *found->attempt ? found->attempt : NULL);
    json_add_unsigned(top, "size", found->size);
    json_add_unsigned(top, "age_ns", age_ns(found));
    json_add_bool(top, "alive", found->liveness == UT_LIVENESS_ALIVE);
    json_add_text(top, "state", state_word(found));
    json_add_optional(top, "exit_status", found->status.exited, found->status.exit_status);
    json_add_optional(top, "signal", found->status.fault_signal != 0, found->status.fault_signal);
    json_add_id(top, "ring_id", found->identity.ring_id);
    json_add_text(top, "storage", storage_word(found));
    json_add_text(top, "path", found->path);
    json_finish(top, output, diag);
}

static void add_row(struct columns *table, const struct found_ring *found, bool with_job)
{
    columns_add(table, "%" PRIu32 "%s", found->pid, found->is_foreign ? "*" : "");
    if (found->liveness == UT_LIVENESS_DEAD && found->status.fault_signal != 0)
        columns_add(table, "dead (%s)", signal_word(found->status.fault_signal).text);
    else if (found->liveness == UT_LIVENESS_DEAD && found->status.exited)
        columns_add(table, "dead (exit %u)", found->status.exit_status);
    else
        columns_add(table, "%s", state_word(found));
    if (with_job)
        columns_add(table, "%s%s%s", *found->job ? found->job : "-", *found->attempt ? "/" : "",
                    found->attempt);
    if (found->rank >= 0)
        columns_add(table, "%" PRId64, found->rank);
    else
        columns_add(table, "-");
    columns_add(table, "%s", short_size(found->size).text);
    columns_add(table, "%s", short_duration(age_ns(found)).text);

    /* The program's folder says least. */
    const char *command = found->identity.command;
    const char *slash = memrchr(command, '/', strcspn(command, " "));
    command = slash ? slash + 1 : command;
    int length = (int)strnlen(command, COMMAND_WIDTH);
    while (length > 0 && (command[length] & 0xc0) == 0x80)
        length--;
    columns_add(table, "%.*s%s", length, command, command[length] ? "..." : "");
    if (found->kind == RING_NAME_FILE)
        columns_add(table, "%s", found->path);
    else
        columns_add(table, "%s (%s)", found->path, storage_word(found));
}

static void print_table(const struct search *search, struct output *output)
{
    static const char *const titles[] = {"PID", "STATE", "JOB", "RANK", "SIZE", "AGE", "COMMAND", "RING"};
    bool with_job = false;
    for (size_t i = 0; i < search->rings.count; i++) {
        const struct found_ring *found = search->rings.items[i];
        with_job |= found->is_chosen && (*found->job || *found->attempt);
    }
    struct columns table = {.alignment = with_job ? "rllrrrll" : "rlrrrll"};
    for (size_t i = 0; i < COUNT_OF(titles); i++) {
        if (with_job || strcmp(titles[i], "JOB") != 0)
            columns_add(&table, "%s", titles[i]);
    }
    for (size_t i = 0; i < search->rings.count; i++) {
        if (search->rings.items[i]->is_chosen)
            add_row(&table, search->rings.items[i], with_job);
    }
    columns_finish(&table, "", output, search->diag);
}

static void run(char *const *words, size_t count, struct diag *diag)
{
    static const struct option_row rows[] = {{"--format", option_choice, 0, "text|json"}, {0}};
    enum text_or_json format = AS_TEXT;
    if (!options_parse((struct option_table[]){{rows, &format}, {0}}, words, count, NULL, diag))
        return;
    const bool is_json = format == AS_JSON;
    struct search search;
    search_start(&search, diag);
    size_t chosen = search_choose_all(&search);
    for (size_t i = 0; i < search.rings.count; i++) {
        struct found_ring *found = search.rings.items[i];
        if (found->is_chosen && *found->refusal) {
            diag_damage(diag, "%s: %s", found->path, found->refusal);
            found->is_chosen = false;
            chosen--;
        }
    }
    struct output output;
    if (chosen == 0) {
        search_report_absence(&search, "found no ring");
    } else if (output_open(&output, NULL, diag)) {
        for (size_t i = 0; is_json && i < search.rings.count; i++) {
            if (search.rings.items[i]->is_chosen)
                print_json(search.rings.items[i], &output, diag);
        }
        if (!is_json)
            print_table(&search, &output);
        output_close(&output, diag);
    }
    search_release(&search);
}

const struct command ps_command = {
    .name = "ps",
    .summary = "List the rings of live and dead processes",
    .help =
        "usage: utrace ps [--format text|json]\n"
        "\n"
        "Lists rings with pid, state, job, rank, memory in use, age and command. It reads the ring folder\n"
        "(UTRACE_RING_DIR), and finds rings in other folders, in memfds and in containers through /proc.\n"
        "A pid marked * is from another pid namespace, boot or machine. Finding nothing exits with 1.\n"
        "\n"
        "  --format text|json  JSON is one object for each ring, on one line\n",
    .run = run,
};
