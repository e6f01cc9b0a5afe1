/*
 * The functions of glibc that Debian's static libraries call and musl lacks, so that
 * scripts/build-elsewhere can link those with musl. The fortified ones check nothing.
 */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-*,clang-analyzer-security.insecureAPI.*)

#define IGNORED __attribute__((unused))

#define FORTIFIED_STRING_COPY(name)                                                                \
    char *__##name##_chk(char *to, const char *from, IGNORED size_t room)                          \
    {                                                                                              \
        return name(to, from);                                                                     \
    }

#define RETURN_WITH_ARGUMENTS(call)                                                                \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    int length = call;                                                                             \
    va_end(arguments);                                                                             \
    return length

FORTIFIED_STRING_COPY(stpcpy)
FORTIFIED_STRING_COPY(strcat)
FORTIFIED_STRING_COPY(strcpy)

char *__strncpy_chk(char *to, const char *from, size_t size, IGNORED size_t room)
{
    return strncpy(to, from, size);
}

void *__memcpy_chk(void *to, const void *from, size_t size, IGNORED size_t room)
{
    return memcpy(to, from, size);
}

int __vfprintf_chk(FILE *file, IGNORED int flag, const char *format, va_list arguments)
{
    return vfprintf(file, format, arguments);
}

int __vsnprintf_chk(char *to, size_t size, IGNORED int flag, IGNORED size_t room,
                    const char *format, va_list arguments)
{
    return vsnprintf(to, size, format, arguments);
}

int __fprintf_chk(FILE *file, IGNORED int flag, const char *format, ...)
{
    RETURN_WITH_ARGUMENTS(vfprintf(file, format, arguments));
}

int __snprintf_chk(char *to, size_t size, IGNORED int flag, IGNORED size_t room, const char *format,
                   ...)
{
    RETURN_WITH_ARGUMENTS(vsnprintf(to, size, format, arguments));
}

int __sprintf_chk(char *to, IGNORED int flag, IGNORED size_t room, const char *format, ...)
{
    RETURN_WITH_ARGUMENTS(vsprintf(to, format, arguments));
}

/* libdw calls it only when memory has run out. */
void error(void)
{
    abort();
}

// NOLINTEND(bugprone-reserved-identifier,cert-*,clang-analyzer-security.insecureAPI.*)
