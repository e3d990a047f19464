#include "decoder/analysis/profile/profile.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

void profile_start(struct profile *profile, const struct report_options *options)
{
    profile->options = options;
    profile->texts.value_size = sizeof(const char *);
    profile->stacks.value_size = sizeof(struct tally);
    profile->threads.value_size = sizeof(struct thread_name);
    profile_add_string(profile, "");
}

void profile_release(struct profile *profile)
{
    struct table *const tables[] = {&profile->texts,     &profile->escaped, &profile->files,
                                    &profile->functions, &profile->frames,  &profile->contexts,
                                    &profile->stacks,    &profile->threads};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        table_release(tables[i]);
}

static uint32_t add(struct profile *profile, struct table *table, const void *key, size_t size)
{
    const uint32_t number = table_add(table, key, size);
    profile->failed |= number == TABLE_NONE;
    return number == TABLE_NONE ? 0 : number;
}

static const char *safe_form(struct profile *profile, const char *text)
{
    char *copy = escape_copy(text, ESCAPE_BARE);
    profile->failed |= !copy;
    if (copy && strcmp(copy, text) != 0) {
        const uint32_t number = add(profile, &profile->escaped, copy, strlen(copy));
        text = profile->failed ? "" : table_key(&profile->escaped, number, NULL);
    }
    free(copy);
    return text;
}

uint32_t profile_add_text(struct profile *profile, const char *text, size_t size)
{
    const uint32_t known = table_count(&profile->texts);
    const uint32_t number = add(profile, &profile->texts, text, size > 0 ? strnlen(text, size) : 0);
    if (table_count(&profile->texts) > known)
        *(const char **)table_value(&profile->texts, number) =
            safe_form(profile, profile_text(profile, number));
    return number;
}

uint32_t profile_add_string(struct profile *profile, const char *string)
{
    return profile_add_text(profile, string, strlen(string));
}

uint32_t profile_add_formatted(struct profile *profile, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        profile->failed = true;
        return 0;
    }
    const uint32_t number = profile_add_text(profile, text, (size_t)length);
    free(text);
    return number;
}

uint32_t profile_add_file(struct profile *profile, const char *path)
{
    const uint32_t text = profile_add_string(profile, path);
    return add(profile, &profile->files, &text, sizeof text);
}

static uint32_t add_frame(struct profile *profile, const char *path, uint32_t name, uint64_t start,
                          enum frame_naming naming)
{
    const struct function function = {profile_add_file(profile, path), name};
    const struct frame frame = {start, add(profile, &profile->functions, &function, sizeof function), naming};
    return add(profile, &profile->frames, &frame, sizeof frame);
}

uint32_t profile_add_named_frame(struct profile *profile, const char *path, const char *name, uint64_t start)
{
    return add_frame(profile, path, profile_add_string(profile, name), start, FRAME_NAMED);
}

uint32_t profile_add_unnamed_frame(struct profile *profile, const char *path, uint64_t file_address)
{
    const uint32_t name = profile_add_formatted(profile, "%s+0x%" PRIx64, path, file_address);
    return add_frame(profile, path, name, file_address, FRAME_UNNAMED);
}

uint32_t profile_add_unmapped_frame(struct profile *profile, uint32_t comm, uint64_t address)
{
    const char *path = profile_text(profile, comm);
    return add_frame(profile, path, profile_add_formatted(profile, "%s@0x%" PRIx64, path, address), 0,
                     FRAME_UNMAPPED);
}

static bool filter_takes(const struct profile *profile, enum key_kind kind, uint32_t text)
{
    const struct table *filter = &profile->options->filters[kind];
    if (table_count(filter) == 0)
        return true;
    size_t size;
    const char *value = table_key(&profile->texts, text, &size), *safe = profile_safe_text(profile, text);
    return table_find(filter, value, size) != TABLE_NONE ||
           table_find(filter, safe, strlen(safe)) != TABLE_NONE;
}

uint32_t profile_add_context(struct profile *profile, const uint32_t named[NAMED_KEYS],
                             const uint32_t *fields)
{
    const struct report_options *options = profile->options;
    if (report_is_export(options))
        return add(profile, &profile->contexts, (const uint32_t[]){named[KEY_PID], named[KEY_TID]},
                   2 * sizeof *named);
    for (enum key_kind kind = 0; kind < NAMED_KEYS; kind++) {
        if (!key_is_of_frame(kind) && !filter_takes(profile, kind, named[kind]))
            return CONTEXT_REJECTED;
    }
    uint32_t values[KEYS_MAX];
    for (size_t i = 0; i < options->key_count; i++) {
        const enum key_kind kind = options->keys[i].kind;
        values[i] = kind == KEY_FIELD ? fields[i] : key_is_of_frame(kind) ? 0 : named[kind];
    }
    return add(profile, &profile->contexts, values, options->key_count * sizeof *values);
}

