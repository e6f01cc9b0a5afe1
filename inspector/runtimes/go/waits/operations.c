#include "inspector/runtimes/go/waits/operations.h"

#include <elf.h>

#include "base/strings.h"
#include "unwind/go/go_code.h"

enum {
    /* In bytes. A helper that locks, unlocks or signals for its caller does little else. */
    LARGEST_HELPER = 1024,
    LARGEST_FORWARDER = 192, /* only passes its call on, through an interface or a closure */
    LARGEST_FUNCTION = 64 * 1024,
    HELPER_DEPTH = 2,
};

static const struct known_function {
    const char *name;
    enum go_operation operation;
    unsigned argument_offset; /* of what the first argument points at, within the object */
    unsigned word_offset;     /* of the word that its one atomic instruction changes */
    bool may_be_inlined;
} known_functions[] = {
    { "sync.(*Mutex).Lock", GO_LOCK, .may_be_inlined = true },
    { "sync.(*Mutex).TryLock", GO_LOCK, .may_be_inlined = true },
    { "sync.(*Mutex).Unlock", GO_UNLOCK, .may_be_inlined = true },
    { "internal/sync.(*Mutex).Lock", GO_LOCK, .may_be_inlined = true },
    { "internal/sync.(*Mutex).TryLock", GO_LOCK, .may_be_inlined = true },
    { "internal/sync.(*Mutex).Unlock", GO_UNLOCK, .may_be_inlined = true },
    { "sync.(*RWMutex).Lock", .operation = GO_LOCK },
    { "sync.(*RWMutex).TryLock", .operation = GO_LOCK },
    { "sync.(*RWMutex).Unlock", .operation = GO_UNLOCK },
    { "sync.(*RWMutex).RLock", GO_READ_LOCK, .word_offset = 16, .may_be_inlined = true },
    { "sync.(*RWMutex).TryRLock", GO_READ_LOCK, .word_offset = 16, .may_be_inlined = true },
    { "sync.(*RWMutex).RUnlock", GO_READ_UNLOCK, .word_offset = 16, .may_be_inlined = true },
    { "sync.(*WaitGroup).Add", .operation = GO_DONE },
    { "sync.runtime_notifyListNotifyOne", GO_SIGNAL, .argument_offset = 16 },
    { "sync.runtime_notifyListNotifyAll", GO_SIGNAL, .argument_offset = 16 },
    { "runtime.chansend1", .operation = GO_SEND },
    { "runtime.selectnbsend", .operation = GO_SEND },
    { "runtime.closechan", .operation = GO_CLOSE },
    { "runtime.chanrecv1", .operation = GO_RECEIVE },
    { "runtime.chanrecv2", .operation = GO_RECEIVE },
    { "runtime.selectgo", .operation = GO_SELECT },
};

static const struct known_function *find_known(const char *name)
{
    if (!string_starts_with(name, "runtime.") && !string_contains(name, "sync."))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(known_functions); i++)
        if (string_is(name, known_functions[i].name))
            return &known_functions[i];
    return NULL;
}

static const struct known_function *find_inlined(struct process *process, uint64_t code)
{
    const struct go_call *calls;
    size_t count = go_calls_at(process->space, code, &calls);

    for (size_t i = 0; i < count; i++) {
        const struct known_function *known = find_known(calls[i].function);
        if (known)
            return known->may_be_inlined ? known : NULL;
    }
    return NULL;
}

enum go_operation go_operation_around(struct process *process, uint64_t code)
{
    const struct known_function *known = find_inlined(process, code);

    return known ? known->operation : GO_NO_OPERATION;
}

/* Of an exclusive load and its store, the load counts: a failed comparison skips the store. */
static bool begins_atomic_change(const struct instruction *instruction)
{
    bool loads = false;

    for (unsigned i = 0; i < instruction->count; i++) {
        unsigned kind = instruction->operations[i].kind;
        if (kind == OP_COMPARE_AND_SWAP || kind == OP_LOAD_EXCLUSIVE ||
            (kind == OP_ATOMIC_STORE && loads))
            return true;
        loads |= kind == OP_LOAD;
    }
    return false;
}

/*
 * The atomic instruction often has its caller's line, and not the method's. But the call of the
 * slow path, which is one side of a branch soon after it, is always marked as the method's.
 */
static const struct known_function *find_by_slow_path(struct process *process, uint64_t after)
{
    enum { MOST_INSTRUCTIONS = 96 };
    uint64_t pending[MOST_INSTRUCTIONS + 2] = { after };
    const struct known_function *known = find_inlined(process, after - 1);

    for (size_t i = 0, count = 1; !known && i < count && count <= MOST_INSTRUCTIONS; i++) {
        const struct instruction *instruction = code_reader_get(&process->code, pending[i]);
        if (!instruction || begins_atomic_change(instruction))
            continue;

        const struct operation *last =
            instruction->count ? &instruction->operations[instruction->count - 1] : NULL;
        unsigned kind = last ? last->kind : OP_MOVE;
        if (kind == OP_CALL)
            known = find_inlined(process, pending[i]);
        if (kind >= OP_JUMP && kind <= OP_JUMP_NONZERO && last->a.slot == REGISTER_NONE)
            pending[count++] = last->a.offset;
        if (kind < OP_CALL && !(kind == OP_JUMP && last->condition == IF_ALWAYS))
            pending[count++] = pending[i] + instruction->length;
    }
    return known;
}

/* The inlined method whose atomic instruction this is, or null. `after` is where it ends. */
static const struct known_function *method_of(struct process *process,
                                              const struct instruction *instruction, uint64_t after)
{
    static const struct known_function none;

    if (!begins_atomic_change(instruction))
        return NULL;

    uint64_t key = hash_word((uintptr_t)&none, after);
    const struct known_function *known = map_get(&process->callees, key);
    if (!known) {
        known = find_by_slow_path(process, after) ?: &none;
        map_put(&process->callees_arena, &process->callees, key, known);
    }
    return known->operation ? known : NULL;
}

