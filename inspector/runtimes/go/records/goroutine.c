#include "inspector/runtimes/go/records/goroutine.h"

#include "unwind/go/function_records.h"

static enum go_status plain_status(uint32_t status)
{
    enum { BEING_SCANNED = 0x1000 };

    status &= ~BEING_SCANNED;
    return status == GO_LEAKED ? GO_WAITING : status == GO_DEAD_EXTRA ? GO_DEAD : status;
}

bool go_read_goroutine(struct go_program *program, const struct memory *memory, uint64_t address,
                       struct goroutine *ret)
{
    const struct goroutine_layout *g = &program->g;
    uint8_t record[LARGEST_GOROUTINE];
    struct go_bytes bytes = { record, g->size };

    if (!address || !memory_read(memory, address, record, g->size) ||
        go_number(bytes, g->self, 8) != address)
        return false;

    bool left_go = go_number(bytes, g->call_sp, 8);
    *ret = (struct goroutine){
        .address = address,
        .id = (int64_t)go_number(bytes, g->id, 8),
        .status = plain_status(go_number(bytes, g->status, 4)),
        .wait_reason = go_number(bytes, g->wait_reason, 1),
        .stack_low = go_number(bytes, g->stack_low, 8),
        .stack_high = go_number(bytes, g->stack_high, 8),
        .pc = go_number(bytes, left_go ? g->call_pc : g->pc, 8),
        .sp = go_number(bytes, left_go ? g->call_sp : g->sp, 8),
        .frame_pointer = go_number(bytes, g->frame_pointer, 8),
        .link = left_go ? 0 : go_number(bytes, g->link, 8),
        .m = go_number(bytes, g->m, 8),
        .waiting = go_number(bytes, g->waiting, 8),
        .defers = go_number(bytes, g->defers, 8),
        .start_pc = go_number(bytes, g->start_pc, 8),
        .created_at = go_number(bytes, g->created_at, 8),
    };

    /* casgstatus counts, in one byte, each time that it stops running, and stamps every eighth. */
    const uint64_t facts[] = { ret->id,
                               ret->status,
                               ret->pc,
                               ret->stack_high - ret->sp,
                               ret->waiting,
                               go_number(bytes, g->turns, 1),
                               go_number(bytes, g->turn_stamp, 8) };
    ret->digest = hash_bytes(0, facts, sizeof facts);
    return true;
}

pid_t go_thread_of(struct go_program *program, uint64_t m)
{
    uint64_t inner_tid;

    if (!m || !memory_read_u64(program->memory, m + program->m_thread, &inner_tid))
        return 0;

    const struct thread *thread = map_get(&program->process->by_inner_tid, inner_tid);
    return thread ? thread->tid : 0;
}
