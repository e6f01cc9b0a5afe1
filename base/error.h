/* Errors as values. A function that can fail returns a `struct error *`; null is success. */
#pragma once

#include "base/attributes.h"

struct error {
    int code;      /* an errno value, or 0 */
    char *message; /* one line: the cause and, where there is one, the way out */
};

struct error *error_create(int code, const char *format, ...) PRINTF(2, 3) MUST_CHECK
    __attribute__((returns_nonnull));
/* Accepts null. */
void error_destroy(struct error *error);

/* For CLEANUP. */
void error_cleanup(struct error **error);
