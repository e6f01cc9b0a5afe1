/*
 * C++20's atomic::wait, and the latch, barrier and semaphore that are made of it. Only a 32-bit
 * object can be a futex. For any other, libstdc++ and libc++ sleep on a word in a shared table, and
 * the object is the one that the waiter will read when it wakes.
 */
#include "base/strings.h"
#include "inspector/holders/code/callee.h"
#include "inspector/waits/locks/frame_code.h"
#include "inspector/waits/locks/locks.h"
#include "unwind/dwarf/source.h"
#include "unwind/symbols/symbols.h"

/* Each entry of libstdc++'s table has a count of waiters and a futex, a cache line apart. */
enum { CACHE_LINE = 64, ENTRY_BYTES = 2 * CACHE_LINE, TABLE_ENTRIES = 16 };
/* At -O0, libc++ has this many frames between the system call and the user's. */
enum { LIBRARY_DEPTH = 14 };

struct waited_type {
    const char *functions;
    enum wait_kind kind;
    const char *noun;
};

enum { LATCH, BARRIER, SEMAPHORE, ATOMIC };
static const struct waited_type types[] = {
    [LATCH] = { "*std::*latch::*wait*", WAIT_BARRIER, "std::latch" },
    [BARRIER] = { "*std::*barrier*::*wait*", WAIT_BARRIER, "std::barrier" },
    [SEMAPHORE] = { "*std::*semaphore*::*acquire*", WAIT_SEMAPHORE, "std::counting_semaphore" },
    [ATOMIC] = { "*std::*__atomic_wait* *std::*__platform_wait* *std::*__libcpp_atomic_wait*",
                 WAIT_FUTEX, "std::atomic" },
};

/* By the library's functions, inlined or not, up to the first of the user's. Null if none fits. */
static const struct waited_type *find_type(const struct thread *thread)
{
    const struct waited_type *found = NULL;

    for (size_t i = 1; i < thread->stack->count && i < LIBRARY_DEPTH; i++) {
        const struct code_location *location =
            space_locate(thread->process->space, thread->stack->frames[i].code);
        for (size_t k = 0; k < location->count; k++) {
            const char *function = location->frames[k].function;
            if (function && !string_contains(function, "std::"))
                return found;
            for (size_t type = 0; type < COUNT_OF(types); type++)
                if (string_matches(function, types[type].functions) &&
                    (!found || &types[type] < found))
                    found = &types[type];
        }
    }
    return found;
}

/* The table has no symbol in a stripped program, so an entry is known by its padding. */
static bool is_libstdcxx_entry(const struct thread *thread, uint64_t word)
{
    enum { WORDS = ENTRY_BYTES / 4, FUTEX_WORD = CACHE_LINE / 4 };
    uint32_t entry[WORDS];

    if (word % CACHE_LINE || !space_module_at(thread->process->space, word) ||
        !memory_read(&thread->process->memory, word - CACHE_LINE, entry, sizeof entry))
        return false;
    for (size_t i = 1; i < WORDS; i++)
        if (i != FUTEX_WORD && entry[i])
            return false;
    return entry[0];
}

/* The one local variable that libstdc++ would send to this entry; or zeros. */
static struct load find_local_object(struct thread *thread, const struct load_list *loads,
                                     uint64_t word)
{
    struct load found = { 0 };
    struct symbol table;

    if (!space_symbol_at(thread->process->space, word, &table) ||
        table.size != (uint64_t)TABLE_ENTRIES * ENTRY_BYTES)
        return found;

    struct address_list pointers = pointers_in_frames(thread, LIBRARY_DEPTH);
    list_each(load, loads) {
        if (!load->on_own_stack)
            break;
        if ((load->address >> 2) % TABLE_ENTRIES != (word - table.address) / ENTRY_BYTES ||
            !has_address(&pointers, load->address))
            continue;
        if (found.address && found.address != load->address)
            return (struct load){ 0 };
        found = *load;
    }
    return found;
}

/* Zeros if it cannot be told. */
static struct load find_object(struct thread *thread, uint64_t word)
{
    struct load_list loads = loads_after_waking(thread, 1);
    struct load first = first_shared_load(&loads);

    if (first.address && first.address / CACHE_LINE != word / CACHE_LINE)
        return first;
    return find_local_object(thread, &loads, word);
}

static bool is_libcxx_entry(const struct thread *thread, uint64_t word)
{
    struct space *space = thread->process->space;
    struct module *module = space_module_at(space, word);
    struct symbol table;

    return (module && string_starts_with(module_soname(module), "libc++.so")) ||
           (space_symbol_at(space, word, &table) &&
            string_ends_with(table.name, "__libcpp_contention_table"));
}

bool recognise_atomic_wait(struct thread *thread, const struct futex_wait *futex)
{
    bool is_libcxx = thread_has_frame(thread, DEPTH_THREE_HELPERS, "*::__libcpp_atomic_wait*");

    /* libstdc++'s futex calls are never private, which spares most others a look at the DWARF. */
    if ((futex->private && !is_libcxx) ||
        !is_generic_system_call(thread->process, thread->stack->frames[0].code))
        return false;

    const struct waited_type *type = find_type(thread);
    bool in_table = is_libcxx ? is_libcxx_entry(thread, futex->address)
                              : is_libstdcxx_entry(thread, futex->address);
    struct load object = in_table ? find_object(thread, futex->address)
                                  : (struct load){ .address = futex->address, .size = 4 };
    if (!type && !(in_table && object.address))
        return false;
    if (!type)
        type = &types[ATOMIC];
    /* libc++ wakes every two seconds, only to wait again. */
    if (is_libcxx && futex->timed)
        thread->wait = (struct wait){ .polling = true };
    if (!object.address)
        return wait_simply(thread, type->kind,
                           arena_printf(&thread->process->scene->arena, "a %s", type->noun));
    if (type == &types[ATOMIC] &&
        wait_if_used_as_mutex(thread, object.address, object.size, "atomic lock"))
        return true;

    struct resource *resource = wait_for_object(thread, type->kind, object.address, type->noun);
    if (resource && type == &types[LATCH])
        resource->detail =
            resource_printf(resource, "its count is still %u", peek32(thread, object.address));
    return true;
}
