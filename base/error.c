#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"

struct error *error_create(int code, const char *format, ...)
{
    struct error *error = alloc_zeroed(1, sizeof *error);
    va_list arguments;

    va_start(arguments, format);
    int length = vasprintf(&error->message, format, arguments);
    va_end(arguments);
    allocated(length < 0 ? NULL : error->message);
    error->code = code;
    return error;
}

void error_destroy(struct error *error)
{
    if (error)
        free(error->message);
    free(error);
}

void error_cleanup(struct error **error)
{
    error_destroy(*error);
}
