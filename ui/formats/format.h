/* The formats that reports are written in. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"
#include "inspector/report/report.h"

/* Which threads' stacks are printed. A zeroed filter passes all. Findings are never filtered. */
struct thread_filter {
    struct string_list threads; /* ids, or names in which `*` is any run of text; any may fit */
    const char *grep;           /* an extended regular expression; see thread_filter_check() */
};

/* A zeroed one is the default. Each format uses those that make sense for it. */
struct render_options {
    bool color;
    bool ungrouped;  /* each thread on its own, and recursion and names in full */
    bool cause_only; /* the verdict and findings, without the stacks */
    int look;        /* if not 0, text is only the headline, as that of this look in a series */
    struct thread_filter filter;
};

struct format {
    const char *name;
    const char *extensions; /* patterns, as for string_matches() */
    /* Several reports are merged. Write errors are left in the stream. */
    void (*write)(FILE *out, const struct report *reports, size_t count,
                  const struct render_options *options);
};

extern const struct format text_format, json_format, html_format, dot_format, folded_format;

/* For help texts and messages. */
#define FORMAT_NAMES "text, json, html, dot or folded"

/* Null if there is none. Case does not matter. */
const struct format *format_named(const char *name);
const struct format *format_for_path(const char *path);

/*
 * Whether `grep` is a valid expression. It is tried on a thread's name, wait and system call, on
 * its process's title, and on each frame's function, file and module.
 */
struct error *thread_filter_check(const struct thread_filter *filter) MUST_CHECK;

/* Writes and flushes. */
struct error *format_write(const struct format *format, FILE *out, const struct report *reports,
                           size_t count, const struct render_options *options) MUST_CHECK;

/* Writes to a path, with the care of base/output_file.h. */
struct error *format_save(const struct format *format, const char *path,
                          const struct report *reports, size_t count,
                          const struct render_options *options) MUST_CHECK;
