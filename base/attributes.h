/* Short names for the compiler attributes that the code uses. */
#pragma once

#define CLEANUP(function) __attribute__((cleanup(function)))
#define PRINTF(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))
#define MUST_CHECK __attribute__((warn_unused_result))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
