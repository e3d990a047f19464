/* For each line of stdin: `begin` opens a slice, `end` closes it, and any other line is a mark. */
#include <stdio.h>
#include <string.h>

#include "utrace_perfetto.h"

int main(void)
{
    static UtraceCategory work = UTRACE_CATEGORY_INIT("work");
    UtraceCategoryRegister(&work);
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        if (strcmp(line, "begin\n") == 0)
            UTRACE_SLICE_BEGIN(work, "upload");
        else if (strcmp(line, "end\n") == 0)
            UTRACE_SLICE_END(work);
        else
            UTRACE_INSTANT(work, "mark");
    }
    return 0;
}
