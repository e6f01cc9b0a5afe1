#include "inspector/capture/live/unwind_tables.h"

#include <libunwind-ptrace.h>

#include "base/alloc.h"
#include "unwind/stack/libunwind_step.h"

void unwind_tables_deinit(struct unwind_tables *tables)
{
    list_each(context, &tables->contexts)
        _UPT_destroy(*context);
    arena_deinit(&tables->arena);
}

bool unwind_tables_find(struct unwind_tables *tables, pid_t tid, const struct mapping *code,
                        const struct table_request *request)
{
    /* A context remembers one module, and reads the maps again whenever that changes. */
    uint64_t key = hash_word(code->inode, code->start);
    void *context = map_get(&tables->by_module, key);

    if (!context) {
        context = allocated(_UPT_create(tid));
        list_add(&tables->arena, &tables->contexts, context);
        map_put(&tables->arena, &tables->by_module, key, context);
    }
    return _UPT_find_proc_info(request->address_space, request->pc, request->info,
                               request->need_unwind_info, context) == 0;
}
