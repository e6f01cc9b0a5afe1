#include "inspector/holders/holds/machine.h"

/* No call that is run has this much stack. */
enum { DEAD_STACK_BYTES = 64 * 1024 };

struct reader {
    const struct machine *machine;
    const struct memory *present;
    bool stale;
};

static bool overlaps(const struct cell *cell, uint64_t address, size_t size)
{
    return address - cell->address < cell->size || cell->address - address < size;
}

static bool is_below(uint64_t address, uint64_t floor)
{
    return floor - address - 1 < DEAD_STACK_BYTES;
}

static bool read_cells(void *context, uint64_t address, void *buffer, size_t size)
{
    struct reader *reader = context;
    const struct machine *machine = reader->machine;

    for (size_t i = machine->cell_count; i-- > 0;) {
        const struct cell *cell = &machine->cells[i];
        uint64_t into = address - cell->address;
        if (!overlaps(cell, address, size))
            continue;
        if (!cell->known || into >= cell->size || into + size > cell->size)
            return false;
        reader->stale |= cell->stale;
        memcpy(buffer, (const char *)&cell->bits + into, size);
        return true;
    }
    reader->stale = true;
    return !is_below(address, machine->stack_floor) &&
           memory_read(reader->present, address, buffer, size);
}

static void drop_cells(struct machine *machine, uint64_t address, size_t size)
{
    size_t kept = 0;

    for (size_t i = 0; i < machine->cell_count; i++)
        if (!overlaps(&machine->cells[i], address, size))
            machine->cells[kept++] = machine->cells[i];
    machine->cell_count = kept;
}

static void put_cell(struct machine *machine, struct cell cell)
{
    drop_cells(machine, cell.address, cell.size);
    if (machine->cell_count == MOST_CELLS)
        drop_cells(machine, machine->cells[0].address, 1);
    machine->cells[machine->cell_count++] = cell;
}

static const struct cell *find_cell(const struct machine *machine, uint64_t address)
{
    for (size_t i = 0; i < machine->cell_count; i++)
        if (machine->cells[i].address == address)
            return &machine->cells[i];
    return NULL;
}

static bool sets_flags(const struct operation *operation)
{
    return operation->kind >= OP_COMPARE && operation->kind <= OP_FORGET_FLAGS;
}

static bool reads_stale(const struct machine *machine, const struct operation *operation)
{
    const unsigned sources[] = { operation->a.slot, operation->b.slot, operation->c.slot };
    bool stale = operation->condition != IF_ALWAYS && machine->flags_stale;

    /* A scratch slot is filled by this same instruction. A vector may have come from anywhere. */
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        stale |=
            sources[i] < REGISTER_COUNT ? machine->stale[sources[i]] : sources[i] >= FIRST_LANE;
    return stale;
}

/* Moves an instruction's stores from the emulator to cells. Of a pair, `access` is the second. */
static void keep_stores(struct machine *machine, const struct memory *memory,
                        const struct access *access, unsigned count, struct cell model)
{
    for (unsigned i = 0; i < count; i++) {
        model.address = access->address - (uint64_t)i * access->size;
        model.size = access->size;
        struct value value = emulator_load(&machine->emulator, memory, model.address, model.size);
        model.bits = value.bits;
        model.known = value.known && model.size <= sizeof model.bits;
        put_cell(machine, model);
    }
}

bool machine_step(struct machine *machine, const struct thread_view *view, struct arena *scratch,
                  struct step *ret)
{
    struct code_reader *code = &view->process->code;
    uint64_t pc = machine->emulator.pc;
    const struct instruction *instruction = code_reader_get(code, pc);
    struct reader reader = { machine, &view->memory, false };
    const struct memory memory = { read_cells, &reader };
    unsigned count = instruction ? instruction->count : 0, stores = 0;

    emulator_step(&machine->emulator, code, &memory, scratch, ret);
    bool stale = reader.stale;
    for (unsigned i = 0; i < count; i++)
        stale |= reads_stale(machine, &instruction->operations[i]);
    for (unsigned i = 0; i < count; i++) {
        const struct operation *operation = &instruction->operations[i];
        stores += operation->kind == OP_STORE;
        if (sets_flags(operation))
            machine->flags_stale = stale;
        if (operation->to < REGISTER_COUNT && operation->to != code->arch->stack_pointer) {
            machine->stale[operation->to] = stale;
            machine->writers[operation->to] = pc;
        }
    }
    /* Other threads write an atomic word too. */
    if (ret->access.kind == ACCESS_ATOMIC)
        drop_cells(machine, ret->access.address, ret->access.size);
    else if (ret->access.kind == ACCESS_STORE)
        keep_stores(machine, &memory, &ret->access, stores ? stores : 1,
                    (struct cell){ .writer = pc, .stale = stale });
    machine->emulator.stores = NULL;
    return stale;
}

static void set_stale(struct machine *machine, unsigned number, uint64_t bits)
{
    emulator_set(&machine->emulator, number, (struct value){ bits, true });
    machine->stale[number] = true;
}

