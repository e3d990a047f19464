#include <utrace.h>

int main(void)
{
    TraHandle queue = UtraceTryCreate(TRACER_TYPE_SCHEDULE, "queue", &(TraceAttr){.exitSave = true});
    uint64_t addr = 0x7f0012345000;
    const char *kernel = "gemm";
    int id = 7;
    UTRACE_RECORD(queue, "launch", id, UTRACE_HEX(addr), kernel);
}
