/*
 * libutrace-mpi.so. It links neither MPI nor libutrace, so it costs a process next to nothing until that
 * calls MPI. If the MPI is then the one that the recorder was built for, it loads that. Otherwise it only
 * passes calls on.
 */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "runtime/adapters/mpi/call.h"

typedef int mpi_function(WORDS);
typedef int recorder_function(const struct call *call, WORDS);

struct target {
    _Atomic(mpi_function *) next; /* Null until the first call. */
    _Atomic(recorder_function *) record;
};

static void *recorder;

struct object_search {
    unsigned skipped;
    char path[PATH_MAX];
};

static int copy_path(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct object_search *search = context;
    return search->skipped-- == 0 && snprintf(search->path, sizeof search->path, "%s", info->dlpi_name) >= 0;
}

static const char *own_path(void)
{
    Dl_info info;
    return dladdr(&recorder, &info) ? info.dli_fname : "";
}

/* Python loads its modules, and their MPI with them, where RTLD_NEXT does not look. */
static void *find_next(const char *name)
{
    void *next = dlsym(RTLD_NEXT, name);
    struct object_search search;
    for (unsigned i = 1; !next && (search.skipped = i, dl_iterate_phdr(copy_path, &search)); i++) {
        void *object = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        Dl_info info;
        next = object ? dlsym(object, name) : NULL;
        if (next && dladdr(next, &info) && strcmp(info.dli_fname, own_path()) == 0)
            next = NULL;
        /* The object that has it stays loaded, since its address is kept. */
        if (object && !next)
            dlclose(object);
    }
    return next;
}

static void load_recorder(void)
{
    void *mpi = dlopen(MPI_SONAME, RTLD_LAZY | RTLD_NOLOAD);
    const char *own = own_path(), *slash = strrchr(own, '/');
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*slibutrace-mpi-recorder.so", slash ? (int)(slash + 1 - own) : 0, own);
    if (mpi && dlsym(mpi, "PMPI_Init") == find_next("PMPI_Init"))
        recorder = dlopen(path, RTLD_NOW);
}

/* `name` is the recorder's. Null if the process has no MPI. */
static __attribute__((noinline)) mpi_function *resolve(struct target *target, const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    mpi_function *next = (mpi_function *)find_next(name + strlen("utrace_"));
    if (next) {
        pthread_once(&once, load_recorder);
        atomic_store_explicit(&target->record, recorder ? (recorder_function *)dlsym(recorder, name) : NULL,
                              memory_order_relaxed);
        /* Pairs with the acquire in each function below: whoever sees `next` sees `record`. */
        atomic_store_explicit(&target->next, next, memory_order_release);
    }
    dlerror();
    return next;
}

/* The names in C differ from the symbols, since mpi.h gives those other types. */
#define CALL(name)                                                                                           \
    int preload_##name(WORDS) __asm__("MPI_" #name);                                                         \
    CALLS_BY_WORDS int preload_##name(WORDS)                                                                 \
    {                                                                                                        \
        static struct target target;                                                                         \
        mpi_function *next = atomic_load_explicit(&target.next, memory_order_acquire);                       \
        if (!next && !(next = resolve(&target, "utrace_MPI_" #name)))                                        \
            return MPI_ERR_OTHER;                                                                            \
        recorder_function *record = atomic_load_explicit(&target.record, memory_order_relaxed);              \
        return record                                                                                        \
                   ? record(&(struct call){__builtin_return_address(0), (void (*)(void))next}, PASS_WORDS)   \
                   : next(PASS_WORDS);                                                                       \
    }

#include "runtime/adapters/mpi/calls.def"
