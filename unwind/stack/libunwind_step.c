#include "unwind/stack/libunwind_step.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "unwind/elf/function_table.h"
#include "unwind/stack/stepper.h"

/* libunwind-ptrace calls our accessors with its own pointer as their argument. */
static _Thread_local const struct unwinder *current;

static int find_proc_info(unw_addr_space_t address_space, unw_word_t pc, unw_proc_info_t *info,
                          int need_unwind_info, void *unused)
{
    const struct target_files *files = current->space->source.files;
    const struct table_request request = { address_space, pc, info, need_unwind_info };

    (void)unused;
    if (files->find_unwind_table(files->context, &current->site->module->code, &request))
        return 0;
    current->site->beyond_libunwind = true;
    /* On -UNW_ENOINFO, unw_step would guess from the frame pointer and call that success. */
    return -UNW_EINVAL;
}

static void put_unwind_info(unw_addr_space_t address_space, unw_proc_info_t *info, void *unused)
{
    (void)address_space, (void)info, (void)unused;
}

static int get_dyn_info_list_addr(unw_addr_space_t address_space,
                                  unw_word_t *ret, /* NOLINT(readability-non-const-parameter) */
                                  void *unused)
{
    (void)address_space, (void)ret, (void)unused;
    return -UNW_ENOINFO;
}

static int access_mem(unw_addr_space_t address_space, unw_word_t address, unw_word_t *value,
                      int write, void *unused)
{
    (void)address_space, (void)unused;
    return !write && memory_read_u64(current->memory, address, value) ? 0 : -UNW_EINVAL;
}

/* On both CPUs libunwind numbers the general registers as DWARF does, and pc follows them. */
static int access_reg(unw_addr_space_t address_space, unw_regnum_t number, unw_word_t *value,
                      int write, void *unused)
{
    const struct frame *frame = current->frame;

    (void)address_space, (void)unused;
    if (!write && number == current->arch->register_count)
        *value = frame_code_address(frame); /* a new cursor takes its pc as exact */
    else if (!write && register_known(&frame->registers, number))
        *value = frame->registers.value[number];
    else
        return -UNW_EBADREG;
    return 0;
}

static int access_fpreg(unw_addr_space_t address_space, unw_regnum_t number,
                        unw_fpreg_t *value, /* NOLINT(readability-non-const-parameter) */
                        int write, void *unused)
{
    (void)address_space, (void)number, (void)value, (void)write, (void)unused;
    return -UNW_EBADREG;
}

static void destroy_address_space(void *address_space)
{
    unw_destroy_addr_space(address_space);
}

static unw_addr_space_t address_space_of(struct space *space)
{
    static unw_accessors_t accessors = {
        .find_proc_info = find_proc_info,
        .put_unwind_info = put_unwind_info,
        .get_dyn_info_list_addr = get_dyn_info_list_addr,
        .access_mem = access_mem,
        .access_reg = access_reg,
        .access_fpreg = access_fpreg,
    };

    if (!space->layout.libunwind) {
        space->layout.libunwind = allocated(unw_create_addr_space(&accessors, 0));
        unw_set_caching_policy(space->layout.libunwind, UNW_CACHE_GLOBAL);
        arena_defer(&space->layout.arena, destroy_address_space, space->layout.libunwind);
    }
    return space->layout.libunwind;
}

/* libunwind trusts the program headers, and rereads the maps: ask only when it can succeed. */
static bool is_worth_asking(const struct unwinder *unwinder)
{
    const struct module *module = unwinder->site->module;
    uint64_t start, end;

    if (unwinder->site->rule || unwinder->site->beyond_libunwind || !module ||
        module->image->from_memory || !unwinder->space->source.files->find_unwind_table)
        return false;

    const struct elf_file *file = module->image->file;
    for (size_t i = 0; i < file->segment_count; i++)
        if (file->segments[i].p_offset > file->size ||
            file->segments[i].p_filesz > file->size - file->segments[i].p_offset)
            return false;
    return elf_file_segment(file, PT_GNU_EH_FRAME) &&
           image_function_bounds(module->image, frame_code_address(unwinder->frame) - module->bias,
                                 &start, &end);
}

static enum step_result step(struct unwinder *unwinder)
{
    const struct arch *arch = unwinder->arch;
    struct registers *caller = &unwinder->caller.registers;
    unw_cursor_t cursor;
    unw_word_t value;

    if (unw_init_remote(&cursor, address_space_of(unwinder->space), NULL) != 0)
        return STEP_FAILED;

    int result = unw_step(&cursor);
    if (result < 0)
        return STEP_FAILED;
    if (result == 0)
        return STEP_OUTERMOST;
    *caller = unwinder->frame->registers;
    caller->known = 0;
    for (int number = 0; number < arch->register_count; number++)
        if (arch->callee_saved >> number & 1 && unw_get_reg(&cursor, number, &value) == 0)
            register_set(caller, number, value);
    if (unw_get_reg(&cursor, UNW_REG_IP, &caller->pc) != 0 ||
        !space_has_code_at(unwinder->space, caller->pc & unwinder->address_mask))
        return STEP_FAILED;
    unwinder->frame->cfa = caller->value[arch->stack_pointer];
    return STEP_DONE;
}

enum step_result step_by_libunwind(struct unwinder *unwinder)
{
    if (!is_worth_asking(unwinder))
        return STEP_FAILED;
    current = unwinder;
    enum step_result result = step(unwinder);
    current = NULL;
    return result;
}
