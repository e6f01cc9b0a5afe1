/* The rules that we work out from machine code, against the compiler's own, all over libc. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/unit/own_space.h"
#include "tests/unit/unit.h"
#include "unwind/cpu/emulator.h"
#include "unwind/stack/cfi.h"
#include "unwind/stack/code_rules.h"
#include "unwind/symbols/symbol_table.h"
#include "unwind/symbols/symbols.h"

enum { FUNCTIONS = 1000, CALLS_IN_EACH = 4 };

struct tally {
    size_t asked, agreed, complete, other_frame, wrong_register;
};

struct survey {
    struct own_space own;
    struct code_reader code;
    struct tally exits, prologues;
};

/* Every word of this stack is different, so equal values came from the same place. */
static bool read_stack(void *context, uint64_t address, void *buffer, size_t size)
{
    uint64_t word = hash_word(0, address);

    (void)context;
    return size == sizeof word && memcpy(buffer, &word, size);
}

static void compare(const struct arch *arch, const struct frame_rule *truth,
                    const struct frame_rule *rule, uint64_t offset, struct tally *tally)
{
    const struct memory stack = { read_stack, NULL };
    struct registers registers = { 0 }, expected, found;

    for (unsigned number = 0; number < arch->register_count; number++)
        if (arch->callee_saved >> number & 1)
            register_set(&registers, number, (uint64_t)(number + 1) << 32);
    tally->asked++;
    if (!rule || rule->cfa.base != arch->stack_pointer ||
        rule_apply(truth, arch, &stack, &registers, &expected).kind != PLACE_VALUE ||
        rule_apply(rule, arch, &stack, &registers, &found).kind != PLACE_VALUE)
        return;
    if (found.pc != expected.pc) {
        tally->other_frame++;
        return;
    }
    for (unsigned number = 0; number < arch->register_count; number++) {
        if (!register_known(&found, number) || found.value[number] == expected.value[number])
            continue;
        print_message("register %u differs at libc+%#lx\n", number, offset);
        tally->wrong_register++;
    }
    tally->agreed++;
    tally->complete += found.known == expected.known;
}

static void survey_function(struct survey *survey, struct module *libc, uint64_t start,
                            uint64_t end)
{
    struct space *space = survey->own.space;
    const struct arch *arch = survey->code.arch;
    const struct instruction *instruction;
    uint64_t pc = start;

    for (int calls = 0;
         calls < CALLS_IN_EACH && (instruction = code_reader_get(&survey->code, pc));) {
        pc += instruction->length;
        if (pc >= end)
            break;
        if (!instruction->count || instruction->operations[instruction->count - 1].kind != OP_CALL)
            continue;
        calls++;
        const struct frame_rule *truth = module_cfi_rule(libc, pc - 1);
        if (!truth || truth->cfa.base != arch->stack_pointer)
            continue;
        const struct resume_point point = { pc, true };
        const struct exits *exits = code_exits(space, point);
        uint64_t callee;
        arch->follows_call(&survey->own.memory, pc, &callee);
        /* Past a call that never returns there is no way out to compare. */
        if (!callee || code_exits(space, (struct resume_point){ callee, false })->count)
            compare(arch, truth, exits->count ? exits->rules[0] : NULL, pc - libc->bias,
                    &survey->exits);
        compare(arch, truth, code_prologue(space, start, point)->rule, pc - libc->bias,
                &survey->prologues);
    }
}

static void check(const char *name, const struct tally *tally, size_t complete_percent)
{
    print_message(
        "%s: %zu calls, %zu agree (%zu on all), %zu on another frame, %zu wrong registers\n", name,
        tally->asked, tally->agreed, tally->complete, tally->other_frame, tally->wrong_register);
    assert_true(tally->asked > FUNCTIONS / 2);
    assert_int_equal(tally->wrong_register, 0);
    assert_true(100 * tally->agreed >= 95 * tally->asked);
    assert_true(100 * tally->complete >= complete_percent * tally->asked);
    /* A stepper rejects these, since it finds no return address where they say. */
    assert_true(100 * tally->other_frame <= 3 * tally->asked);
}

TEST(code_gives_the_same_rules_as_the_tables)
{
    struct survey survey = { 0 };
    uint64_t seed = 1;

    own_space_init(&survey.own, false);
    survey.code =
        (struct code_reader){ .arch = survey.own.space->source.arch, .memory = &survey.own.memory };

    struct module *libc = space_module_at(survey.own.space, (uintptr_t)getenv);
    const struct symbol_table *exports = image_exports(module_image(libc));
    for (int i = 0; i < FUNCTIONS; i++) {
        const Elf64_Sym *symbol = &exports->symbols[random_below(&seed, exports->count)];
        /* Each look at a process may do only so much work. */
        if (i % 100 == 0)
            own_space_reread(&survey.own);
        if (symbol_is_defined(symbol) && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
            survey_function(&survey, libc, libc->bias + symbol->st_value,
                            libc->bias + symbol->st_value + symbol->st_size);
    }
    check("epilogues", &survey.exits, 90);
    check("prologues", &survey.prologues, 40);
    code_reader_deinit(&survey.code);
    own_space_deinit(&survey.own);
}

RUN_TESTS(cmocka_unit_test(code_gives_the_same_rules_as_the_tables))
