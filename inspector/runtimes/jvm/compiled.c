/* Compiled frames, from the records that the VM keeps in order to deoptimise them. */
#include "base/strings.h"
#include "inspector/runtimes/jvm/frames.h"

/* A heap's map has a byte for each segment: how far to step back towards its block's start. */
static uint64_t find_blob_in_heap(const struct vm *vm, uint64_t heap, uint64_t pc)
{
    enum { FREE_SEGMENT = 0xff, MOST_STEPS = 4096 };
    const struct jvm_layout *at = vm->at;
    uint64_t low = vm_word(vm, heap + at->heap_memory + at->space_low);
    uint64_t map = vm_word(vm, heap + at->heap_map + at->space_low);
    unsigned shift = vm_read(vm, heap + at->heap_shift, 4) % 64;
    uint64_t segment = (pc - low) >> shift;

    if (pc < low || pc >= vm_word(vm, heap + at->heap_memory + at->space_high))
        return 0;
    for (int steps = 0; steps < MOST_STEPS; steps++) {
        uint64_t back = vm_read(vm, map + segment, 1);
        if (!back)
            return low + (segment << shift) + at->block_size;
        if (back == FREE_SEGMENT || back > segment)
            break;
        segment -= back;
    }
    return 0;
}

static uint64_t find_blob(const struct vm *vm, uint64_t pc)
{
    enum { MOST_HEAPS = 8 };
    uint64_t heaps = vm_word(vm, vm->at->heaps), blob = 0;
    uint64_t items = vm_word(vm, heaps + vm->at->array_items);
    uint64_t count = vm_read(vm, heaps + vm->at->array_length, 4);

    for (uint64_t i = 0; !blob && i < count && i < MOST_HEAPS; i++)
        blob = find_blob_in_heap(vm, vm_word(vm, items + 8 * i), pc);
    return blob;
}

struct method_tables {
    uint64_t code, places, places_end, scopes, metadata;
};

/* In version 25 the tables are outside the nmethod, and two pointers have become offsets. */
static struct method_tables find_tables(const struct vm *vm, uint64_t blob)
{
    const struct jvm_layout *at = vm->at;
    bool outside = at->blob_fixed_data;
    uint64_t fixed = outside ? vm_word(vm, blob + at->blob_fixed_data) : blob;
    uint64_t changing = outside ? vm_word(vm, blob + at->blob_changing_data) : blob;

    return (struct method_tables){
        .code =
            outside ? blob + vm_int(vm, blob + at->blob_code) : vm_word(vm, blob + at->blob_code),
        .places = fixed + vm_int(vm, blob + at->blob_places),
        .places_end = fixed + vm_int(vm, blob + at->blob_places_end),
        .scopes = outside ? fixed + vm_int(vm, blob + at->blob_scopes)
                          : vm_word(vm, blob + at->blob_scopes),
        .metadata = changing + vm_int(vm, blob + at->blob_metadata),
    };
}

