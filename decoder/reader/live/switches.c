#include "decoder/reader/live/switches.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

#include "runtime/system/sys.h"
#include "schema/switch_rules.h"

enum {
    LOCK_TRIES = 200,
    LOCK_PAUSE_US = 10000,
    CATEGORY_NAME_SIZE = 1024,
};

static const char *add_glob(struct switch_request *request, const char *text, size_t length)
{
    while (length > 0 && isspace((unsigned char)*text))
        text++, length--;
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    if (length == 0)
        return "a glob is empty";
    if (*text == '-')
        return "a glob cannot start with '-'; use enable and disable in turn";
    /* In the rules a space would end the glob. */
    static const char any_space[] = "[[:space:]]";
    struct switch_glob glob = {0};
    for (size_t i = 0, used = 0; i < length; i++) {
        const bool is_space = isspace((unsigned char)text[i]);
        const size_t size = is_space ? strlen(any_space) : 1;
        if (used + size >= sizeof glob.text)
            return "a glob is longer than 255 bytes";
        memcpy(glob.text + used, is_space ? any_space : text + i, size);
        used += size;
    }
    return ARRAY_PUSH(&request->globs, glob) ? NULL : "out of memory";
}

const char *switch_request_add(struct switch_request *request, const char *globs)
{
    for (;; globs++) {
        const size_t length = strcspn(globs, ",");
        const char *refusal = add_glob(request, globs, length);
        globs += length;
        if (refusal || *globs == '\0')
            return refusal;
    }
}

bool switch_rules_amend(char rules[UT_RULES_SIZE], const char *glob, bool on)
{
    static const char separators[] = ", \t\r\n";
    const char first = rules[strspn(rules, separators)];
    const bool was_on_by_default = first == '\0' || first == '-';
    const bool overrides_all = strcmp(glob, "*") == 0;

    char old[UT_RULES_SIZE], list[UT_RULES_SIZE + SWITCH_GLOB_SIZE + 2], *end = list, *rest;
    memcpy(old, rules, sizeof old);
    for (char *rule = strtok_r(old, separators, &rest); rule; rule = strtok_r(NULL, separators, &rest)) {
        if (!overrides_all && strcmp(rule + (*rule == '-'), glob) != 0)
            end = stpcpy(stpcpy(end, rule), ",");
    }
    snprintf(end, SWITCH_GLOB_SIZE + 1, "%s%s", on ? "" : "-", glob);

    /* The first rule implies what becomes of names that no rule matches. If that has changed, spell it out.
     */
    const bool keeps_default = overrides_all || (*list == '-') == was_on_by_default;
    const char *prefix = keeps_default ? "" : was_on_by_default ? "*," : "-*,";
    if (strlen(prefix) + strlen(list) >= UT_RULES_SIZE)
        return false;
    stpcpy(stpcpy(rules, prefix), list);
    return true;
}

static bool matches(struct switch_request *request, const char *name)
{
    bool any = false;
    for (size_t i = 0; i < request->globs.count; i++) {
        if (fnmatch(request->globs.items[i].text, name, 0) == 0)
            any = request->globs.items[i].has_matched = true;
    }
    return any;
}

static void print_switch(struct output *output, const char *kind, const char *name, bool was_on, bool on)
{
    output_format(output, "%s ", kind);
    output_name(output, name);
    output_format(output, ": %s%s\n", was_on == on ? "already " : "", on ? "on" : "off");
}

static void switch_objects(const struct ut_ring_view *view, struct switch_request *request,
                           struct output *output)
{
    for (struct ut_extent extent = {0}; ut_ring_view_next_extent(view, &extent);) {
        struct ut_lane_info lane;
        /* Track events are switched by their categories. */
        if (ut_ring_view_lane(view, &extent, &lane) != UT_LANE_READ || !(lane.flags & UT_LANE_SHARED) ||
            (lane.flags & UT_LANE_OBJECT_DESTROYED) || lane.object.encoding == UT_ENCODING_TRACK_EVENT ||
            !matches(request, lane.object.name))
            continue;
        const uint64_t open = lane.object.handle, shut = open | UT_GATE_OFF;
        uint64_t seen = request->on ? shut : open;
        /* A gate orders no other data. The comparison keeps a destroyed object from coming back. */
        __atomic_compare_exchange_n((uint64_t *)ut_ring_view_gate(view, open), &seen,
                                    request->on ? open : shut, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
        if (seen == open || seen == shut)
            print_switch(output, "object", lane.object.name, seen == open, request->on);
    }
}

static void switch_categories(const struct ut_ring_view *view, struct switch_request *request,
                              struct output *output)
{
    uint8_t *flags = (uint8_t *)view->base + view->geometry.flags_offset;
    for (struct ut_catalog_walk walk = {0}; ut_ring_view_next_entry(view, &walk);) {
        struct {
            uint32_t flag;
            char name[CATEGORY_NAME_SIZE];
        } category;
        if (walk.entry.kind != UT_ENTRY_CATEGORY || walk.entry.size >= sizeof category)
            continue;
        memset(&category, 0, sizeof category);
        memcpy(&category, walk.body, walk.entry.size);
        if (!*category.name || category.flag >= UT_CATEGORY_FLAGS || !matches(request, category.name))
            continue;
        /* A flag orders no other data. */
        const bool was_on = __atomic_exchange_n(&flags[category.flag], request->on, __ATOMIC_RELAXED);
        print_switch(output, "category", category.name, was_on, request->on);
    }
}

static const char *amend_ring_rules(struct ut_ring_rules *rules, const struct switch_request *request)
{
    /* The lock makes us the only writer, so this copy is whole, even if an earlier one died at its work. */
    char text[UT_RULES_SIZE];
    memcpy(text, rules->text, sizeof text);
    text[sizeof text - 1] = '\0';
    for (size_t i = 0; i < request->globs.count; i++) {
        if (!switch_rules_amend(text, request->globs.items[i].text, request->on))
            return "its list of rules is full; enable or disable '*' to start a new one";
    }
    ut_rules_write(rules, text);
    return NULL;
}

const char *switch_ring(struct ring_file *ring, struct switch_request *request, struct output *output)
{
    /* Closing the ring gives the lock up. */
    for (int tries = 1; !ut_lock_byte(ring->fd, UT_LOCK_RULES); tries++) {
        if (errno != EAGAIN)
            return strerror(errno);
        if (tries == LOCK_TRIES)
            return "another command is switching it, and does not finish";
        usleep(LOCK_PAUSE_US);
    }
    ring_file_enter(ring);
    /* The rules first, so that an object that is made meanwhile meets one or the other. */
    const char *refusal = amend_ring_rules(&((struct ut_ring_header *)ring->view.base)->rules, request);
    if (!refusal) {
        switch_objects(&ring->view, request, output);
        switch_categories(&ring->view, request, output);
    }
    ring_file_leave();
    return ring->shrank ? "the ring file shrank" : refusal;
}
