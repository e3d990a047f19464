#include "runtime/process/settings.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/process/errors.h"
#include "runtime/system/format.h"
#include "runtime/system/sys.h"

#define BUDGET_DEFAULT (UINT64_C(64) << 20)
#define BUDGET_MIN (UINT64_C(64) << 10)
#define BUDGET_MAX (UINT64_C(16) << 30)

struct ut_settings ut_settings;

static struct ut_user_folders first_users_folders;

/* In any letter case, and with the blanks and line end that a file of variables may leave. Unset is "". */
static bool is_word(const char *text, const char *word)
{
    static const char blanks[] = " \t\r\n";
    text = text ? text + strspn(text, blanks) : "";
    const size_t length = strlen(word);
    return strncasecmp(text, word, length) == 0 && text[length + strspn(text + length, blanks)] == '\0';
}

static bool is_on(const char *name)
{
    const char *text = secure_getenv(name);
    return is_word(text, "1") || is_word(text, "true") || is_word(text, "yes") || is_word(text, "on");
}

static bool read_switch(const char *name, bool usual)
{
    const char *text = secure_getenv(name);
    if (is_word(text, "0") || is_word(text, "false") || is_word(text, "no") || is_word(text, "off"))
        return false;
    if (!is_on(name) && !is_word(text, ""))
        ut_log(0, "%s=%s is neither 1 nor 0; using %d", name, text, usual);
    return usual || is_on(name);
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
    if (is_word(text, "always"))
        return UT_KEEP_ALWAYS;
    if (is_word(text, "never"))
        return UT_KEEP_NEVER;
    if (!is_word(text, "") && !is_word(text, "fail"))
        ut_log(0, "UTRACE_KEEP=%s is none of fail, always and never; using fail", text);
    return UT_KEEP_ON_FAILURE;
}

void ut_settings_load(void)
{
    ut_settings.log = is_on("UTRACE_LOG");
    __atomic_store_n(&ut_settings.loaded, true, __ATOMIC_RELAXED);
    ut_settings.crash_handler = read_switch("UTRACE_CRASH", false);
    ut_settings.numa = read_switch("UTRACE_NUMA", true);
    ut_settings.keep = read_keep();
    ut_settings.budget = read_budget();
    const char *rules = secure_getenv("UTRACE_ENABLE");
    if (rules && !ut_format(ut_settings.rules, sizeof ut_settings.rules, "%s", rules)) {
        ut_log(0, "UTRACE_ENABLE is longer than %d bytes; recording everything", UT_RULES_SIZE - 1);
        ut_settings.rules[0] = '\0';
    }
    first_users_folders.uid = geteuid();
    ut_folder_for_rings(&first_users_folders.rings);
    ut_folder_for_dumps(&first_users_folders.dumps, &first_users_folders.fallback_dumps);
}

static bool is_writable(const struct ut_folder *folder)
{
    const int fd = ut_folder_open(folder, true);
    const bool writable = fd >= 0 && faccessat(fd, ".", W_OK | X_OK, AT_EACCESS) == 0;
    ut_close(fd);
    return writable;
}

static struct ut_user_folders *folders_for_present_user(void)
{
    struct ut_user_folders *folders = ut_map(sizeof *folders);
    if (folders) {
        folders->uid = geteuid();
        ut_folder_for_present_user(&folders->rings, &first_users_folders.rings);
        if (!folders->rings.is_default && !is_writable(&folders->rings)) {
            ut_folder_default_for_rings(&folders->rings);
            ut_log(0, "ring files go to %s: user %u cannot write in %s", folders->rings.path, folders->uid,
                   first_users_folders.rings.path);
        }
        ut_folder_for_present_user(&folders->dumps, &first_users_folders.dumps);
        ut_folder_for_present_user(&folders->fallback_dumps, &first_users_folders.fallback_dumps);
    }
    return folders;
}

const struct ut_user_folders *ut_settings_folders(void)
{
    const uid_t uid = geteuid();
    struct ut_user_folders *folders = &first_users_folders;
    while (folders->uid != uid) {
        /* Pairs with the exchange below, and protects the members of the next set. */
        struct ut_user_folders *next = __atomic_load_n(&folders->next, __ATOMIC_ACQUIRE);
        if (!next) {
            struct ut_user_folders *made = folders_for_present_user();
            if (!made)
                break;
            if (__atomic_compare_exchange_n(&folders->next, &next, made, false, __ATOMIC_ACQ_REL,
                                            __ATOMIC_ACQUIRE))
                return made;
            munmap(made, sizeof *made);
        }
        folders = next;
    }
    return folders;
}
