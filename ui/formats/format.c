#include "ui/formats/format.h"

#include <ctype.h>
#include <strings.h>

#include "base/output_file.h"
#include "base/strings.h"

static const struct format *const formats[] = {
    &text_format, &json_format, &html_format, &dot_format, &folded_format,
};

const struct format *format_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcasecmp(name, formats[i]->name) == 0)
            return formats[i];
    return NULL;
}

const struct format *format_for_path(const char *path)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    char *name = arena_strdup(&arena, path);

    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (string_matches(name, formats[i]->extensions))
            return formats[i];
    return NULL;
}

struct error *format_write(const struct format *format, FILE *out, const struct report *reports,
                           size_t count, const struct render_options *options)
{
    format->write(out, reports, count, options);
    return output_flush(out, "the report");
}

struct error *format_save(const struct format *format, const char *path,
                          const struct report *reports, size_t count,
                          const struct render_options *options)
{
    struct output_file file;
    struct error *error = output_file_open(&file, path);

    if (error)
        return error;
    format->write(file.stream, reports, count, options);
    return output_file_commit(&file);
}
