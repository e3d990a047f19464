/* Amending the rules decides the names that the glob matches, and changes no other verdict. */
#include <fnmatch.h>
#include <stdio.h>

#include "decoder/reader/live/switches.h"
#include "schema/switch_rules.h"
#include "tests/support/suite.h"

static const char *const names[] = {"a", "ab", "b", "ba", "c", "a b"};
static const char *const globs[] = {"a", "a*", "*a", "b", "?", "*", "ab", "z"};
static const char *const starts[] = {"", "a", "-a", " , a* -ab", "-*,b", "*,-b", "a,a,-a"};

static void other_names_keep_their_verdict(void)
{
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        char rules[UT_RULES_SIZE] = "";
        snprintf(rules, sizeof rules, "%s", starts[random_below(&seed, COUNT_OF(starts))]);
        for (int step = 0; step < 30; step++) {
            const char *glob = globs[random_below(&seed, COUNT_OF(globs))];
            const bool on = random_below(&seed, 2);
            bool expected[COUNT_OF(names)];
            for (size_t i = 0; i < COUNT_OF(names); i++)
                expected[i] = fnmatch(glob, names[i], 0) == 0 ? on : ut_rules_allow(rules, names[i]);
            REQUIRE(switch_rules_amend(rules, glob, on));
            for (size_t i = 0; i < COUNT_OF(names); i++)
                REQUIRE(ut_rules_allow(rules, names[i]) == expected[i]);
            REQUIRE(strlen(rules) < 40);
        }
    }
}

static void full_rules_stay_as_they_were(void)
{
    char rules[UT_RULES_SIZE] = "", before[UT_RULES_SIZE], glob[32];
    int count = 0;
    do {
        memcpy(before, rules, sizeof before);
        snprintf(glob, sizeof glob, "object%d", count++);
    } while (switch_rules_amend(rules, glob, false));
    CU_ASSERT(count > 150);
    CU_ASSERT_STRING_EQUAL(rules, before);
    CU_ASSERT(switch_rules_amend(rules, "*", true));
    CU_ASSERT_STRING_EQUAL(rules, "*");
}

static void a_glob_may_hold_a_space(void)
{
    struct switch_request request = {0};
    REQUIRE(!switch_request_add(&request, " a b ,c"));
    REQUIRE(request.globs.count == 2);
    char rules[UT_RULES_SIZE] = "";
    CU_ASSERT(switch_rules_amend(rules, request.globs.items[0].text, false));
    CU_ASSERT(!ut_rules_allow(rules, "a b") && ut_rules_allow(rules, "a") && ut_rules_allow(rules, "a_b"));
    free(request.globs.items);
}

int main(void)
{
    return suite_run("switch rules",
                     (CU_TestInfo[]){TEST(other_names_keep_their_verdict), TEST(full_rules_stay_as_they_were),
                                     TEST(a_glob_may_hold_a_space), CU_TEST_INFO_NULL});
}
