/* hiperf's protobuf records. The first reading has found all functions; a second streams the samples. */
#include <stdlib.h>

#include "decoder/analysis/profile/report_record.pb-c.h"
#include "decoder/analysis/profile/writers.h"

typedef Utrace__Report__Record Record;
typedef Utrace__Report__Frame Frame;

struct exporter {
    ProtobufCBuffer buffer; /* First, for append. */
    struct output *output;
    struct profile *profile;
    Frame *known; /* By frame number; all but loaded_start. */
    size_t known_count;
    uint64_t samples;
    Frame frames[STACK_DEPTH_MAX];
    Frame *frame_pointers[STACK_DEPTH_MAX];
};

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
    output_bytes(((struct exporter *)buffer)->output, bytes, size);
}

static void write_length(struct output *output, size_t size)
{
    const uint32_t length = (uint32_t)size;
    output_bytes(output, &length, sizeof length);
}

static void write_record(struct exporter *exporter, const Record *record)
{
    const size_t size = utrace__report__record__get_packed_size(record);
    write_length(exporter->output, size);
    if (size > OUTPUT_RESERVE_MAX) {
        utrace__report__record__pack_to_buffer(record, &exporter->buffer);
        return;
    }
    char *to = output_reserve(exporter->output, size);
    output_commit(exporter->output, to + utrace__report__record__pack(record, (uint8_t *)to));
}

#define WRITE_RECORD(exporter, CASE, member, message)                                                        \
    write_record(exporter, &(Record){.base = PROTOBUF_C_MESSAGE_INIT(&utrace__report__record__descriptor),   \
                                     .content_case = UTRACE__REPORT__RECORD__CONTENT_##CASE,                 \
                                     .member = (message)})

/* A protobuf string must be valid UTF-8. */
static char *safe_text(struct profile *profile, const char *text)
{
    return (char *)profile_safe_text(profile, profile_add_string(profile, text));
}

static bool write_info(struct exporter *exporter, const struct source *source)
{
    Utrace__Report__Info info = UTRACE__REPORT__INFO__INIT;
    if (!(info.event_names = calloc(source->events.count, sizeof *info.event_names)))
        return false;
    for (; info.n_event_names < source->events.count; info.n_event_names++)
        info.event_names[info.n_event_names] =
            safe_text(exporter->profile, source->events.items[info.n_event_names].name);
    info.workload = safe_text(exporter->profile, source_fact(source, "hiperf_workloader_cmd"));
    WRITE_RECORD(exporter, INFO, info, &info);
    free(info.event_names);
    return true;
}

static uint32_t file_of(const struct profile *profile, uint32_t frame)
{
    return profile_frame_function(profile, frame)->file;
}

static int by_file_and_address(const void *left, const void *right, void *context)
{
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct profile *profile = context;
    return file_of(profile, a) != file_of(profile, b)
               ? COMPARE(file_of(profile, a), file_of(profile, b))
               : COMPARE(profile_frame(profile, a)->start, profile_frame(profile, b)->start);
}

/* Describes the frames of one file, and writes it unless it only stands in for addresses with no map. */
static bool write_file(struct exporter *exporter, Utrace__Report__File *file, const uint32_t *frames,
                       size_t count)
{
    const struct profile *profile = exporter->profile;
    bool is_real = count == 0;
    for (size_t i = 0; i < count; i++) {
        const struct frame *frame = profile_frame(profile, frames[i]);
        Frame *known = &exporter->known[frames[i]];
        *known = (Frame)UTRACE__REPORT__FRAME__INIT;
        known->has_function_start = known->has_loaded_start = true;
        known->has_file_id = known->has_function_index = frame->naming != FRAME_UNMAPPED;
        known->function_start = frame->start;
        known->file_id = file->id;
        known->function_index = frame->naming == FRAME_NAMED ? (int32_t)file->n_function_names : -1;
        if (frame->naming == FRAME_NAMED)
            file->function_names[file->n_function_names++] = (char *)profile_frame_name(profile, frames[i]);
        is_real |= frame->naming != FRAME_UNMAPPED;
    }
    if (is_real)
        WRITE_RECORD(exporter, FILE, file, file);
    return is_real;
}

