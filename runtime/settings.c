#include "runtime/settings.h"

#include <stdlib.h>
#include <strings.h>

#include "runtime/errors.h"
#include "runtime/system/format.h"

#define BUDGET_DEFAULT (UINT64_C(64) << 20)
#define BUDGET_MIN (UINT64_C(64) << 10)
#define BUDGET_MAX (UINT64_C(16) << 30)

struct ut_settings ut_settings;

static bool is_on(const char *name)
{
    const char *value = secure_getenv(name);
    return value && (strcmp(value, "1") == 0 || strcasecmp(value, "true") == 0 ||
                     strcasecmp(value, "yes") == 0 || strcasecmp(value, "on") == 0);
}

bool ut_settings_log(void)
{
    return __atomic_load_n(&ut_settings.loaded, __ATOMIC_RELAXED) ? ut_settings.log : is_on("UTRACE_LOG");
}

/* Such as 512K, 64m, 1.5G, 64MB, 64Mi or 64 MiB. Parsed by hand, as strtod follows the host's locale. */
static bool parse_size(const char *text, double *size)
{
    text += strspn(text, " \t");
    const char *start = text;
    double scale = 0;
    for (*size = 0; (*text >= '0' && *text <= '9') || (*text == '.' && scale == 0); text++) {
        scale = *text == '.' ? 1 : scale * 10;
        if (*text != '.')
            *size = *size * 10 + (*text - '0');
    }
    if (text == start)
        return false;
    *size /= scale > 0 ? scale : 1;
    text += strspn(text, " ");
    static const char prefixes[] = "kmg";
    const char *prefix = *text ? strchr(prefixes, *text | 0x20) : NULL;
    if (prefix) {
        *size *= 1 << (10 * (prefix - prefixes + 1));
        text += 1 + ((text[1] | 0x20) == 'i');
    }
    text += (*text | 0x20) == 'b';
    return text[strspn(text, " \t\r\n")] == '\0';
}

static uint64_t read_budget(void)
{
    const char *text = secure_getenv("UTRACE_BUDGET");
    double size;
    if (!text || !*text)
        return BUDGET_DEFAULT;
    if (!parse_size(text, &size)) {
        ut_log(0, "UTRACE_BUDGET=%s is no size such as 512K, 64M or 1G; using 64M", text);
        return BUDGET_DEFAULT;
    }
    if (size >= (double)BUDGET_MIN && size <= (double)BUDGET_MAX)
        return (uint64_t)size;
    ut_log(0, "UTRACE_BUDGET=%s is outside 64K to 16G; using the nearer of those", text);
    return size < (double)BUDGET_MIN ? BUDGET_MIN : BUDGET_MAX;
}

static enum ut_keep read_keep(void)
{
    const char *text = secure_getenv("UTRACE_KEEP");
    if (text && strcasecmp(text, "always") == 0)
        return UT_KEEP_ALWAYS;
    if (text && strcasecmp(text, "never") == 0)
        return UT_KEEP_NEVER;
    if (text && *text && strcasecmp(text, "fail") != 0)
        ut_log(0, "UTRACE_KEEP=%s is none of fail, always and never; using fail", text);
    return UT_KEEP_ON_FAILURE;
}

void ut_settings_load(void)
{
    ut_settings.log = is_on("UTRACE_LOG");
    __atomic_store_n(&ut_settings.loaded, true, __ATOMIC_RELAXED);
    ut_settings.crash_handler = is_on("UTRACE_CRASH");
    ut_settings.keep = read_keep();
    ut_settings.budget = read_budget();
    const char *rules = secure_getenv("UTRACE_ENABLE");
    if (rules && !ut_format(ut_settings.rules, sizeof ut_settings.rules, "%s", rules)) {
        ut_log(0, "UTRACE_ENABLE is longer than %d bytes; recording everything", UT_RULES_SIZE - 1);
        ut_settings.rules[0] = '\0';
    }
    ut_folder_for_rings(&ut_settings.rings);
    ut_folder_for_dumps(&ut_settings.dumps, &ut_settings.fallback_dumps);
}
