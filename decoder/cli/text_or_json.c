#include "decoder/cli/text_or_json.h"

#include <stddef.h>
#include <strings.h>

#include "decoder/cli/command.h"

bool parse_text_or_json(const char *command, const char *format, bool *is_json)
{
    *is_json = strcasecmp(format, "json") == 0;
    if (*is_json || strcasecmp(format, "text") == 0)
        return true;
    usage_error(command, "--format takes text or json, not '%s'", format);
    return false;
}

bool parse_format_option(int argc, char **argv, bool *is_json)
{
    static const struct option options[] = {{"format", required_argument, NULL, 'f'}, {0}};
    *is_json = false;
    for (int option; (option = next_option(argc, argv, "", options)) != -1;) {
        if (option != 'f' || !parse_text_or_json(argv[0], optarg, is_json))
            return false;
    }
    return true;
}
