/* Takes the records that a filter rejects out of a dump's blocks. The others keep their sequence numbers. */
#ifndef UTRACE_EXPORT_PACK_SIEVE_H
#define UTRACE_EXPORT_PACK_SIEVE_H

#include "decoder/reader/dumps/record.h"
#include "runtime/snapshot/dump_writer.h"

/* Which records pass. Initialise it with SIEVE_EMPTY. */
struct sieve {
    struct table lanes;
};

extern const struct sieve SIEVE_EMPTY;

void sieve_release(struct sieve *sieve);

/* Each lane's records come in their order. False for want of memory. */
bool sieve_admit(struct sieve *sieve, const struct record *record);

/* Writes a block for each run of the block's records that pass. */
void sieve_records(struct sieve *sieve, const struct trace_process *process,
                   const struct ut_block_header *block, const uint8_t *records,
                   struct ut_dump_writer *writer);

/* Makes the body of a UT_ENTRY_LANE_END count the lane's records that have passed since its last one. */
void sieve_recount(struct sieve *sieve, const struct trace_process *process, uint8_t *body, uint32_t size);

/* Shortens the body of a UT_ENTRY_KEPT in place, and returns its new size. */
uint32_t sieve_kept(const struct sieve *sieve, const struct trace_process *process, uint8_t *body,
                    uint32_t size);

#endif
