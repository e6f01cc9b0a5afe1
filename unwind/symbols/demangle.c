#include "unwind/symbols/demangle.h"

#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <demangle.h>

#include "base/strings.h"

/* A short name can refer back to its own parts until the result fills any memory. */
enum { MAX_LENGTH = 8192 };

struct demangled {
    char text[MAX_LENGTH];
    size_t length;
    jmp_buf full;
};

static void append(const char *text, size_t length, void *context)
{
    struct demangled *output = context;
    size_t room = MAX_LENGTH - output->length;

    memcpy(output->text + output->length, text, length < room ? length : room);
    if (length >= room)
        longjmp(output->full, 1);
    output->length += length;
}

static const char *demangle_whole(struct arena *arena, const char *name)
{
    struct demangled output;

    if (setjmp(output.full))
        return arena_printf(arena, "%.*s...", MAX_LENGTH, output.text);
    /* Rust's older names are valid C++ names too, with a hash at the end. */
    output.length = 0;
    if (!rust_demangle_callback(name, DMGL_NO_OPTS, append, &output)) {
        output.length = 0;
        if (!cplus_demangle_v3_callback(name, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP, append,
                                        &output))
            return name;
    }
    return arena_strndup(arena, output.text, output.length);
}

/* Other dots are part of the name, as in Go's "runtime.futex". */
static bool is_clone_suffix(const char *suffix)
{
    return suffix[strspn(suffix, "0123456789")] == '\0' ||
           string_matches(suffix, "cold part isra constprop lto_priv llvm localalias __uniq");
}

const char *demangle(struct arena *arena, const char *name)
{
    if (strpbrk(name, "@.")) {
        char *bare = arena_strndup(arena, name, strcspn(name, "@"));
        for (char *dot; (dot = strrchr(bare, '.')) && dot > bare && is_clone_suffix(dot + 1);)
            *dot = '\0';
        name = bare[0] ? bare : name;
    }
    return name[0] == '_' && name[1] && strchr("ZRG", name[1]) ? demangle_whole(arena, name) : name;
}
