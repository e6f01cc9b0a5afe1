#include "inspector/runtimes/python/bytecode/calls.h"

#include "base/strings.h"
#include "inspector/runtimes/python/bytecode/memo.h"

/* Neither a chain of attributes nor a list of plain arguments is longer in real code. */
enum { LONGEST_RUN = 32 };

static enum python_operation operation_of(const struct python_bytecode *bytecode, int index)
{
    return (size_t)index < bytecode->instructions.count
               ? bytecode->instructions.items[index].operation
               : PY_HIDDEN;
}

static bool loads_variable(enum python_operation operation)
{
    return operation == PY_LOAD_LOCAL || operation == PY_LOAD_GLOBAL;
}

static bool loads_attribute(enum python_operation operation)
{
    return operation == PY_LOAD_ATTRIBUTE || operation == PY_LOAD_METHOD;
}

static const char *name_loaded(const struct python_bytecode *bytecode, int index)
{
    const struct python_instruction *load = &bytecode->instructions.items[index];
    const struct string_list *names =
        load->operation == PY_LOAD_LOCAL ? &bytecode->local_names : &bytecode->names;

    return load->argument < names->count ? names->items[load->argument] : "";
}

/* Counts the values that are pushed after the callee, until a call takes just those. */
static bool find_call(const struct python_bytecode *bytecode, struct python_call *call)
{
    uint32_t pushed = 0;

    for (call->at = call->last + 1; call->at < call->last + LONGEST_RUN; call->at++) {
        enum python_operation operation = operation_of(bytecode, call->at);
        if (loads_variable(operation) || operation == PY_LOAD_CONSTANT) {
            pushed++;
        } else if (operation == PY_CALL || operation == PY_CALL_NAMED) {
            uint32_t taken =
                bytecode->instructions.items[call->at].argument + (operation == PY_CALL_NAMED);
            if (taken >= pushed) {
                call->has_arguments = taken;
                return taken == pushed;
            }
            pushed -= taken;
        } else if (operation == PY_CALL_UNPACKED) {
            call->has_arguments = true;
            return pushed == 1 || pushed == 2;
        } else if (operation != PY_NOTHING && !(pushed && loads_attribute(operation))) {
            break;
        }
    }
    return false;
}

static void add_call(struct python *python, const struct python_bytecode *bytecode, int first,
                     const char *names, struct python_calls *ret)
{
    struct python_call call = { .first = first, .last = first, .next = NO_INSTRUCTION };

    while (call.last < first + LONGEST_RUN &&
           loads_attribute(operation_of(bytecode, call.last + 1)))
        call.last++;
    call.name = name_loaded(bytecode, call.last);
    if (!string_matches(call.name, names))
        return;
    if (find_call(bytecode, &call)) {
        int next = call.at + 1;
        while (next < call.at + LONGEST_RUN && operation_of(bytecode, next) == PY_NOTHING)
            next++;
        call.next = operation_of(bytecode, next) == PY_HIDDEN ? NO_INSTRUCTION : next;
    } else if (operation_of(bytecode, call.last) == PY_LOAD_METHOD) {
        call.has_arguments = true;
    } else {
        return;
    }
    if (operation_of(bytecode, call.at) != PY_HIDDEN)
        list_add(python->arena, ret, call);
}

const struct python_calls *python_calls_named(struct python *python,
                                              struct python_bytecode *bytecode, const char *names)
{
    struct python_calls *calls = python_recall(python, names, bytecode->code->address);

    if (calls)
        return calls;
    calls = arena_new(python->arena, struct python_calls);
    python_remember(python, names, bytecode->code->address, calls);
    python_decode(python, bytecode);
    for (int i = 0; (size_t)i < bytecode->instructions.count; i++)
        if (loads_variable(operation_of(bytecode, i)))
            add_call(python, bytecode, i, names, calls);
    return calls;
}

/* Its place differs between versions, but no other code object is among these words. */
const struct python_code *python_function_code(struct python *python, uint64_t function)
{
    enum { LEADING_WORDS = 5 };
    const struct python_code *code = NULL;

    for (uint64_t i = 0; function && i < LEADING_WORDS && !code; i++)
        code = python_code(python,
                           python_word(python, function + python->layout->object_size + 8 * i));
    return code;
}

struct python_objects python_function_closure(struct python *python, uint64_t function)
{
    struct python_objects cells =
        python_elements(python, python_attribute(python, function, "__closure__"));

    list_each(cell, &cells)
        *cell = python_word(python, *cell + python->layout->cell_contents);
    return cells;
}

static uint64_t evaluate_variable(struct python *python, const struct python_bytecode *bytecode,
                                  int index, const struct python_scope *scope)
{
    const struct python_instruction *load = &bytecode->instructions.items[index];

    if (load->operation == PY_LOAD_GLOBAL)
        return python_dict_get(python,
                               scope->frame
                                   ? scope->frame->globals
                                   : python_attribute(python, scope->function, "__globals__"),
                               name_loaded(bytecode, index));
    if (scope->frame)
        return python_frame_slot(python, scope->frame, load->argument);

    /* Free variables have the last slots. */
    struct python_objects closure = python_function_closure(python, scope->function);
    size_t index_in_closure = load->argument + closure.count - bytecode->code->local_count;
    if (index_in_closure < closure.count)
        return closure.items[index_in_closure];
    return load->argument == 0 ? scope->self : 0;
}

struct python_callee python_callee(struct python *python, uint64_t receiver, uint64_t callable)
{
    uint64_t bound_to = python_method_self(python, callable);

    if (bound_to)
        return (struct python_callee){ bound_to, python_attribute(python, callable, "__func__") };
    return (struct python_callee){ receiver,
                                   python_is(python, callable, "function") ? callable : 0 };
}

struct python_callee python_evaluate_callee(struct python *python,
                                            const struct python_bytecode *bytecode,
                                            const struct python_call *call,
                                            const struct python_scope *scope)
{
    struct python_callee callee = { 0, evaluate_variable(python, bytecode, call->first, scope) };

    for (int i = call->first + 1; i <= call->last; i++) {
        callee.receiver = callee.function;
        callee.function = python_attribute(python, callee.receiver, name_loaded(bytecode, i));
    }
    return python_callee(python, callee.receiver, callee.function);
}
