#ifndef UTRACE_RUNTIME_SUBMIT_H
#define UTRACE_RUNTIME_SUBMIT_H

#include "utrace.h"

/* UtraceSubmitFrom, with no symbol look-up in the way. */
TraStatus ut_submit(TraHandle handle, uint8_t buffer_type, const void *buffer, uint32_t size,
                    const void *call_site);

#endif
