#include "inspector/capture/proc/procfs.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/kcmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/strings.h"
#include "inspector/capture/proc/last_resort.h"
#include "unwind/files/files.h"

/* From the kernel's include/linux/sched.h. */
enum { PF_EXITING = 0x4, PF_FORKNOEXEC = 0x40, PF_KTHREAD = 0x200000 };

enum { LARGEST_FILE = 256 << 20 };

enum { LONGEST_PATH = 128 };

static int open_watched(int directory, const char *path, int flags)
{
    last_resort_begin(path);
    int file = openat(directory, path, O_RDONLY | O_CLOEXEC | flags);
    last_resort_end();
    return file;
}

/* Leaves the file's path in `path`. */
PRINTF(4, 0)
static int open_formatted(int directory, int flags, char path[LONGEST_PATH], const char *format,
                          va_list values)
{
    vsnprintf(path, LONGEST_PATH, format, values);
    return open_watched(directory, path, flags);
}

static ssize_t read_some(int file, const char *path, char *buffer, size_t size)
{
    last_resort_begin(path);
    ssize_t length = read(file, buffer, size);
    last_resort_end();
    return length;
}

/* A task that dies while its file is open reads as nothing. */
static bool task_is_gone(void)
{
    errno = ESRCH;
    return false;
}

static bool read_start(int directory, const char *path, char *buffer, size_t size)
{
    CLEANUP(close_descriptor) int file = open_watched(directory, path, 0);
    ssize_t length = file < 0 ? -1 : read_some(file, path, buffer, size - 1);

    buffer[length < 0 ? 0 : length] = '\0';
    return length >= 0;
}

bool procfs_read(int directory, char *buffer, size_t size, const char *path_format, ...)
{
    char path[LONGEST_PATH];
    va_list values;

    va_start(values, path_format);
    vsnprintf(path, sizeof path, path_format, values);
    va_end(values);
    return read_start(directory, path, buffer, size);
}

/* With many threads, printf and strtoull would take a twentieth of a dump. Hence these two. */

bool procfs_read_task(int tasks, pid_t tid, const char *name, char *buffer, size_t size)
{
    enum { MOST_DIGITS = 10 };
    char path[LONGEST_PATH], *start = path + MOST_DIGITS;

    *start = '/';
    memcpy(start + 1, name, strlen(name) + 1);
    for (unsigned rest = tid; rest; rest /= 10)
        *--start = (char)('0' + rest % 10);
    return tid ? read_start(tasks, start, buffer, size) : task_is_gone();
}

/* Moves past any blanks and a number, in base 10, or in 16 with or without "0x". */
static uint64_t take_number(char **text, unsigned base)
{
    char *at = *text;
    uint64_t number = 0;

    while (*at == ' ')
        at++;
    if (base == 16 && at[0] == '0' && at[1] == 'x')
        at += 2;
    for (;; at++) {
        unsigned digit = *at >= 'a' ? *at - 'a' + 10 : *at <= '9' ? *at - '0' : -1;
        if (digit >= base)
            break;
        number = number * base + digit;
    }
    *text = at;
    return number;
}

char *procfs_read_all(struct arena *arena, size_t *size_ret, const char *path_format, ...)
{
    char path[LONGEST_PATH];
    va_list values;

    va_start(values, path_format);
    CLEANUP(close_descriptor) int file = open_formatted(AT_FDCWD, 0, path, path_format, values);
    va_end(values);
    if (file < 0)
        return NULL;

    size_t size = 0, capacity = 4096;
    CLEANUP(free_pointer) char *text = allocated(malloc(capacity));
    for (ssize_t got;
         size < LARGEST_FILE && (got = read_some(file, path, text + size, capacity - size));) {
        if (got < 0)
            return NULL;
        size += got;
        if (size == capacity)
            text = allocated(realloc(text, capacity *= 2));
    }
    if (size_ret)
        *size_ret = size;
    return memcpy(arena_alloc(arena, 1, size + 1), text, size);
}

static int compare_pids(const void *a, const void *b)
{
    return *(const pid_t *)a - *(const pid_t *)b;
}

