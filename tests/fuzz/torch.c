/* Any bytes as a dump of PyTorch's flight recorder: through its parsers, into a trace, and through the
 * diagnosis. */
#include <stdlib.h>

#include "decoder/analysis/diagnose/diagnose.h"
#include "decoder/reader/dumps/trace_build.h"
#include "decoder/reader/input/stores.h"
#include "decoder/reader/torch/flight_recorder.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct diag diag = {0};
    struct trace *trace = trace_create(&diag);
    const uint32_t store = trace ? stores_add_spooled(trace->stores, "rank_1") : STORE_NONE;
    if (store == STORE_NONE || !stores_append(trace->stores, bytes, size))
        abort();
    torch_add_store(trace, store);
    const uint64_t refusals = diag.damages;
    struct diagnosis *diagnosis = trace_finish(trace) ? diagnosis_make(trace, NULL) : NULL;
    struct output output;
    if (diagnosis && output_open(&output, "/dev/null", &diag)) {
        diagnosis_print_text(diagnosis, &output);
        diagnosis_print_json(diagnosis, &output);
        diagnosis_print_pending(diagnosis, false, &output);
        output_close(&output, &diag);
    }
    /* What it takes, it turns into a whole dump. */
    if (diag.damages != refusals || (refusals > 0 && diagnosis))
        abort();
    diagnosis_free(diagnosis);
    trace_free(trace);
    return 0;
}