static bool write_files(struct exporter *exporter)
{
    const struct profile *profile = exporter->profile;
    const size_t count = exporter->known_count = table_count(&profile->frames);
    uint32_t *frames = calloc(count + 1, sizeof *frames);
    char **names = calloc(count + 1, sizeof *names);
    const bool has_room = frames && names && (exporter->known = calloc(count + 1, sizeof *exporter->known));
    if (has_room) {
        for (uint32_t i = 0; i < count; i++)
            frames[i] = i;
        qsort_r(frames, count, sizeof *frames, by_file_and_address, exporter->profile);
    }
    size_t end = 0;
    for (uint32_t number = 0, id = 0; has_room && number < table_count(&profile->files); number++) {
        const size_t first = end;
        while (end < count && file_of(profile, frames[end]) == number)
            end++;
        Utrace__Report__File file = UTRACE__REPORT__FILE__INIT;
        file.has_id = true;
        file.id = id;
        file.path = (char *)profile_safe_text(profile, profile_file_path(profile, number));
        file.function_names = names;
        id += write_file(exporter, &file, frames + first, end - first);
    }
    free(frames);
    free(names);
    return has_room;
}

static void take_sample(void *context, const struct sample *sample)
{
    struct exporter *exporter = context;
    Utrace__Report__Sample message = UTRACE__REPORT__SAMPLE__INIT;
    message.has_time = message.has_tid = message.has_weight = message.has_event_index = true;
    message.time = sample->time;
    message.tid = sample->tid;
    message.weight = sample->weight < UINT64_MAX ? (uint64_t)(sample->weight + 0.5L) : UINT64_MAX;
    message.event_index = sample->event;
    message.frames = exporter->frame_pointers;
    /* A frame is new only if the file has changed since the first reading. */
    for (uint32_t i = 0; i < sample->depth && sample->frames[i] < exporter->known_count; i++) {
        exporter->frames[i] = exporter->known[sample->frames[i]];
        exporter->frames[i].loaded_start = sample->entries[i];
        message.frames[message.n_frames++] = &exporter->frames[i];
    }
    WRITE_RECORD(exporter, SAMPLE, sample, &message);
    exporter->samples++;
}

static void take_thread(void *context, uint32_t pid, uint32_t tid, const char *name)
{
    struct exporter *exporter = context;
    Utrace__Report__Thread thread = UTRACE__REPORT__THREAD__INIT;
    thread.has_tid = thread.has_pid = true;
    thread.tid = tid;
    thread.pid = pid;
    thread.name = safe_text(exporter->profile, name);
    WRITE_RECORD(exporter, THREAD, thread, &thread);
}

bool write_proto(const struct report *report, struct output *output)
{
    static const char head[] = "HIPERF_PB_\1"; /* Its NUL is the version's high byte. */
    struct source *source = report->sources[0];
    struct exporter *exporter = calloc(1, sizeof *exporter);
    if (!exporter)
        return false;
    exporter->buffer.append = append;
    exporter->output = output;
    exporter->profile = report->profile;
    output_bytes(output, head, sizeof head);
    const bool written = write_info(exporter, source) && write_files(exporter) &&
                         source->read(source, &(struct sample_sink){exporter, take_sample, take_thread});
    if (written) {
        Utrace__Report__Statistic statistic = UTRACE__REPORT__STATISTIC__INIT;
        statistic.has_samples = statistic.has_lost = true;
        statistic.samples = exporter->samples;
        statistic.lost = source->lost_samples;
        WRITE_RECORD(exporter, STATISTIC, statistic, &statistic);
        write_length(output, 0);
    }
    free(exporter->known);
    free(exporter);
    return written;
}