bool procfs_list(struct arena *arena, struct pid_list *ret, const char *path_format, ...)
{
    char path[LONGEST_PATH];
    va_list values;

    va_start(values, path_format);
    int file = open_formatted(AT_FDCWD, O_DIRECTORY, path, path_format, values);
    va_end(values);
    /* This fails too if the process goes in between. */
    DIR *folder = file < 0 ? NULL : fdopendir(file);
    if (!folder) {
        close_descriptor(&file);
        return false;
    }
    size_t first = ret->count;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (isdigit((unsigned char)entry->d_name[0]))
            list_add(arena, ret, (pid_t)strtol(entry->d_name, NULL, 10));
    closedir(folder);
    if (ret->count > first)
        qsort(ret->items + first, ret->count - first, sizeof(pid_t), compare_pids);
    return true;
}

const char *procfs_field(const char *text, const char *name)
{
    size_t length = strlen(name);

    for (const char *at = text; (at = strstr(at, name)); at++) {
        const char *colon = at + length + strspn(at + length, " ");
        if ((at == text || at[-1] == '\n') && *colon == ':')
            return colon + 1 + strspn(colon + 1, " \t");
    }
    return NULL;
}

int procfs_open_tasks(pid_t pid)
{
    char path[32];

    snprintf(path, sizeof path, "/proc/%d/task", pid);
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

bool procfs_read_stat(int tasks, pid_t tid, struct task_stat *ret)
{
    /* Fields as proc_pid_stat(5) numbers them. */
    enum { PARENT = 4, FLAGS = 9, FAULTS = 10, USER = 14, SYSTEM = 15, START = 22, CPU = 39 };
    char text[1024];
    char *field[CPU + 1];

    if (!procfs_read_task(tasks, tid, "stat", text, sizeof text))
        return false;
    /* The name may hold any byte, parentheses too. */
    char *before = strchr(text, '('), *after = strrchr(text, ')');
    if (!before || !after || after < before || !after[1])
        return task_is_gone();
    char *at = after + 2;
    for (int number = PARENT; number <= CPU; number++) {
        while (*at && *at != ' ')
            at++;
        if (!*at)
            return task_is_gone();
        field[number] = ++at;
    }

    uint64_t flags = take_number(&field[FLAGS], 10);
    *ret = (struct task_stat){
        .state = after[2],
        .parent = (pid_t)take_number(&field[PARENT], 10),
        .kernel_thread = flags & PF_KTHREAD,
        .exiting = flags & PF_EXITING,
        .forked_without_exec = flags & PF_FORKNOEXEC,
        .user_ticks = take_number(&field[USER], 10),
        .system_ticks = take_number(&field[SYSTEM], 10),
        .start_time = take_number(&field[START], 10),
        .last_cpu = (int)take_number(&field[CPU], 10),
    };
    for (int number = FAULTS; number < USER; number++)
        ret->faults += take_number(&field[number], 10);
    memcpy(ret->name, before + 1, MIN((size_t)(after - before - 1), sizeof ret->name - 1));
    return true;
}

static uint64_t number_field(const char *text, const char *name)
{
    const char *value = procfs_field(text, name);

    return value ? strtoull(value, NULL, 10) : 0;
}

struct effort procfs_read_effort(int tasks, pid_t tid, const struct task_counters *counters,
                                 uint64_t faults)
{
    char text[512];

    if (!procfs_read_task(tasks, tid, "io", text, sizeof text))
        return (struct effort){ 0 };
    return (struct effort){ .known = true,
                            .run_time = counters->run_time,
                            .turns = counters->turns,
                            .bytes = number_field(text, "rchar") + number_field(text, "wchar") +
                                     number_field(text, "write_bytes"),
                            .reads = number_field(text, "syscr"),
                            .faults = faults };
}

bool procfs_read_counters(int tasks, pid_t tid, struct task_counters *ret)
{
    char text[8192], *at = text;

    if (procfs_read_task(tasks, tid, "schedstat", text, sizeof text)) {
        ret->run_time = take_number(&at, 10);
        take_number(&at, 10);
        ret->turns = take_number(&at, 10);
        if (ret->turns)
            return true;
    }
    /* Without CONFIG_SCHED_INFO the file is absent, and with its accounting off it is all zeros. */
    if (!procfs_read_task(tasks, tid, "status", text, sizeof text))
        return false;
    ret->run_time = 0;
    ret->turns = number_field(text, "voluntary_ctxt_switches") +
                 number_field(text, "nonvoluntary_ctxt_switches");
    return true;
}

bool procfs_read_call(int tasks, pid_t tid, struct task_call *ret)
{
    char text[256], *at = text;

    if (!procfs_read_task(tasks, tid, "syscall", text, sizeof text))
        return false;
    if (!text[0])
        return task_is_gone();
    *ret = (struct task_call){ .running = text[0] == 'r', .number = -1 };
    if (ret->running)
        return true;
    ret->number = (int)strtol(at, &at, 10);
    for (size_t i = 0; ret->number >= 0 && i < COUNT_OF(ret->args); i++)
        ret->args[i] = take_number(&at, 16);
    ret->sp = take_number(&at, 16);
    ret->pc = take_number(&at, 16);
    return true;
}

/* Reads the numbers on a line, up to `most`. Returns how many there were. */
static size_t numbers_field(const char *text, const char *name, unsigned *numbers, size_t most)
{
    char *at = (char *)procfs_field(text, name);
    size_t count = 0;

    for (; at && count < most && isdigit((unsigned char)*at); at += strspn(at, " \t"))
        numbers[count++] = (unsigned)strtoul(at, &at, 10);
    return count;
}

bool procfs_read_status(pid_t tid, struct task_status *ret)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    const char *text = procfs_read_all(&arena, NULL, "/proc/%d/status", tid);
    unsigned levels[33]; /* PID namespaces nest 32 deep */

    if (!text)
        return false;
    size_t depth = numbers_field(text, "NSpid", levels, COUNT_OF(levels));
    *ret = (struct task_status){
        .pid = (pid_t)number_field(text, "Tgid"),
        .inner_tid = depth ? (pid_t)levels[depth - 1] : tid,
        .tracer = (pid_t)number_field(text, "TracerPid"),
        .sleeps = number_field(text, "voluntary_ctxt_switches"),
    };
    numbers_field(text, "Uid", ret->uids, COUNT_OF(ret->uids));
    numbers_field(text, "Gid", ret->gids, COUNT_OF(ret->gids));
    return ret->pid || task_is_gone();
}