void profile_add_sample(struct profile *profile, const struct sample *sample, uint32_t event, unsigned side)
{
    if (sample->context == CONTEXT_REJECTED)
        return;
    profile->key[0] = event;
    profile->key[1] = sample->context;
    memcpy(&profile->key[2], sample->frames, sample->depth * sizeof *sample->frames);
    struct tally *tally =
        table_put(&profile->stacks, profile->key, (2 + sample->depth) * sizeof *profile->key);
    if (!tally) {
        profile->failed = true;
        return;
    }
    tally->weight[side] += sample->weight;
    tally->samples[side]++;
    tally->duration[side] += sample->duration;
    tally->longest[side] = MAX(tally->longest[side], sample->duration);
}

void profile_add_thread(struct profile *profile, uint32_t pid, uint32_t tid, const char *name)
{
    struct thread_name *thread = table_put(&profile->threads, &tid, sizeof tid);
    if (thread)
        *thread = (struct thread_name){pid, profile_add_string(profile, name)};
    profile->failed |= !thread;
}

const char *profile_text(const struct profile *profile, uint32_t text)
{
    return table_key(&profile->texts, text, NULL);
}

const char *profile_safe_text(const struct profile *profile, uint32_t text)
{
    return *(const char *const *)table_value(&profile->texts, text);
}

uint32_t profile_file_path(const struct profile *profile, uint32_t file)
{
    return *(const uint32_t *)table_key(&profile->files, file, NULL);
}

const struct frame *profile_frame(const struct profile *profile, uint32_t frame)
{
    return table_key(&profile->frames, frame, NULL);
}

const struct function *profile_function(const struct profile *profile, uint32_t function)
{
    return table_key(&profile->functions, function, NULL);
}

const struct function *profile_frame_function(const struct profile *profile, uint32_t frame)
{
    return profile_function(profile, profile_frame(profile, frame)->function);
}

const char *profile_frame_name(const struct profile *profile, uint32_t frame)
{
    return profile_safe_text(profile, profile_frame_function(profile, frame)->name);
}

struct stack profile_stack(const struct profile *profile, uint32_t number)
{
    size_t size;
    const uint32_t *key = table_key(&profile->stacks, number, &size);
    return (struct stack){.event = key[0],
                          .context = key[1],
                          .values = table_key(&profile->contexts, key[1], NULL),
                          .frames = key + 2,
                          .depth = (uint32_t)(size / sizeof *key) - 2,
                          .tally = table_value(&profile->stacks, number)};
}

uint32_t profile_sampled_index(const struct profile *profile, const uint32_t *frames, uint32_t depth)
{
    static const char ending[] = "stub.an";
    if (depth < 2 || profile->failed)
        return 0;
    size_t size;
    const char *path = table_key(
        &profile->texts, profile_file_path(profile, profile_frame_function(profile, frames[0])->file), &size);
    return size >= strlen(ending) && strcmp(path + size - strlen(ending), ending) == 0;
}

bool profile_stack_values(const struct profile *profile, const struct stack *stack, uint32_t values[KEYS_MAX])
{
    const struct report_options *options = profile->options;
    const uint32_t index = options->branch ? 0
                           : options->call_stack
                               ? stack->depth - 1
                               : profile_sampled_index(profile, stack->frames, stack->depth);
    const struct function *function = profile_frame_function(profile, stack->frames[index]);
    uint32_t named[NAMED_KEYS] = {
        [KEY_DSO] = profile_file_path(profile, function->file), [KEY_FUNC] = function->name};
    if (options->branch) {
        const struct function *source = profile_frame_function(profile, stack->frames[1]);
        named[KEY_FROM_DSO] = profile_file_path(profile, source->file);
        named[KEY_FROM_FUNC] = source->name;
    }
    for (enum key_kind kind = KEY_DSO; kind <= KEY_FROM_FUNC; kind++) {
        if (!filter_takes(profile, kind, named[kind]))
            return false;
    }
    for (size_t i = 0; i < options->key_count; i++)
        values[i] = key_is_of_frame(options->keys[i].kind) ? named[options->keys[i].kind] : stack->values[i];
    return true;
}

void tally_add(struct tally *sum, const struct tally *more)
{
    for (unsigned side = 0; side < SIDES; side++) {
        sum->weight[side] += more->weight[side];
        sum->samples[side] += more->samples[side];
        sum->duration[side] += more->duration[side];
        sum->longest[side] = MAX(sum->longest[side], more->longest[side]);
    }
}

float percent_of(amount part, amount whole)
{
    const float share = whole > 0 ? (float)part / (float)whole : 0;
    return share * 100;
}

int amount_format(char text[AMOUNT_TEXT_SIZE], amount value)
{
    char *end;
    if (value <= UINT64_MAX && value == (amount)(uint64_t)value) {
        end = put_unsigned(text, (uint64_t)value);
    } else {
        /* No sample weighs more than 2^64, so no sum has more than 39 digits. */
        end = text + snprintf(text, AMOUNT_TEXT_SIZE, "%.6Lf", value);
        while (end[-1] == '0')
            end--;
        end -= end[-1] == '.';
    }
    *end = '\0';
    return (int)(end - text);
}

void output_amount(struct output *output, amount value)
{
    char *text = output_reserve(output, AMOUNT_TEXT_SIZE);
    output_commit(output, text + amount_format(text, value));
}
