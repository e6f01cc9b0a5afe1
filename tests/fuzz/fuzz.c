#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <stdlib.h>

#include "unwind/dwarf/source.h"

static bool read_fake(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct fake_target *target = context;
    uint64_t offset = address - (address >= FAKE_STACK ? FAKE_STACK : FAKE_CODE);

    return offset <= target->size && size <= target->size - offset &&
           memcpy(buffer, target->bytes + offset, size);
}

static int open_mapped(void *context, const struct mapping *mapping)
{
    (void)mapping;
    return fcntl(((const struct fake_target *)context)->file, F_DUPFD_CLOEXEC, 0);
}

static int open_path(void *context, const char *path)
{
    (void)context, (void)path;
    return -1;
}

void fake_target_init(struct fake_target *target, const struct arch *arch, const uint8_t *bytes,
                      size_t size, int file)
{
    struct mapping mappings[] = {
        { FAKE_CODE, FAKE_CODE + size + 1, .inode = 1, .path = "/program", .executable = true },
        { FAKE_STACK, FAKE_STACK + size + 1, .path = "", .writable = true },
    };

    *target = (struct fake_target){
        .bytes = bytes,
        .size = size,
        .file = file,
        .memory = { read_fake, target },
        .files = { .open_mapped = open_mapped, .open_path = open_path, .context = target },
        .images = image_cache_create(&(struct debug_options){ .directories = "" }),
    };
    target->space = space_create(
        &(struct space_source){ arch, &target->memory, &target->files, target->images, 1 });
    space_set_mappings(target->space, &(struct mapping_list){ mappings, 2, 2 });
}

void fake_target_deinit(struct fake_target *target)
{
    space_destroy(target->space);
    image_cache_destroy(target->images);
}

void fake_target_unwind(const struct fake_target *target, const struct arch *arch, uint64_t pc,
                        bool stopped, struct frames *ret)
{
    struct registers registers = { .pc = pc };

    for (unsigned number = 0; stopped && number < arch->register_count; number++)
        register_set(&registers, number, FAKE_STACK + 16 * number);
    if (stopped && arch->link_register != REGISTER_NONE)
        register_set(&registers, arch->link_register, FAKE_CODE + 8);
    register_set(&registers, arch->stack_pointer, FAKE_STACK + 16);
    ret->end[0] = '\0';
    unwind_thread(target->space, &target->memory, &registers, ret);
    if (!ret->count || !ret->end[0])
        abort();
    for (size_t i = 0; i < ret->count; i++) {
        const struct code_location *location =
            space_locate(target->space, frame_code_address(&ret->items[i]));
        if (!location->frames[location->count - 1].function && !location->unnamed_reason)
            abort();
    }
}
