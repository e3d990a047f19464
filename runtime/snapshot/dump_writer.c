#include "runtime/snapshot/dump_writer.h"

#include <string.h>

#include "schema/checksum.h"

void ut_dump_writer_start(struct ut_dump_writer *writer, uint64_t dump_id, ut_sink *sink, void *context)
{
    writer->sink = sink;
    writer->context = context;
    writer->dump_id = dump_id;
    writer->block_count = 0;
    writer->failed = false;
    writer->entries_size = 0;
    writer->output_size = 0;
}

static void drain(struct ut_dump_writer *writer)
{
    if (writer->output_size > 0 && !writer->failed)
        writer->failed = !writer->sink(writer->context, writer->output, writer->output_size);
    writer->output_size = 0;
}

static void put_block(struct ut_dump_writer *writer, struct ut_block_header header, const void *raw,
                      size_t size)
{
    if (writer->failed)
        return;
    char *start = writer->output + writer->output_size;
    char *stored = start + sizeof header;
    /* The room is LZ4's bound, so this cannot fail. */
    const int stored_size =
        LZ4_compress_fast_extState(&writer->compressor, raw, stored, (int)size, UT_STORED_BLOCK_MAX, 1);
    memcpy(header.magic, UT_DUMP_MAGIC, UT_MAGIC_SIZE); /* NOLINT(bugprone-not-null-terminated-result) */
    header.version = UT_DUMP_VERSION;
    header.index = writer->block_count++;
    header.dump_id = writer->dump_id;
    header.raw_size = (uint32_t)size;
    header.stored_size = (uint32_t)stored_size;
    header.stored_checksum = ut_checksum(stored, header.stored_size);
    header.header_checksum = ut_checksum(&header, offsetof(struct ut_block_header, header_checksum));
    memcpy(start, &header, sizeof header);
    writer->output_size += sizeof header + header.stored_size;
    if (writer->output_size >= UT_WRITE_SIZE)
        drain(writer);
}

void ut_dump_writer_end_block(struct ut_dump_writer *writer)
{
    if (writer->entries_size > 0)
        put_block(writer, (struct ut_block_header){.kind = UT_BLOCK_ENTRIES}, writer->entries,
                  writer->entries_size);
    writer->entries_size = 0;
}

void ut_dump_writer_entry(struct ut_dump_writer *writer, enum ut_entry_kind kind, uint32_t id,
                          const void *body, uint32_t size)
{
    const size_t span = ut_entry_span(size);
    if (writer->entries_size + span > sizeof writer->entries)
        ut_dump_writer_end_block(writer);
    ut_entry_write(writer->entries + writer->entries_size, (struct ut_entry_header){size, kind, id}, body);
    writer->entries_size += span;
}

void ut_dump_writer_records(struct ut_dump_writer *writer, uint64_t lane_id, uint64_t first_sequence,
                            uint32_t count, const void *records, size_t size)
{
    ut_dump_writer_end_block(writer);
    const struct ut_block_header header = {.kind = UT_BLOCK_RECORDS,
                                           .lane_id = lane_id,
                                           .first_sequence = first_sequence,
                                           .record_count = count};
    put_block(writer, header, records, size);
}

bool ut_dump_writer_finish(struct ut_dump_writer *writer)
{
    ut_dump_writer_end_block(writer);
    drain(writer);
    return !writer->failed;
}
