/* Loading what `hangtrace view` is given: saved reports, folders of them, and core files. */
#pragma once

#include "inspector/driver/core.h"
#include "ui/formats/json_reader.h"

struct report_files {
    struct core_options core;
    struct inspect_options inspect; /* for core files */
    struct report_set set;
    struct string_list left_out; /* why files in folders were not loaded */
};

/* "-" is standard input. One bad file in a folder does not spoil the rest. */
struct error *report_files_load(struct report_files *files, const char *path) MUST_CHECK;
