/* usage: plugin_host LIBRARY...   Calls each one's `run` with an object that has its name, and writes a dump.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include <utrace.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        void (*run)(TraHandle) = library ? (void (*)(TraHandle))dlsym(library, "run") : NULL;
        if (!run) {
            fprintf(stderr, "%s\n", dlerror());
            return 1;
        }
        run(UtraceCreate(TRACER_TYPE_SCHEDULE, basename(argv[i])));
    }
    return UtraceSave(TRACER_TYPE_SCHEDULE, false) != TRACE_SUCCESS;
}
