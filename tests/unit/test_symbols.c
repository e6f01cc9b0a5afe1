/* Modules, symbols and imports, with this program as the target. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/unit/own_space.h"
#include "tests/unit/unit.h"
#include "unwind/dwarf/source.h"
#include "unwind/elf/ranges.h"
#include "unwind/files/files.h"
#include "unwind/symbols/demangle.h"
#include "unwind/symbols/symbols.h"

static char far_into_bss[1 << 20];

static uint64_t address_in_libc(const char *name)
{
    void *libc = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
    uint64_t address = (uintptr_t)dlsym(libc, name);

    dlclose(libc);
    return address;
}

static const char *name_at(struct space *space, uint64_t address)
{
    struct symbol symbol;

    return space_symbol_at(space, address, &symbol) ? symbol.name : "none";
}

TEST(ranges_agree_with_a_linear_search)
{
    for (uint64_t seed = 1, round = 0; round < 200; round++) {
        CLEANUP(arena_deinit) struct arena arena = { 0 };
        struct ranges ranges = { 0 };
        uint64_t scale = UINT64_C(1) << random_below(&seed, 56);
        for (uint64_t i = random_below(&seed, 40); i > 0; i--) {
            uint64_t start = random_below(&seed, 100);
            ranges_add(&arena, &ranges, start * scale, (start + random_below(&seed, 30)) * scale,
                       NULL);
        }
        const struct range *added = arena_copy(&arena, ranges.items, ranges.count * sizeof *added);
        ranges_sort(&ranges);
        for (uint64_t address = 0; address < 130 * scale; address += scale) {
            size_t expected = 0, found = 0;
            for (size_t i = 0; i < ranges.count; i++)
                expected += added[i].start <= address && address < added[i].end;
            for (const struct range *range = ranges_find(&ranges, address); range;
                 range = ranges_find_next(&ranges, range, address))
                found += range->start <= address && address < range->end;
            assert_int_equal(found, expected);
        }
    }
}

TEST(names_read_as_in_the_source)
{
    static const char *const names[][2] = {
        { "pthread_mutex_lock@@GLIBC_2.2.5", "pthread_mutex_lock" },
        { "take_both.constprop.0.isra.0", "take_both" },
        { "lock.0", "lock" },
        { "runtime.futex", "runtime.futex" },
        { "_ZN5store5queryEi.cold", "store::query(int)" },
        { "_Z4callISt8functionIFvvEEEiT_",
          "call<std::function<void ()> >(std::function<void ()>)" },
        { "_ZGVZ10get_loggervE6logger", "guard variable for get_logger()::logger" },
        { "_ZN3std3sys4unix5locks5futex5Mutex14lock_contended17h1f2a6c0e9b3d4758E.llvm.77",
          "std::sys::unix::locks::futex::Mutex::lock_contended" },
        { "_RNvCs15kBYyAo9fc_7mycrate7example", "mycrate::example" },
        { "_Znot_mangled", "_Znot_mangled" },
    };
    CLEANUP(arena_deinit) struct arena arena = { 0 };

    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_string_equal(demangle(&arena, names[i][0]), names[i][1]);
}

TEST(a_name_that_keeps_doubling_is_cut_short)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    const char *name = "_Z1f1AIiE";

    for (int i = 0; i < 34; i++) {
        char last = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i];
        name = arena_printf(&arena, "%sS_IS%c_S%c_E", name, last, last);
    }
    assert_true(string_ends_with(demangle(&arena, name), "..."));
}

TEST(symbols_cover_their_own_bytes_only)
{
    CLEANUP(own_space_deinit) struct own_space own;
    uint64_t lock = address_in_libc("pthread_mutex_lock"), start, end;
    struct symbol symbol;

    own_space_init(&own, false);
    assert_string_equal(name_at(own.space, lock + 4), "pthread_mutex_lock");
    assert_string_equal(name_at(own.space, address_in_libc("free")), "free");
    assert_string_equal(name_at(own.space, (uintptr_t)&far_into_bss[900000]), "far_into_bss");
    assert_string_equal(name_at(own.space, (uintptr_t)&symbol), "none");
    assert_true(
        module_find_export(space_module_at(own.space, lock), "pthread_mutex_lock", &symbol));
    assert_int_equal(symbol.address, lock);
    assert_string_not_equal(name_at(own.space, lock + symbol.size), "pthread_mutex_lock");
    assert_true(space_function_bounds(own.space, lock + 4, &start, &end));
    assert_int_equal(start, lock);
    assert_int_equal(end, lock + symbol.size);

    struct module *program = space_module_at(own.space, (uintptr_t)name_at);
    assert_false(module_find_export(program, "far_into_bss", &symbol));
    assert_true(module_find_symbol(program, "far_into_bss", &symbol));
    assert_int_equal(symbol.address, (uintptr_t)far_into_bss);
    assert_false(module_find_symbol(program, "far_into", &symbol));
}

TEST(an_export_is_its_default_version)
{
    CLEANUP(own_space_deinit) struct own_space own;
    uint64_t wait = address_in_libc("pthread_cond_wait");
    struct symbol symbol;

    own_space_init(&own, false);
    assert_true(module_find_export(space_module_at(own.space, wait), "pthread_cond_wait", &symbol));
    assert_int_equal(symbol.address, wait);
}

TEST(the_vdso_has_names)
{
    CLEANUP(own_space_deinit) struct own_space own;
    struct symbol symbol;

    own_space_init(&own, false);

    struct module *vdso = space_module_at(own.space, getauxval(AT_SYSINFO_EHDR));
    assert_true(module_find_export(vdso, "__vdso_clock_gettime", &symbol) ||
                module_find_export(vdso, "__kernel_clock_gettime", &symbol));
    assert_contains(space_locate(own.space, symbol.address)->frames->function, "clock_gettime");
}

TEST(a_slot_that_is_not_yet_bound_gives_the_function)
{
    CLEANUP(own_space_deinit) struct own_space own;
    struct symbol import = { 0 };
    uint64_t slot, end;

    if (getenv("a variable that is never set"))
        sync();
    own_space_init(&own, false);
    module_bounds(space_module_at(own.space, (uintptr_t)name_at), &slot, &end);
    while (slot < end &&
           !(space_import_at(own.space, slot, &import) && string_is(import.name, "sync")))
        slot += sizeof slot;
    assert_true(slot < end);
    assert_int_equal(import.address, (uintptr_t)dlsym(RTLD_DEFAULT, "sync"));
}

TEST(extra_mappings_leave_modules_as_they_were)
{
    enum { PAGES = 20000 };
    CLEANUP(own_space_deinit) struct own_space own;
    uint64_t lock = address_in_libc("pthread_mutex_lock");
    size_t page = getpagesize();

    own_space_init(&own, false);

    struct module *libc = space_module_at(own.space, lock);
    size_t modules = space_module_count(own.space);
    int file = open(module_path(libc), O_RDONLY);
    char *many = mmap(NULL, PAGES * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < PAGES; i += 2)
        assert_ptr_equal(mmap(many + i * page, page, PROT_READ, MAP_PRIVATE | MAP_FIXED, file, 0),
                         many + i * page);
    own_space_reread(&own);
    assert_true(space_mappings(own.space)->count > PAGES);
    assert_int_equal(space_module_count(own.space), modules);
    assert_ptr_equal(space_module_at(own.space, lock), libc);
    assert_null(space_module_at(own.space, (uintptr_t)many));
    assert_string_equal(name_at(own.space, lock), "pthread_mutex_lock");
    munmap(many, PAGES * page);
    close(file);
}

TEST(a_module_keeps_its_data_when_another_lies_in_its_gap)
{
    CLEANUP(own_space_deinit) struct own_space own;
    uint64_t lock = address_in_libc("pthread_mutex_lock"), start, end;

    own_space_init(&own, false);

    struct module *libc = space_module_at(own.space, lock);
    struct mapping_list mappings = *space_mappings(own.space);
    struct mapping *gap = (struct mapping *)mapping_at(&mappings, lock) + 1;
    *gap = (struct mapping){ gap->start, gap->end, .path = "[vdso]", .executable = true };
    space_set_mappings(own.space, &mappings);
    module_bounds(libc, &start, &end);
    assert_ptr_equal(space_module_at(own.space, address_in_libc("_IO_2_1_stdout_")), libc);
    assert_ptr_equal(space_module_at(own.space, end - 1), libc);
}

TEST(a_file_that_shrinks_reads_as_zeros)
{
    int file = memfd_create("shrinking", 0);
    off_t page = getpagesize();
    size_t size;

    assert_int_equal(pwrite(file, "x", 1, 2 * page), 1);

    volatile char *bytes = file_map(file, &size);
    assert_int_equal(ftruncate(file, 0), 0);
    assert_int_equal(bytes[2 * page], 0);
    munmap((char *)bytes, size);
    close(file);
}

TEST(only_regular_files_inside_the_root_are_opened)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    char root[] = "/tmp/hangtrace-test-XXXXXX";
    const char *fifo = arena_printf(&arena, "%s/fifo", mkdtemp(root));
    const char *link = arena_printf(&arena, "%s/link", root);

    assert_int_equal(mkfifo(fifo, 0600), 0);
    assert_int_equal(symlink("/proc/self/status", link), 0);
    assert_int_equal(file_open_regular(fifo), -1);
    assert_int_equal(file_open_regular("/dev/null"), -1);
    assert_int_equal(file_open_under(root, "/fifo"), -1);
    assert_int_equal(file_open_under(root, "/link"), -1);
    assert_int_equal(close(file_open_regular(link)), 0);
    unlink(fifo);
    unlink(link);
    rmdir(root);
}

RUN_TESTS(cmocka_unit_test(ranges_agree_with_a_linear_search),
          cmocka_unit_test(names_read_as_in_the_source),
          cmocka_unit_test(a_name_that_keeps_doubling_is_cut_short),
          cmocka_unit_test(symbols_cover_their_own_bytes_only),
          cmocka_unit_test(an_export_is_its_default_version), cmocka_unit_test(the_vdso_has_names),
          cmocka_unit_test(a_slot_that_is_not_yet_bound_gives_the_function),
          cmocka_unit_test(extra_mappings_leave_modules_as_they_were),
          cmocka_unit_test(a_module_keeps_its_data_when_another_lies_in_its_gap),
          cmocka_unit_test(a_file_that_shrinks_reads_as_zeros),
          cmocka_unit_test(only_regular_files_inside_the_root_are_opened))
