/* The overlay against a plain array of bytes. */
#include "tests/unit/unit.h"
#include "unwind/cpu/overlay.h"

enum { SPACE = 512, UNKNOWN = -1, BENEATH = 0x5a };

struct version {
    const struct overlay *overlay;
    int16_t bytes[SPACE];
};

static bool read_beneath(__attribute__((unused)) void *context,
                         __attribute__((unused)) uint64_t address, void *buffer, size_t size)
{
    return memset(buffer, BENEATH, size);
}

static const struct memory memory = { read_beneath, NULL };

static void check_load(const struct version *version, uint64_t address, unsigned size)
{
    struct value loaded = overlay_load(version->overlay, &memory, address, size);
    struct value expected = { 0, true };

    for (unsigned i = 0; i < size; i++) {
        expected.known &= version->bytes[address + i] != UNKNOWN;
        expected.bits |= (uint64_t)(uint8_t)version->bytes[address + i] << 8 * i;
    }
    assert_int_equal(loaded.known, expected.known);
    if (expected.known)
        assert_int_equal(loaded.bits, expected.bits);
}

TEST(every_version_keeps_its_own_bytes)
{
    enum { VERSIONS = 3000, RECENT = 4, LONGEST = 100 };
    static struct version versions[VERSIONS];
    struct arena arena = { 0 };
    uint64_t seed = 1;

    for (size_t i = 0; i < SPACE; i++)
        versions[0].bytes[i] = BENEATH;
    for (size_t count = 1; count < VERSIONS; count++) {
        struct version *next = &versions[count];
        unsigned size = 1 + random_below(&seed, random_below(&seed, 50) ? 8 : LONGEST);
        uint64_t address = random_below(&seed, SPACE - size);
        struct value value = { random_below(&seed, UINT64_MAX), random_below(&seed, 8) };
        *next = versions[count - 1 - random_below(&seed, count < RECENT ? count : RECENT)];
        next->overlay = overlay_store(next->overlay, &arena, address, size, value);
        for (unsigned i = 0; i < size; i++)
            next->bytes[address + i] =
                (int16_t)(value.known && size <= 8 ? (uint8_t)(value.bits >> 8 * i) : UNKNOWN);
    }
    for (size_t i = 0; i < VERSIONS; i++)
        for (int load = 0; load < 50; load++)
            check_load(&versions[i], random_below(&seed, SPACE - 8), 1 + random_below(&seed, 8));
    arena_deinit(&arena);
}

TEST(many_words_are_kept_and_many_long_stores_leave_nothing_stale)
{
    enum { WORDS = 50000, LONG_STORE = 4096 };
    const struct overlay *overlay = NULL;
    struct arena arena = { 0 };

    for (uint64_t i = 0; i < WORDS; i++)
        overlay = overlay_store(overlay, &arena, 8 * i, 8, (struct value){ i, true });
    for (uint64_t i = 0; i < WORDS; i++)
        assert_int_equal(overlay_load(overlay, &memory, 8 * i, 8).bits, i);
    for (uint64_t i = 0; i < 200; i++)
        overlay = overlay_store(overlay, &arena, i * LONG_STORE, LONG_STORE, (struct value){ 0 });
    assert_false(overlay_load(overlay, &memory, 0, 8).known);
    arena_deinit(&arena);
}

RUN_TESTS(cmocka_unit_test(every_version_keeps_its_own_bytes),
          cmocka_unit_test(many_words_are_kept_and_many_long_stores_leave_nothing_stale))
