/* Where to find the files that a core refers to. */
#pragma once

struct core_options {
    const char *program; /* in place of the path that the core records; or null */
    const char *sysroot; /* a copy of the root that the process ran under; or null */
};
