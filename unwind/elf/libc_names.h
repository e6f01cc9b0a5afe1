/* The one list of the names that the parts of a C library go by. */
#pragma once

enum libc_part { LIBC_PART_NONE, LIBC_PART_MAIN, LIBC_PART_THREADS, LIBC_PART_LOADER };

/*
 * `name` is a SONAME, or null. A saved report keeps only paths, so the names of the files that
 * those SONAMEs link to are known too.
 */
enum libc_part libc_part_named(const char *name);