/* A digest of the counters of a thread's address space, from VmPeak to VmSwap; or 0. */
static uint64_t memory_counters(pid_t tid)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    char *rest = procfs_read_all(&arena, NULL, "/proc/%d/status", tid);
    uint64_t digest = 0;

    for (const char *line; (line = strsep(&rest, "\n"));)
        if (string_starts_with(line, "Vm") || string_starts_with(line, "Rss"))
            digest = hash_string(digest, line);
    return digest;
}

/* vfork holds the calling thread in state D until the child execs or exits. */
static bool may_be_vfork_child(pid_t child, pid_t thread_of_parent)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    CLEANUP(close_descriptor) int own_tasks = procfs_open_tasks(child);
    CLEANUP(close_descriptor) int tasks = procfs_open_tasks(thread_of_parent);
    struct pid_list threads = { 0 };
    struct task_stat stat;

    procfs_list(&arena, &threads, "/proc/%d/task", thread_of_parent);
    if (!procfs_read_stat(own_tasks, child, &stat) || !stat.forked_without_exec ||
        !pid_list_has(&threads, stat.parent))
        return false;
    list_each(tid, &threads)
        if (procfs_read_stat(tasks, *tid, &stat) && stat.state == 'D')
            return true;
    return false;
}

enum sharing { MEMORY_APART, MEMORY_SHARED, MEMORY_UNKNOWN };

static enum sharing compare_memory(pid_t one, pid_t other)
{
    enum { TRIES = 3 };
    long order = syscall(SYS_kcmp, one, other, KCMP_VM, 0L, 0L);

