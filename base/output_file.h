/*
 * Writing a file so that half of one never replaces a good one. A regular file is written beside
 * its place and renamed; a symbolic link keeps pointing at it. Devices, FIFOs and /dev/stdout are
 * written in place.
 */
#pragma once

#include <stdio.h>

#include "base/error.h"

struct output_file {
    FILE *stream;
    const char *path;
    char *destination, *temporary; /* null if it is written in place */
};

/* `path` must outlive the file. After success, call one of the next two. */
struct error *output_file_open(struct output_file *file, const char *path) MUST_CHECK;
/* Closes the file and, if every write succeeded, puts it in place. */
struct error *output_file_commit(struct output_file *file) MUST_CHECK;
void output_file_abandon(struct output_file *file);

/* Flushes any stream, and says whether every write to it succeeded. */
struct error *output_flush(FILE *stream, const char *name) MUST_CHECK;
