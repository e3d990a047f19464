#include "decoder/support/options.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool option_refuse(const struct option_use *use, const char *wanted)
{
    return diag_usage(use->diag, "%s takes %s, not '%s'", use->name, wanted, use->value);
}

bool option_switch(void *member, const struct option_use *use)
{
    (void)use;
    return *(bool *)member = true;
}

bool option_text(void *member, const struct option_use *use)
{
    *(const char **)member = use->value;
    return true;
}

bool option_words(void *member, const struct option_use *use)
{
    if (*use->value == '\0')
        return diag_usage(use->diag, "%s needs a value that is not empty", use->name);
    return ARRAY_PUSH((word_list *)member, (char *)use->value) || diag_no_memory(use->diag);
}

bool option_count(void *member, const struct option_use *use)
{
    char *end;
    errno = 0;
    *(uint64_t *)member = strtoull(use->value, &end, 10);
    return (isdigit((unsigned char)*use->value) && *end == '\0' && errno == 0) ||
           option_refuse(use, use->detail);
}

bool option_choice(void *member, const struct option_use *use)
{
    char wanted[256] = "";
    const char *choice = use->detail;
    for (unsigned number = 0;; number++) {
        const size_t size = strcspn(choice, "|"), used = strlen(wanted);
        if (strlen(use->value) == size && strncasecmp(use->value, choice, size) == 0) {
            memcpy(member, &number, sizeof number);
            return true;
        }
        const bool is_last = choice[size] == '\0';
        snprintf(wanted + used, sizeof wanted - used, "%s%.*s",
                 number == 0 ? ""
                 : is_last   ? " or "
                             : ", ",
                 (int)size, choice);
        if (is_last)
            return option_refuse(use, wanted);
        choice += size + 1;
    }
}

struct found_option {
    const struct option_row *row;
    void *member;
    char name[48];
};

static bool starts_name(const char *word, size_t size, const char *name)
{
    size_t at = 0;
    while (at < size && (word[at] == name[at] || (at > 1 && word[at] == '_' && name[at] == '-')))
        at++;
    return at == size && !memchr(word, ' ', size);
}

/* By its whole name, or by a start that no other long option has. */
static bool find_option(const struct option_table *tables, const char *word, size_t size,
                        struct found_option *found, struct diag *diag)
{
    bool is_ambiguous = false;
    found->row = NULL;
    for (const struct option_table *table = tables; table->rows; table++) {
        for (const struct option_row *row = table->rows; row->names; row++) {
            for (const char *name = row->names; *name; name += strcspn(name, " "), name += *name == ' ') {
                const size_t name_size = strcspn(name, " ");
                if (!starts_name(word, size, name) || (size < name_size && size <= 2))
                    continue;
                is_ambiguous |= found->row && found->row != row;
                *found = (struct found_option){row, (char *)table->target + row->offset, ""};
                snprintf(found->name, sizeof found->name, "%.*s", (int)name_size, name);
                if (size == name_size)
                    return true;
            }
        }
    }
    if (found->row && !is_ambiguous)
        return true;
    diag_usage(diag, "unknown option %.*s%s", (int)size, word, is_ambiguous ? "; several start so" : "");
    return false;
}

static bool is_switch(const struct found_option *found)
{
    return found->row->take == option_switch;
}

static bool apply(const struct found_option *found, const char *value, struct diag *diag)
{
    if (is_switch(found) != !value)
        return diag_usage(diag, value ? "%s takes no value" : "%s needs a value", found->name);
    return found->row->take(found->member,
                            &(struct option_use){found->name, value, found->row->detail, diag});
}

bool option_set(const struct option_table *tables, const char *name, const char *value, struct diag *diag)
{
    struct found_option found;
    return find_option(tables, name, strlen(name), &found, diag) && apply(&found, value, diag);
}

/* Takes the option or options of `words[*at]`, and moves past them and their value. */
static bool take_word(const struct option_table *tables, char *const *words, size_t count, size_t *at,
                      struct diag *diag)
{
    const char *word = words[(*at)++];
    struct found_option found;
    const char *value;
    if (word[1] == '-') {
        value = strchr(word, '=');
        if (!find_option(tables, word, strcspn(word, "="), &found, diag))
            return false;
        value = value ? value + 1 : NULL;
    } else {
        for (value = word + 1;; apply(&found, NULL, diag)) {
            if (!find_option(tables, (const char[]){'-', *value++}, 2, &found, diag))
                return false;
            if (*value == '\0' || !is_switch(&found))
                break;
        }
        value = *value ? value : NULL;
    }
    if (!value && !is_switch(&found) && *at < count)
        value = words[(*at)++];
    return apply(&found, value, diag);
}

static bool is_option(const char *word)
{
    return word[0] == '-' && word[1] != '\0' && strcmp(word, "--") != 0;
}

bool options_parse_leading(const struct option_table *tables, char *const *words, size_t count, size_t *taken,
                           struct diag *diag)
{
    for (*taken = 0; *taken < count && is_option(words[*taken]);) {
        if (!take_word(tables, words, count, taken, diag))
            return false;
    }
    *taken += *taken < count && strcmp(words[*taken], "--") == 0;
    return true;
}

bool options_parse(const struct option_table *tables, char *const *words, size_t count, word_list *operands,
                   struct diag *diag)
{
    bool has_options = true, is_taken = true;
    for (size_t at = 0; is_taken && at < count;) {
        if (has_options && is_option(words[at])) {
            is_taken = take_word(tables, words, count, &at, diag);
            continue;
        }
        char *word = words[at++];
        if (has_options && strcmp(word, "--") == 0)
            has_options = false;
        else if (!operands)
            is_taken = diag_usage(diag, "unexpected argument '%s'", word);
        else
            is_taken = ARRAY_PUSH(operands, word) || diag_no_memory(diag);
    }
    return is_taken;
}
