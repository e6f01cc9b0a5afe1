/* The instruction decoders, the machine, and the steppers that go by code, for both CPUs. */
#include "aarch64/arch.h"
#include "base/attributes.h"
#include "tests/fuzz/fuzz.h"
#include "x86_64/arch.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct arch *const cpus[] = { &x86_64_arch, &aarch64_arch };
    CLEANUP(frames_deinit) struct frames frames = { 0 };

    for (size_t i = 0; i < COUNT_OF(cpus); i++) {
        CLEANUP(fake_target_deinit) struct fake_target target;
        fake_target_init(&target, cpus[i], data, size, -1);
        fake_target_unwind(&target, cpus[i], FAKE_CODE, true, &frames);
        fake_target_unwind(&target, cpus[i], FAKE_CODE + size / 8 * 4, false, &frames);
    }
    return 0;
}
