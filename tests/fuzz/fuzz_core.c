/* Core files, and so all of the analysis on memory and registers that make no sense. */
#include "base/alloc.h"
#include "inspector/capture/core/core_capture.h"
#include "inspector/driver/inspect.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct inspect_options options = { .all_arguments = true, .debug_directories = "" };
    const struct core_options core_options = { 0 };
    struct elf_file *elf = elf_file_adopt(memcpy(alloc_zeroed(1, size + 1), data, size), size);
    struct capture *capture;
    pid_t pid;
    CLEANUP(error_cleanup)
    struct error *error = core_capture_create(elf, "core", &core_options, &capture, &pid);

    if (error)
        return 0;

    CLEANUP(report_deinit) struct report report = { 0 };
    struct inspector *inspector = inspector_create_with(&options, capture);
    inspector_add_target(inspector, pid);
    error = inspector_inspect(inspector, &report);
    inspector_destroy(inspector);
    return 0;
}
