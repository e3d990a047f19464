/* For the functions that NVTX calls, and the tables that hand them over. */
#ifndef UTRACE_RUNTIME_ADAPTERS_NVTX_INJECTION_H
#define UTRACE_RUNTIME_ADAPTERS_NVTX_INJECTION_H

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include "runtime/adapters/nvtx/ranges.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define SLOT(id, function) [id] = (NvtxFunctionPointer)(function)

/* The program's call of the function that this stands in. */
#define CALL(domain, name, event) (&(struct call){domain, name, event, __builtin_return_address(0)})
#define CALL_WITH(domain, event) named_by_event(CALL(domain, NULL, event))

static inline const struct call *named_by_event(struct call *call)
{
    call->name = call->event->name;
    return call;
}

#endif
