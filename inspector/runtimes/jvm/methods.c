/* A method's name, lines and synchronized blocks. The formats are in HotSpot's constMethod.hpp. */
#include "base/strings.h"
#include "inspector/runtimes/jvm/frames.h"

enum { ACCESS_SYNCHRONIZED = 0x20, ACCESS_NATIVE = 0x100, MONITORENTER = 0xc2 };
/* The tables that a ConstMethod may have. */
enum {
    HAS_LINES = 1,
    HAS_THROWS = 2,
    HAS_HANDLERS = 8,
    HAS_GENERIC_SIGNATURE = 16,
    HAS_PARAMETERS = 32,
    HAS_ANNOTATIONS = 0x780, /* four kinds */
};

static const char library_classes[] =
    "java.* javax.* jdk.* sun.* com.sun.* kotlin.* kotlinx.* scala.* groovy.* "
    "org.codehaus.groovy.* clojure.* junit.* org.junit.* org.testng.* org.apache.maven.surefire.* "
    "org.gradle.* worker.org.gradle.*";

static const char *source_path(const struct vm *vm, uint64_t class, uint64_t pool)
{
    const char *name = jvm_class_name(vm, class), *last_dot = strrchr(name, '.');
    uint64_t index = vm_read(vm, (vm->version == 11 ? class : pool) + vm->at->source_index, 2);
    const char *file = jvm_pool_symbol(vm, pool, index);

    if (!file || !last_dot)
        return file;

    char *path = arena_printf(&vm->cache->arena, "%.*s/%s", (int)(last_dot - name), name, file);
    for (ptrdiff_t i = 0; i < last_dot - name; i++)
        if (path[i] == '.')
            path[i] = '/';
    return path;
}

const struct java_method *jvm_method(const struct vm *vm, uint64_t address)
{
    const struct jvm_layout *at = vm->at;
    struct arena *arena = &vm->cache->arena;
    struct java_method *method = map_get(&vm->cache->methods, address);

    if (method)
        return method;

    uint64_t body = vm_word(vm, address + at->method_body);
    uint64_t pool = vm_word(vm, body + at->body_pool), class = vm_word(vm, pool + at->pool_class);
    const char *class_name = jvm_class_name(vm, class);
    const char *name = jvm_pool_symbol(vm, pool, vm_read(vm, body + at->body_name, 2));
    if (!class_name || !name)
        return NULL;

    uint64_t access = vm_read(vm, address + at->method_access, 2);
    method = arena_new(arena, struct java_method);
    *method = (struct java_method){
        .class = class,
        .body = body,
        .code = body + at->body_size,
        .code_size = vm_read(vm, body + at->body_code_size, 2),
        .name = arena_printf(arena, "%s.%s", class_name, name),
        .file = access & ACCESS_NATIVE ? NULL : source_path(vm, class, pool),
        .is_native = access & ACCESS_NATIVE,
        .is_synchronized = access & ACCESS_SYNCHRONIZED,
        .library = string_matches(class_name, library_classes),
        .hidden = string_matches(class_name, "*$$Lambda* java.lang.invoke.LambdaForm$* "
                                             "java.lang.invoke.*$Holder"),
    };
    map_put(arena, &vm->cache->methods, address, method);
    return method;
}

static uint32_t next_signed(const struct vm *vm, uint64_t *position)
{
    uint32_t number = vm_next_number(vm, position);

    return number >> 1 ^ -(number & 1);
}

/* The table follows the code. Each row adds to an index and a line, and rows are in no order. */
static int search_lines(const struct vm *vm, const struct java_method *method, uint32_t wanted)
{
    enum { LONG_ROW = 0xff, LINE_BITS = 3 };
    uint64_t position = method->code + method->code_size;
    uint32_t index = 0, line = 0, best_index = 0, best_line = 0;

    /* Compilers write at most a row or two for each instruction. */
    for (uint32_t rows = 0; rows <= 2 * method->code_size; rows++) {
        uint32_t row = vm_read(vm, position++, 1);
        if (!row)
            break;
        index += row == LONG_ROW ? next_signed(vm, &position) : row >> LINE_BITS;
        line += row == LONG_ROW ? next_signed(vm, &position) : row % (1 << LINE_BITS);
        if (index == wanted)
            return (uint16_t)line;
        if (index < wanted && index >= best_index) {
            best_index = index;
            best_line = line;
        }
    }
    return (uint16_t)best_line;
}

int jvm_line(const struct vm *vm, const struct java_method *method, uint32_t index)
{
    struct vm_cache *cache = vm->cache;
    uint64_t key = hash_word(method->body, index);
    const int *known = map_get(&cache->lines, key);

    if (known)
        return *known;

    bool has_lines = vm_read(vm, method->body + vm->at->body_flags, 2) & HAS_LINES;
    int line = has_lines && index < method->code_size ? search_lines(vm, method, index) : 0;
    map_put(&cache->arena, &cache->lines, key, arena_copy(&cache->arena, &line, sizeof line));
    return line;
}

struct handler {
    uint16_t start, end, target, caught_class;
};

/* The optional tables are stacked from the ConstMethod's end, each with its length last. */
static size_t read_handlers(const struct vm *vm, const struct java_method *method,
                            struct handler *ret, size_t most)
{
    enum { PARAMETER_BYTES = 4, THROWS_BYTES = 2 };
    uint32_t flags = vm_read(vm, method->body + vm->at->body_flags, 2);
    uint64_t words = vm_read(vm, method->body + vm->at->body_words, 4);
    uint64_t last = method->body + 8 * (words - __builtin_popcount(flags & HAS_ANNOTATIONS)) - 2;

    if (flags & HAS_GENERIC_SIGNATURE)
        last -= 2;
    if (flags & HAS_PARAMETERS)
        last -= 2 + PARAMETER_BYTES * vm_read(vm, last, 2);
    if (flags & HAS_THROWS)
        last -= 2 + THROWS_BYTES * vm_read(vm, last, 2);

    size_t count = flags & HAS_HANDLERS ? vm_read(vm, last, 2) : 0, size = count * sizeof *ret;
    return count <= most && memory_read(vm->memory, last - size, ret, size) ? count : 0;
}

/* The interpreter steps past a monitorenter before it blocks. */
uint32_t jvm_entering_index(const struct vm *vm, const struct java_method *method, uint32_t index)
{
    return index - (index && vm_read(vm, method->code + index - 1, 1) == MONITORENTER);
}

/*
 * A synchronized block has a handler that catches everything. It may cover several ranges, of which
 * the first starts just after the monitorenter. Inner blocks come first in the table.
 */
int jvm_monitor_line(const struct vm *vm, const struct java_method *method, uint32_t index,
                     size_t n)
{
    struct handler handlers[256];

    if (method->is_synchronized && !n--)
        return jvm_line(vm, method, 0);

    size_t count = read_handlers(vm, method, handlers, COUNT_OF(handlers));
    for (size_t i = count; i--;) {
        const struct handler *range = &handlers[i], *first = handlers;
        if (range->caught_class || index < range->start || index >= range->end)
            continue;
        while (first->target != range->target)
            first++;
        if (first->start && vm_read(vm, method->code + first->start - 1, 1) == MONITORENTER && !n--)
            return jvm_line(vm, method, first->start - 1);
    }
    return 0;
}