void machine_recall(struct machine *machine, const struct thread_view *view,
                    const struct frame *frame, const struct machine *last, uint64_t pc,
                    const struct access *access)
{
    const struct arch *arch = view->process->arch;
    const struct instruction *instruction = code_reader_get(&view->process->code, pc);

    for (uint32_t left = arch->callee_saved & frame->registers.known; left; left &= left - 1) {
        unsigned number = __builtin_ctz(left);
        if (last->writers[number] != pc)
            continue;
        uint64_t bits = frame->registers.value[number];
        /* "mov rbx, rdi" shows the argument too, which the next call may be given as it is. */
        for (unsigned i = 0; i < instruction->count; i++) {
            const struct operation *move = &instruction->operations[i];
            if (move->kind == OP_MOVE && move->to == number && move->size == 8 &&
                move->a.slot < REGISTER_COUNT &&
                !emulator_get(&machine->emulator, move->a.slot).known)
                set_stale(machine, move->a.slot, bits - move->a.offset);
        }
        set_stale(machine, number, bits);
    }
    if (access->kind != ACCESS_STORE || access->written.known)
        return;

    const struct cell *cell = find_cell(last, access->address);
    if (cell && cell->writer == pc)
        drop_cells(machine, access->address, access->size);
}

static void lose_scratch_registers(struct machine *machine, const struct arch *arch)
{
    emulator_skip_call(&machine->emulator, arch);
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (!(arch->callee_saved >> number & 1))
            machine->writers[number] = 0;
}

void machine_skip_call(struct machine *machine, const struct arch *arch)
{
    lose_scratch_registers(machine, arch);
    for (size_t i = 0; i < machine->cell_count; i++)
        machine->cells[i].stale = true;
}

void machine_return(struct machine *machine, const struct arch *arch, const struct machine *callee)
{
    struct value sp = emulator_get(&machine->emulator, arch->stack_pointer);

    /* A result may be in several registers, and gcc keeps values in those that a callee spares. */
    lose_scratch_registers(machine, arch);
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (arch->callee_saved >> number & 1)
            continue;
        emulator_set(&machine->emulator, number, emulator_get(&callee->emulator, number));
        machine->stale[number] = callee->stale[number];
    }
    machine->cell_count = 0;
    for (size_t i = 0; i < callee->cell_count; i++)
        if (!sp.known || !is_below(callee->cells[i].address, sp.bits))
            machine->cells[machine->cell_count++] = callee->cells[i];
}

static bool merge_writer(uint64_t *writer, uint64_t other)
{
    bool changed = *writer && *writer != other;

    if (changed)
        *writer = 0;
    return changed;
}

/* A hash table of a machine's cells by address, without which merging is most of a replay. */
struct cell_index {
    const struct cell *cells;
    uint8_t numbers[256]; /* from 1; 0 is a free place */
};

_Static_assert(MOST_CELLS < 128, "a cell_index must stay half empty");

static uint8_t *place_of_cell(struct cell_index *index, uint64_t address)
{
    uint8_t at = address * UINT64_C(0x9e3779b97f4a7c15) >> 56;

    while (index->numbers[at] && index->cells[index->numbers[at] - 1].address != address)
        at++;
    return &index->numbers[at];
}

static bool merge_cells(struct machine *machine, const struct machine *other)
{
    struct cell_index index = { .cells = other->cells };
    bool changed = false, has_twin[MOST_CELLS + 1] = { false };

    for (size_t i = other->cell_count; i > 0; i--)
        *place_of_cell(&index, other->cells[i - 1].address) = (uint8_t)i;
    for (size_t i = 0; i < machine->cell_count; i++) {
        struct cell *cell = &machine->cells[i];
        unsigned number = *place_of_cell(&index, cell->address);
        const struct cell *twin = number ? &other->cells[number - 1] : NULL;
        has_twin[number] = true;
        bool known = cell->known && twin && twin->known && twin->size == cell->size &&
                     twin->bits == cell->bits;
        changed |= known != cell->known || (known && twin->stale && !cell->stale);
        changed |= merge_writer(&cell->writer, twin ? twin->writer : 0);
        cell->known = known;
        cell->stale |= known && twin->stale;
    }
    for (size_t i = 0; i < other->cell_count && machine->cell_count < MOST_CELLS; i++) {
        const struct cell *cell = &other->cells[i];
        if (has_twin[i + 1])
            continue;
        machine->cells[machine->cell_count++] =
            (struct cell){ .address = cell->address, .size = cell->size };
        changed = true;
    }
    return changed;
}

bool machine_merge(struct machine *machine, const struct machine *other)
{
    struct value thread_pointer = emulator_get(&machine->emulator, THREAD_POINTER);
    struct registers agreed = { .pc = machine->emulator.pc,
                                .thread_pointer = thread_pointer.known ? thread_pointer.bits : 0 };
    bool changed = merge_cells(machine, other);

    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        struct value own = emulator_get(&machine->emulator, number);
        changed |= merge_writer(&machine->writers[number], other->writers[number]);
        if (!own.known)
            continue;
        struct value theirs = emulator_get(&other->emulator, number);
        if (theirs.known && theirs.bits == own.bits)
            register_set(&agreed, number, own.bits);
        changed |=
            !register_known(&agreed, number) || (other->stale[number] && !machine->stale[number]);
        machine->stale[number] |= other->stale[number];
    }
    emulator_init(&machine->emulator, &agreed);
    return changed;
}
