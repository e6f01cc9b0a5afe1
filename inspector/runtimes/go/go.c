#include "inspector/runtimes/go/go.h"

#include "unwind/symbols/symbols.h"

static bool probe(struct runtime_instance *instance, struct module *module)
{
    if (!module_is_go(module))
        return false;
    instance->module = module;
    return true;
}

static const char *note(const struct process *process)
{
    (void)process;
    return "goroutines and their locks are not seen here, only Go's threads";
}

const struct runtime go_runtime = { .probe = probe, .note = note };
