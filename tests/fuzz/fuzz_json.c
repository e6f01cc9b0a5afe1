/* Saved reports: whatever the reader accepts, every format must be able to show. */
#include <stdlib.h>

#include "base/alloc.h"
#include "tests/fuzz/fuzz.h"
#include "ui/formats/format.h"
#include "ui/formats/json_reader.h"

static void show(const struct format *format, const struct report_set *set)
{
    CLEANUP(free_pointer) char *text = NULL;
    size_t size;
    FILE *out = allocated(open_memstream(&text, &size));

    format->write(out, set->reports.items, set->reports.count, &(struct render_options){ 0 });
    fclose(out);
    if (format != &json_format)
        return;

    CLEANUP(report_set_deinit) struct report_set again = { 0 };
    if (json_read_reports(&again, "output", text, size))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct format *const formats[] = { &text_format, &json_format, &html_format, &dot_format,
                                             &folded_format };
    CLEANUP(report_set_deinit) struct report_set set = { 0 };
    CLEANUP(error_cleanup)
    struct error *error = json_read_reports(&set, "input", (const char *)data, size);

    for (size_t i = 0; !error && i < COUNT_OF(formats); i++)
        show(formats[i], &set);
    return 0;
}
