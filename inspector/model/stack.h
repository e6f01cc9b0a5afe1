/* A stack without its registers. Threads with equal stacks share one, and all that is asked of it.
 */
#pragma once

#include "base/map.h"
#include "unwind/stack/unwind.h"

struct link {
    uint64_t pc;
    uint64_t code; /* the address to look up */
    const char *found_by;
    bool signal_return, guessed;
    bool function_sought; /* see chain_function */
    const char *function;
};

struct chain {
    struct link *links; /* innermost first */
    size_t count;
    const char *end; /* empty if there are no frames */
    uint64_t hash;
};

/* A zeroed one is ready. */
struct chain_table {
    struct arena arena;
    struct map by_hash, answers;
};

void chain_table_deinit(struct chain_table *table);
const struct chain *chain_table_add(struct chain_table *table, const struct frames *frames);

/* The name of the function at one link, from symbol tables alone; or null. */
const char *chain_function(struct space *space, const struct chain *chain, size_t index);
/* Null past the end of the chain too. */
struct module *chain_module(struct space *space, const struct chain *chain, size_t index);

enum { NO_FRAME = -1 };

/*
 * The innermost link in [from, to) whose function fits `patterns` (see string_matches), or
 * NO_FRAME. The answer is remembered by the address of `patterns`, so give a literal.
 */
int chain_find(struct chain_table *table, struct space *space, const struct chain *chain,
               size_t from, size_t to, const char *patterns);

/* The innermost link that is a signal frame, or NO_FRAME. */
int chain_signal_frame(const struct chain *chain);
