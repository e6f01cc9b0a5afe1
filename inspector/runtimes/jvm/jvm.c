#include "inspector/runtimes/jvm/jvm.h"

#include "unwind/symbols/symbols.h"

static bool probe(struct runtime_instance *instance, struct module *module)
{
    if (!module_exports(module, "gHotSpotVMStructs"))
        return false;
    instance->module = module;
    return true;
}

static const char *note(const struct process *process)
{
    (void)process;
    return "Java's own locks and frames are not seen here; jcmd PID Thread.print shows them";
}

const struct runtime jvm_runtime = { .probe = probe, .note = note };
