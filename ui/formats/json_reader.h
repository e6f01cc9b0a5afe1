/* Reads saved reports. */
#pragma once

#include "base/error.h"
#include "inspector/report/report.h"

enum { LARGEST_REPORT_FILE = 256 << 20 };

/* A zeroed set is empty and ready. */
struct report_set {
    struct arena arena;
    struct LIST_OF(struct report) reports;
};

void report_set_deinit(struct report_set *set);

/*
 * Adds the reports in `text`: one, a list of them, several of either in a row, or a log that has
 * some. Any bytes are safe to pass, and what is accepted is safe to show. `name` is for messages.
 */
struct error *json_read_reports(struct report_set *set, const char *name, const char *text,
                                size_t size) MUST_CHECK;
/* The same for the rest of an open file, of which only a log is held in memory whole. */
struct error *json_read_file(struct report_set *set, const char *name, int file) MUST_CHECK;
