#include "tests/unit/unit.h"

#include "base/map.h"

void assert_contains_at(const char *text, const char *part, const char *file, int line)
{
    if (!string_contains(text, part))
        fail_msg("%s:%d: \"%s\" is not in \"%s\"", file, line, part, text ? text : "(null)");
}

uint64_t random_below(uint64_t *seed, uint64_t limit)
{
    *seed = hash_word(*seed, 0);
    return *seed % limit;
}