/* The offset of the innermost scope at exactly that pc, or 0. PcDescs are sorted by pc. */
static uint32_t find_scope(const struct vm *vm, const struct method_tables *tables, uint64_t pc)
{
    const struct jvm_layout *at = vm->at;
    uint64_t low = 0, high = (tables->places_end - tables->places) / (at->place_size ?: 1);
    int64_t wanted = (int64_t)(pc - tables->code);

    while (low < high) {
        uint64_t middle = low + (high - low) / 2, place = tables->places + middle * at->place_size;
        int64_t offset = vm_int(vm, place + at->place_pc);
        if (offset == wanted)
            return vm_read(vm, place + at->place_scope, 4);
        if (offset < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

static void read_scopes(const struct vm *vm, uint64_t pc, struct compiled_place *place)
{
    /* -XX:MaxInlineLevel is 15, and forced inlining of method handles comes on top. */
    enum { MOST_SCOPES = 256 };
    struct arena *arena = &vm->cache->arena;
    const struct java_method *own = jvm_method(vm, vm_word(vm, place->blob + vm->at->blob_method));

    if (own && own->is_native) {
        list_add(arena, &place->scopes, (struct java_scope){ .method = own });
        return;
    }

    struct method_tables tables = find_tables(vm, place->blob);
    for (uint32_t offset = find_scope(vm, &tables, pc);
         offset && place->scopes.count < MOST_SCOPES;) {
        uint64_t position = tables.scopes + offset;
        offset = vm_next_number(vm, &position);
        uint64_t number = vm_next_number(vm, &position);
        const struct java_method *method =
            jvm_method(vm, vm_word(vm, tables.metadata + 8 * (number - 1)));
        /* It is stored plus 1, since -1 stands for the entry of a synchronized method. */
        uint32_t index = vm_next_number(vm, &position);
        vm_next_number(vm, &position); /* locals */
        vm_next_number(vm, &position); /* expressions */
        uint32_t monitors = vm_next_number(vm, &position);
        if (!method)
            return;
        list_add(arena, &place->scopes,
                 (struct java_scope){ method, index ? index - 1 : 0,
                                      monitors ? tables.scopes + monitors : 0 });
    }
}

static const struct compiled_place *place_at(const struct vm *vm, uint64_t pc)
{
    struct vm_cache *cache = vm->cache;
    struct compiled_place *place = map_get(&cache->compiled_places, pc);
    uint64_t blob = place ? 0 : find_blob(vm, pc);
    char kind[sizeof "native nmethod" + 1];

    if (!blob)
        return place;
    place = arena_new(&cache->arena, struct compiled_place);
    map_put(&cache->arena, &cache->compiled_places, pc, place);
    memory_read_string(vm->memory, vm_word(vm, blob + vm->at->blob_name), kind, sizeof kind);
    place->blob = blob;
    place->frame_size = 8 * vm_read(vm, blob + vm->at->blob_frame_words, 4);
    place->is_method = string_ends_with(kind, "nmethod");
    if (place->is_method)
        read_scopes(vm, pc, place);
    return place;
}

const struct compiled_place *jvm_compiled_place(const struct vm *vm, uint64_t pc, uint64_t sp)
{
    const struct compiled_place *place = place_at(vm, pc);

    if (!place || !place->is_method || place->scopes.count)
        return place;
    /* Invalidated code returns to its deoptimisation handler, and the frame keeps the real pc. */
    const struct compiled_place *original =
        place_at(vm, vm_word(vm, sp + vm_int(vm, place->blob + vm->at->blob_original_pc)));
    return original && original->blob == place->blob ? original : place;
}

/* The object at a Location, which is a stack slot or a register; see HotSpot's location.hpp. */
static uint64_t object_at(const struct vm *vm, const struct java_frame *frame, uint32_t location,
                          unsigned fp_number)
{
    enum { TYPE_MASK = 15, TYPE_OOP = 2, IN_REGISTER = 16, OFFSET_SHIFT = 5, SLOT_BYTES = 4 };
    uint64_t offset = location >> OFFSET_SHIFT;
    /* No other register outlasts a call. */
    uint64_t value = !(location & IN_REGISTER) ? vm_word(vm, frame->sp + SLOT_BYTES * offset)
                     : offset == fp_number     ? frame->fp
                                               : 0;

    return (location & TYPE_MASK) == TYPE_OOP ? value : jvm_widen(vm, (uint32_t)value);
}

struct frame_monitors jvm_compiled_monitors(const struct vm *vm, const struct java_frame *frame,
                                            unsigned fp_number)
{
    enum { AT_LOCATION = 0, CONSTANT_OBJECT = 2 };
    struct frame_monitors found = { 0 };
    uint64_t position = frame->scope.monitors;
    uint64_t constants = frame->blob + vm_int(vm, frame->blob + vm->at->blob_oops);
    uint32_t count = position ? vm_next_number(vm, &position) : 0;

    while (found.count < count && found.count < MOST_FRAME_MONITORS) {
        vm_next_number(vm, &position); /* where the displaced header is */
        uint32_t kind = vm_next_number(vm, &position), value = vm_next_number(vm, &position);
        /* Any other is an object that was optimised away, in a record of unknown length. */
        if (kind != AT_LOCATION && kind != CONSTANT_OBJECT)
            break;
        bool eliminated = vm_read(vm, position++, 1);
        found.objects[found.count++] = eliminated ? 0
                                       : kind == AT_LOCATION
                                           ? object_at(vm, frame, value, fp_number)
                                           : vm_word(vm, constants + 8 * ((uint64_t)value - 1));
    }
    return found;
}
