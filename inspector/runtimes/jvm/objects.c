/* Objects in the Java heap. */
#include <sys/param.h>

#include "base/strings.h"
#include "inspector/runtimes/jvm/vm.h"

enum { MOST_SUPERCLASSES = 32, MARK_BYTES = 8 };

uint64_t jvm_root(const struct vm *vm, uint64_t slot)
{
    return vm->heap_readable && slot ? vm_word(vm, slot) : 0;
}

uint64_t jvm_handle(const struct vm *vm, uint64_t member)
{
    return jvm_root(vm, vm->version == 11 ? member : vm_word(vm, member));
}

uint64_t jvm_widen(const struct vm *vm, uint32_t narrow)
{
    return narrow ? vm->oop_base + ((uint64_t)narrow << vm->oop_shift) : 0;
}

uint64_t jvm_reference(const struct vm *vm, uint64_t slot)
{
    return vm->narrow_oops ? jvm_widen(vm, vm_read(vm, slot, 4)) : vm_word(vm, slot);
}

uint64_t jvm_class_of(const struct vm *vm, uint64_t object)
{
    if (!object)
        return 0;
    if (!vm->narrow_classes)
        return vm_word(vm, object + MARK_BYTES);

    uint64_t narrow = vm->compact_headers ? vm_word(vm, object) >> (vm->at->header_class_shift % 64)
                                          : vm_read(vm, object + MARK_BYTES, 4);
    return narrow ? vm->class_base + (narrow << vm->class_shift) : 0;
}

uint64_t jvm_mirror(const struct vm *vm, uint64_t class)
{
    return jvm_root(vm, vm_word(vm, class + vm->at->class_mirror));
}

bool jvm_is_a(const struct vm *vm, uint64_t object, const char *patterns)
{
    uint64_t class = jvm_class_of(vm, object);

    for (int i = 0; class && i < MOST_SUPERCLASSES; i++) {
        if (string_matches(jvm_class_name(vm, class), patterns))
            return true;
        class = vm_word(vm, class + vm->at->class_super);
    }
    return false;
}

/* The topmost class's field wins, since a subclass of Thread may have a `name` of its own. */
static const struct java_field *find_field(const struct vm *vm, uint64_t object, const char *name)
{
    uint64_t class = jvm_class_of(vm, object);
    const struct java_field *found = NULL;

    for (int i = 0; class && i < MOST_SUPERCLASSES; i++) {
        list_each(field, jvm_class_fields(vm, class))
            if (!field->is_static && !strcmp(field->name, name))
                found = field;
        class = vm_word(vm, class + vm->at->class_super);
    }
    return found;
}

uint64_t jvm_get(const struct vm *vm, uint64_t object, const char *field)
{
    const struct java_field *found = find_field(vm, object, field);

    return found && found->is_reference ? jvm_reference(vm, object + found->offset) : 0;
}

uint64_t jvm_get_number(const struct vm *vm, uint64_t object, const char *field, size_t size)
{
    const struct java_field *found = find_field(vm, object, field);

    return found ? vm_read(vm, object + found->offset, size) : 0;
}

uint32_t jvm_array_length(const struct vm *vm, uint64_t array)
{
    size_t class_bytes = vm->compact_headers ? 0 : vm->narrow_classes ? 4 : 8;

    return array ? vm_read(vm, array + MARK_BYTES + class_bytes, 4) : 0;
}

/* The third byte of an array class's layout helper is the size of the header. */
static uint64_t array_items(const struct vm *vm, uint64_t array)
{
    return array + vm_read(vm, jvm_class_of(vm, array) + vm->at->class_shape + 2, 1);
}

uint64_t jvm_array_item(const struct vm *vm, uint64_t array, uint32_t index)
{
    if (index >= jvm_array_length(vm, array))
        return 0;
    return jvm_reference(vm, array_items(vm, array) + (uint64_t)index * (vm->narrow_oops ? 4 : 8));
}

static char *put_utf8(char *to, uint32_t point)
{
    static const uint8_t first_bits[] = { 0, 0xc0, 0xe0, 0xf0 };
    int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

    *to++ = (char)(first_bits[more] | point >> (6 * more));
    while (more--)
        *to++ = (char)(0x80 | (point >> (6 * more) & 0x3f));
    return to;
}

const char *jvm_string(const struct vm *vm, uint64_t string, struct arena *arena)
{
    enum { MOST_UNITS = 256, HIGH_HALF = 0xd800, LOW_HALF = 0xdc00, HALF_RANGE = 0x400 };
    uint64_t bytes = jvm_get(vm, string, "value"), items = array_items(vm, bytes);
    size_t width = jvm_get_number(vm, string, "coder", 1) ? 2 : 1;
    size_t count = MIN(jvm_array_length(vm, bytes) / width, MOST_UNITS);
    char text[4 * MOST_UNITS], *end = text;

    for (size_t i = 0; i < count; i++) {
        uint32_t point = vm_read(vm, items + i * width, width);
        if (point - HIGH_HALF < 2 * HALF_RANGE) {
            uint32_t low = i + 1 < count ? vm_read(vm, items + (i + 1) * width, width) : 0;
            bool paired = point < LOW_HALF && low - LOW_HALF < HALF_RANGE;
            point = paired ? 0x10000 + (point - HIGH_HALF) * HALF_RANGE + low - LOW_HALF : '?';
            i += paired;
        }
        end = put_utf8(end, point);
    }
    return count ? arena_strndup(arena, text, end - text) : NULL;
}
