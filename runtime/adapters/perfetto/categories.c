#include "runtime/adapters/perfetto/categories.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/adapters/perfetto/encoder.h"
#include "runtime/adapters/perfetto/recording.h"

enum {
    WATCH_INTERVAL_NS = 100 * 1000 * 1000
};

bool perfetto_atomic_false;

static struct PerfettoTeCategoryImpl any_category = {.enabled = &recording.is_running};
struct PerfettoTeCategoryImpl *perfetto_te_any_categories = &any_category;
bool *perfetto_te_any_categories_enabled = &recording.is_running;

/* What a create gives for want of memory, since clients do not check. */
static struct PerfettoTeCategoryImpl silent_category = {.enabled = &perfetto_atomic_false};

/* Held while a callback runs, so that none runs after it was replaced. Callbacks may take it again. */
static pthread_mutex_t watch_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct PerfettoTeCategoryImpl *watched;
static bool has_watcher;

static void connect_category(struct PerfettoTeCategoryImpl *category, const char *name)
{
    const size_t size = strlen(name);
    const struct interned *known =
        size > 0 && size <= NAME_SIZE_MAX ? intern_string(name, (uint32_t)size) : NULL;
    category->name_id = known ? known->id : 0;
    const uint8_t *flag = recording.utrace.category_flag(name);
    if (flag)
        category->enabled = (bool *)flag;
    else
        category->own_flag = recording.utrace.rules_allow(name);
}

struct PerfettoTeCategoryImpl *PerfettoTeCategoryImplCreate(struct PerfettoTeCategoryDescriptor *descriptor)
{
    static uint64_t last_iid;
    PerfettoTeInit();
    struct PerfettoTeCategoryImpl *category = calloc(1, sizeof *category);
    if (!category)
        return &silent_category;
    category->iid = __atomic_add_fetch(&last_iid, 1, __ATOMIC_RELAXED);
    category->name = descriptor ? descriptor->name : NULL;
    category->enabled = &category->own_flag;
    if (recording_is_running())
        connect_category(category, category->name ? category->name : "");
    return category;
}

void PerfettoTeCategoryImplDestroy(struct PerfettoTeCategoryImpl *category)
{
    PerfettoTeCategoryImplSetCallback(category, NULL, NULL);
    if (category != &any_category && category != &silent_category)
        free(category);
}

bool *PerfettoTeCategoryImplGetEnabled(struct PerfettoTeCategoryImpl *category)
{
    return category ? category->enabled : &perfetto_atomic_false;
}

uint64_t PerfettoTeCategoryImplGetIid(struct PerfettoTeCategoryImpl *category)
{
    return category ? category->iid : 0;
}

/* A category is in the ring file, for `utrace info` and `utrace enable`, from its creation. */
void PerfettoTePublishCategories(void)
{
}

bool category_is_selected(const char *name)
{
    name = name ? name : "";
    struct interned *known = interned_by_hint(name);
    const size_t size = known ? 0 : strnlen(name, NAME_SIZE_MAX + 1);
    if (!known && size <= NAME_SIZE_MAX)
        known = intern_string(name, (uint32_t)size);

    /* A verdict is a stamp of the rules, whose versions start again in a child, then a bit for what they
     * said. */
    const uint64_t stamp = (recording.forks << 32) + recording.utrace.rules_version() + 1;
    const uint64_t verdict = known ? __atomic_load_n(&known->note, __ATOMIC_RELAXED) : 0;
    if (verdict >> 1 == stamp)
        return verdict & 1;
    const bool is_selected = recording.utrace.rules_allow(name);
    if (known)
        __atomic_store_n(&known->note, stamp << 1 | is_selected, __ATOMIC_RELAXED);
    return is_selected;
}

static bool announce_change(struct PerfettoTeCategoryImpl *category)
{
    const bool enabled = __atomic_load_n(category->enabled, __ATOMIC_RELAXED);
    if (enabled == category->announced)
        return false;
    category->announced = enabled;
    category->callback(category, 0, enabled, true, category->argument);
    return true;
}

/* Whether the main thread has left by pthread_exit, and only it and the caller are still counted. */
static bool is_last_thread(void)
{
    char line[512] = "", state;
    int threads;
    FILE *file = fopen("/proc/self/stat", "re");
    if (file) {
        line[fread(line, 1, sizeof line - 1, file)] = '\0';
        fclose(file);
    }
    const char *fields = strrchr(line, ')');
    return fields &&
           sscanf(fields, ") %c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %d", &state,
                  &threads) == 2 &&
           state == 'Z' && threads <= 2;
}

/*
 * Another process sets the flags, so only polling can notice. Ends when the last callback is removed, or when
 * the host's threads have all ended, since the process must end with them.
 */
static void *watch(void *unused)
{
    pthread_setname_np(pthread_self(), "utrace-watch");
    for (bool goes_on = true; goes_on;) {
        nanosleep(&(struct timespec){.tv_nsec = WATCH_INTERVAL_NS}, NULL);
        pthread_mutex_lock(&watch_lock);
        /* A callback may change the list. */
        for (struct PerfettoTeCategoryImpl *category = watched; category;)
            category = announce_change(category) ? watched : category->next_watched;
        goes_on = has_watcher = watched != NULL;
        pthread_mutex_unlock(&watch_lock);
        if (is_last_thread()) {
            /* The host's exit handlers will run on this thread. */
            sigset_t none;
            sigemptyset(&none);
            pthread_sigmask(SIG_SETMASK, &none, NULL);
            break;
        }
    }
    return unused;
}

/* The thread takes none of the host's signals. */
static bool start_watcher(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    const bool started = pthread_create(&thread, NULL, watch, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_detach(thread);
    return started;
}

void PerfettoTeCategoryImplSetCallback(struct PerfettoTeCategoryImpl *category,
                                       PerfettoTeCategoryImplCallback callback, void *argument)
{
    if (!category)
        return;
    pthread_mutex_lock(&watch_lock);
    for (struct PerfettoTeCategoryImpl **link = &watched; *link; link = &(*link)->next_watched) {
        if (*link == category) {
            *link = category->next_watched;
            break;
        }
    }
    category->callback = callback;
    category->argument = argument;
    category->announced = false;
    if (callback) {
        category->next_watched = watched;
        watched = category;
        has_watcher = has_watcher || start_watcher();
        announce_change(category);
    }
    pthread_mutex_unlock(&watch_lock);
}

void categories_after_fork(void)
{
    watch_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    has_watcher = false;
}
