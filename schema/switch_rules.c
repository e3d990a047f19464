#include "schema/switch_rules.h"

#include <fnmatch.h>
#include <string.h>

static const char separators[] = ", \t\r\n";

bool ut_rules_allow(const char *rules, const char *name)
{
    rules += strspn(rules, separators);
    bool allowed = *rules == '\0' || *rules == '-';
    while (*rules != '\0') {
        const bool enables = *rules != '-';
        rules += !enables;
        const size_t length = strcspn(rules, separators);
        char glob[256];
        if (length < sizeof glob) {
            memcpy(glob, rules, length);
            glob[length] = '\0';
            if (fnmatch(glob, name, 0) == 0)
                allowed = enables;
        }
        rules += length;
        rules += strspn(rules, separators);
    }
    return allowed;
}

bool ut_rules_read(const struct ut_ring_rules *rules, char text[UT_RULES_SIZE])
{
    for (int tries = 0; tries < 100; tries++) {
        /* Pairs with the last store of ut_rules_write: the text is that version's or newer. */
        const uint64_t version = __atomic_load_n(&rules->version, __ATOMIC_ACQUIRE);
        memcpy(text, rules->text, UT_RULES_SIZE);
        text[UT_RULES_SIZE - 1] = '\0';
        /* Pairs with the fence in ut_rules_write: newer text comes with a newer version. */
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (version % 2 == 0 && version == __atomic_load_n(&rules->version, __ATOMIC_RELAXED))
            return true;
    }
    text[0] = '\0';
    return false;
}

void ut_rules_write(struct ut_ring_rules *rules, const char *text)
{
    const uint64_t changing = __atomic_load_n(&rules->version, __ATOMIC_RELAXED) | 1;
    __atomic_store_n(&rules->version, changing, __ATOMIC_RELAXED);
    /* Pairs with the fence in ut_rules_read, which then sees the odd version. */
    __atomic_thread_fence(__ATOMIC_RELEASE);
    memcpy(rules->text, text, strlen(text) + 1);
    /* Pairs with the first load of ut_rules_read, and publishes the text. */
    __atomic_store_n(&rules->version, changing + 1, __ATOMIC_RELEASE);
}