    if (order >= 0 || errno == ESRCH)
        return order == 0 ? MEMORY_SHARED : MEMORY_APART;
    /*
     * Docker's default profile refuses kcmp. One address space has one set of counters, whereas
     * fork leaves the pages of files out of the copy, so that the two differ from the start.
     */
    for (int i = 0; i < TRIES; i++) {
        uint64_t first = memory_counters(one), second = memory_counters(other);
        if (first != memory_counters(one) || second != memory_counters(other))
            continue;
        if (first != second)
            return MEMORY_APART;
        if (may_be_vfork_child(one, other) || may_be_vfork_child(other, one))
            return MEMORY_SHARED;
    }
    return MEMORY_UNKNOWN;
}

bool share_memory(pid_t one, pid_t other)
{
    return compare_memory(one, other) == MEMORY_SHARED;
}

bool may_share_memory(pid_t one, pid_t other)
{
    return compare_memory(one, other) != MEMORY_APART;
}

/* For kernels without CONFIG_PROC_CHILDREN. */
static void scan_for_children(struct arena *arena, pid_t pid, struct pid_list *ret)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    CLEANUP(close_descriptor) int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct pid_list everyone = { 0 };
    struct task_stat stat;

    procfs_list(&scratch, &everyone, "/proc");
    list_each(other, &everyone)
        if (procfs_read_stat(proc, *other, &stat) && stat.parent == pid && !is_file_worker(*other))
            list_add(arena, ret, *other);
}

void procfs_children(struct arena *arena, pid_t pid, struct pid_list *ret)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct pid_list threads = { 0 };

    if (access("/proc/thread-self/children", R_OK) != 0) {
        scan_for_children(arena, pid, ret);
        return;
    }
    procfs_list(&scratch, &threads, "/proc/%d/task", pid);
    list_each(tid, &threads) {
        char *at = procfs_read_all(&scratch, NULL, "/proc/%d/task/%d/children", pid, *tid);
        for (pid_t child; at && (child = (pid_t)strtol(at, &at, 10)) > 0;)
            if (!is_file_worker(child))
                list_add(arena, ret, child);
    }
}

/* "START-END PERMS OFFSET MAJOR:MINOR INODE   PATH" */
static bool parse_mapping(char *at, struct mapping *ret)
{
    static const char deleted[] = " (deleted)";

    ret->start = take_number(&at, 16);
    if (*at != '-')
        return false;
    at++;
    ret->end = take_number(&at, 16);
    if (strnlen(at, 6) < 6 || ret->end <= ret->start)
        return false;
    ret->readable = at[1] == 'r';
    ret->writable = at[2] == 'w';
    ret->executable = at[3] == 'x';
    ret->shared = at[4] == 's';
    at += 5;
    ret->offset = take_number(&at, 16);
    unsigned major_number = (unsigned)take_number(&at, 16);
    if (*at != ':')
        return false;
    at++;
    unsigned minor_number = (unsigned)take_number(&at, 16);
    ret->device = makedev(major_number, minor_number);
    ret->inode = take_number(&at, 10);
    at += strspn(at, " ");
    ret->deleted = *at && string_ends_with(at, deleted);
    if (ret->deleted)
        at[strlen(at) - strlen(deleted)] = '\0';
    ret->path = at;
    return true;
}

void procfs_parse_mappings(struct arena *arena, char *text, struct mapping_list *ret)
{
    uint64_t reached = 0;

    for (char *line; (line = strsep(&text, "\n"));) {
        struct mapping mapping;
        /* A process that maps and unmaps while we read can make lines overlap. */
        if (parse_mapping(line, &mapping) && mapping.start >= reached)
            reached = list_add(arena, ret, mapping)->end;
    }
}

bool procfs_read_mappings(struct arena *arena, pid_t tid, struct mapping_list *ret)
{
    char *text = procfs_read_all(arena, NULL, "/proc/%d/maps", tid);

    if (text)
        procfs_parse_mappings(arena, text, ret);
    return text;
}
