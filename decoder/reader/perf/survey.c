#include "decoder/reader/perf/survey.h"

#include <inttypes.h>
#include <stdlib.h>

#include "decoder/reader/perf/events.h"
#include "decoder/reader/perf/features.h"
#include "decoder/reader/perf/simpleperf.h"
#include "decoder/reader/perf/tasks.h"

/* What the first pass gathers beside what it puts in the recording. */
struct survey {
    perf_changes changes;
    uint64_t lost_in_buffer;
    uint64_t lost_by_event;
    bool has_processor_trace;
    bool has_deferred_stacks;
    uint32_t foreign_type; /* Of a record that none of the known writers would write, or 0. */
};

static void check_length(const struct perf_recording *recording, const struct perf_record *record,
                         struct cursor rest)
{
    if (rest.overrun)
        diag_damage(recording->diag,
                    "%s: offset %" PRIu64 ": a record of type %" PRIu32 " is shorter than its fields",
                    record->path, record->offset, record->type);
}

static void add_piped_event(struct perf_recording *recording, const struct perf_record *record)
{
    struct cursor ids = record->body, start = record->body;
    cursor_u32(&start); /* Its type. */
    const uint32_t size = cursor_u32(&start);
    const struct cursor attr = cursor_take(&ids, size > PERF_ATTR_SIZE_MIN ? size : PERF_ATTR_SIZE_MIN, 1);
    if (attr.overrun)
        diag_damage(recording->diag, "%s: offset %" PRIu64 ": an event description is longer than its record",
                    record->path, record->offset);
    else
        perf_add_event(recording, attr, ids);
}

static void survey_record(struct perf_recording *recording, const struct perf_record *record,
                          struct survey *survey)
{
    struct cursor body = record->body;
    switch (record->type) {
    case RECORD_MMAP:
    case RECORD_MMAP2:
    case RECORD_COMM:
    case RECORD_FORK:
    case RECORD_KSYMBOL: {
        const struct perf_change change = perf_change_parse(recording, record, &body);
        if (change.kind != CHANGE_NONE && !body.overrun)
            recording->failed |= !ARRAY_PUSH(&survey->changes, change);
        check_length(recording, record, body);
        break;
    }
    case RECORD_LOST:
        cursor_u64(&body); /* The event's id. */
        survey->lost_in_buffer += cursor_u64(&body);
        break;
    case RECORD_LOST_SAMPLES:
        survey->lost_by_event += cursor_u64(&body);
        break;
    case RECORD_ATTR:
        if (recording->is_pipe)
            add_piped_event(recording, record);
        break;
    case RECORD_EVENT_UPDATE:
        perf_update_event(recording, body);
        break;
    case RECORD_BUILD_ID:
        perf_add_build_id(recording, record->misc, body);
        break;
    case RECORD_FEATURE: {
        const uint64_t feature = cursor_u64(&body);
        if (feature < PERF_FEATURES && feature != FEATURE_SIMPLEPERF_PROTOBUF_FILES && body.left > 0)
            perf_add_feature(recording, (unsigned)feature, body, record->offset);
        break;
    }
    case RECORD_SIMPLEPERF_FIRST ... RECORD_SIMPLEPERF_LAST:
        recording->is_simpleperf = true;
        simpleperf_add_record(recording, record->type, &body);
        check_length(recording, record, body);
        break;
    default:
        if (record->type > PERF_KNOWN_TYPES_END && record->type != RECORD_HIPERF_RESERVED)
            survey->foreign_type = record->type;
        survey->has_processor_trace |= record->type == RECORD_AUXTRACE;
        survey->has_deferred_stacks |= record->type == RECORD_CALLCHAIN_DEFERRED;
    }
}

/* Where perf can read each event's losses, it ends the file with totals that include the buffers'. */
static uint64_t count_lost(const struct perf_recording *recording, const struct survey *survey)
{
    if (recording->events.count == 0 || !(recording->events.items[0].read_format & READ_LOST))
        return survey->lost_in_buffer + survey->lost_by_event;
    return survey->lost_in_buffer > survey->lost_by_event ? survey->lost_in_buffer : survey->lost_by_event;
}

static void warn_of_other_writer(const struct perf_recording *recording, const struct survey *survey)
{
    unsigned foreign_feature = 0;
    for (unsigned feature = FEATURE_LINUX_END; feature < PERF_FEATURES; feature++) {
        const bool is_known =
            (recording->is_simpleperf && feature >= FEATURE_SIMPLEPERF_FILES &&
             feature < FEATURE_SIMPLEPERF_END) ||
            (recording->is_hiperf && feature >= FEATURE_HIPERF_SYMBOLS && feature < FEATURE_HIPERF_END);
        foreign_feature = recording->has_feature[feature] && !is_known ? feature : foreign_feature;
    }
    if (foreign_feature != 0 || survey->foreign_type != 0)
        diag_warning(
            recording->diag,
            "%s: it was not written by a known version of Linux perf, hiperf or simpleperf; what its writer "
            "adds, such as %s %" PRIu32 ", is not read",
            recording->path, foreign_feature != 0 ? "feature" : "record type",
            foreign_feature != 0 ? foreign_feature : survey->foreign_type);
}

void perf_survey_records(struct perf_recording *recording)
{
    struct perf_reader *reader = perf_reader_open(recording, true);
    struct survey survey = {0};
    for (const struct perf_record *record;
         reader && !recording->failed && (record = perf_reader_next(reader));) {
        if (record->type != RECORD_SAMPLE)
            survey_record(recording, record, &survey);
    }
    perf_reader_close(reader);
    if (!recording->failed && recording->events.count > 0)
        recording->failed = !(recording->tasks = perf_tasks_create(recording, &survey.changes));
    free(survey.changes.items);
    recording->lost_samples = count_lost(recording, &survey);
    warn_of_other_writer(recording, &survey);
    if (survey.has_processor_trace)
        diag_warning(recording->diag, "%s: its AUX trace (Intel PT, Arm SPE or the like) is not decoded",
                     recording->path);
    if (survey.has_deferred_stacks)
        diag_warning(recording->diag, "%s: its deferred user call stacks are not read", recording->path);
}