struct go_event go_step_event(struct process *process, const struct path *path,
                              const struct instruction *instruction, const struct step *step)
{
    const struct known_function *known = method_of(process, instruction, path->emulator.pc);

    if (!known)
        return (struct go_event){ 0 };
    return (struct go_event){ known->operation,
                              { step->access.address - known->word_offset,
                                step->access.kind != ACCESS_NONE } };
}

struct go_event go_call_event(struct process *process, const struct path *path,
                              const struct call *call)
{
    const struct known_function *known = call->callee ? find_known(call->callee->name) : NULL;

    if (!known)
        return (struct go_event){ 0 };

    struct value object = emulator_get(&path->emulator, go_argument_register(process->arch, 0));
    struct value delta = emulator_get(&path->emulator, go_argument_register(process->arch, 1));
    if (known->operation == GO_DONE && !(delta.known && (int64_t)delta.bits < 0))
        return (struct go_event){ 0 };
    object.bits -= known->argument_offset;
    return (struct go_event){ known->operation, object };
}

static unsigned callee_operations(struct process *process, uint64_t code, int depth);

static unsigned scan_function(struct process *process, const struct go_function *function,
                              int depth)
{
    unsigned mask = 0;

    for (uint64_t pc = function->entry;
         pc < function->end && pc - function->entry < LARGEST_FUNCTION;) {
        const struct instruction *instruction = code_reader_get(&process->code, pc);
        if (!instruction)
            break;
        pc += instruction->length;

        const struct known_function *method = method_of(process, instruction, pc);
        mask |= method ? GO_BIT(method->operation) : 0;
        if (!instruction->count)
            continue;

        const struct operation *last = &instruction->operations[instruction->count - 1];
        uint64_t target = last->a.offset;
        if (last->kind == OP_CALL && last->a.slot != REGISTER_NONE)
            mask |= GO_BIT(GO_UNKNOWN_CALL);
        else if ((last->kind == OP_CALL || last->kind == OP_JUMP) &&
                 last->a.slot == REGISTER_NONE &&
                 (target < function->entry || target >= function->end))
            mask |= callee_operations(process, target, depth - 1);
    }
    return mask;
}

static unsigned function_operations(struct process *process, const struct go_function *function,
                                    int depth)
{
    uint64_t key = hash_word(hash_word((uintptr_t)known_functions, depth), function->entry);
    const unsigned *known = map_get(&process->callees, key);

    if (known)
        return *known;

    unsigned mask = scan_function(process, function, depth);
    map_put(&process->callees_arena, &process->callees, key,
            arena_copy(&process->callees_arena, &mask, sizeof mask));
    return mask;
}

static unsigned callee_operations(struct process *process, uint64_t code, int depth)
{
    struct go_function function;

    if (!go_function_at(process->space, code, &function))
        return 0;

    const struct known_function *known = find_known(function.name);
    uint64_t size = function.end - function.entry;
    if (known)
        return GO_BIT(known->operation);
    if (depth < 0 || size > LARGEST_HELPER ||
        string_matches(function.name, "runtime.* *Mutex).*Slow sync.(*Pool).* sync.(*Cond).Wait"))
        return 0;

    unsigned mask = function_operations(process, &function, depth);
    /* A deferred Unlock is in a closure, which the scan does not see. */
    if (mask & GO_ACQUIRES && (mask & GO_RELEASES || function.defer_return))
        mask &= ~(GO_ACQUIRES | GO_RELEASES);
    return size > LARGEST_FORWARDER ? mask & ~GO_BIT(GO_UNKNOWN_CALL) : mask;
}

unsigned go_function_operations(struct process *process, uint64_t code)
{
    struct go_function function;

    return go_function_at(process->space, code, &function)
               ? function_operations(process, &function, HELPER_DEPTH)
               : 0;
}

unsigned go_callee_operations(struct process *process, uint64_t code)
{
    return callee_operations(process, code, HELPER_DEPTH - 1);
}

bool go_call_ends_path(const struct call *call)
{
    return call->callee &&
           string_matches(call->callee->name,
                          "runtime.morestack* runtime.gopanic runtime.panic* runtime.goPanic* "
                          "runtime.throw runtime.block os.Exit");
}

bool go_call_keeps_registers(const struct call *call)
{
    return call->callee && string_matches(call->callee->name, "*gcWriteBarrier* runtime.duff*");
}

unsigned go_argument_register(const struct arch *arch, size_t index)
{
    /* rax, rbx, rcx, rdi, rsi and r8 to r11 */
    static const uint8_t x86_64[GO_ARGUMENT_COUNT] = { 0, 3, 2, 5, 4, 8, 9, 10, 11 };

    return arch->elf_machine == EM_X86_64 ? x86_64[index] : (unsigned)index;
}

unsigned go_closure_register(const struct arch *arch)
{
    enum { RDX = 1, X26 = 26 };

    return arch->elf_machine == EM_X86_64 ? RDX : X26;
}

uint64_t go_first_argument_slot(const struct arch *arch, const struct frame *frame)
{
    /* With a link register, the caller's own return address is at its stack pointer. */
    return frame->cfa + (arch->link_register == REGISTER_NONE ? 0 : 8);
}

void go_forget_saved_registers(const struct arch *arch, struct emulator *emulator)
{
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (arch->callee_saved >> number & 1 && number != arch->stack_pointer &&
            number != arch->frame_pointer)
            emulator_set(emulator, number, (struct value){ 0 });
}
