#include "unwind/files/mounts.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/strings.h"

/* An overlay may rest on anything, but copying every file in a container would cost too much. */
static const struct local_type {
    const char *names;
    uint32_t magic;
} local_types[] = {
    { "ext2 ext3 ext4", EXT4_SUPER_MAGIC },
    { "xfs", XFS_SUPER_MAGIC },
    { "btrfs", BTRFS_SUPER_MAGIC },
    { "f2fs", F2FS_SUPER_MAGIC },
    { "zfs", 0x2fc12fc1 },
    { "bcachefs", 0xca451a4e },
    { "squashfs", SQUASHFS_MAGIC },
    { "erofs", 0xe0f5e1e2 },
    { "overlay", OVERLAYFS_SUPER_MAGIC },
    { "tmpfs devtmpfs rootfs", TMPFS_MAGIC },
    { "ramfs", RAMFS_MAGIC },
    { "hugetlbfs", HUGETLBFS_MAGIC },
    { "devpts", DEVPTS_SUPER_MAGIC },
};

/* The kernel reuses the numbers of mounts and devices, so a reading must not get old. */
static const int64_t table_lifetime = 5 * SECOND;

static const bool local = true, remote = false;
static struct {
    struct arena arena;
    struct map by_device, by_mount_id; /* to `local` or `remote` */
    int64_t expires;
} table;

bool file_system_is_local(uint64_t magic)
{
    for (size_t i = 0; i < COUNT_OF(local_types); i++)
        if (local_types[i].magic == (uint32_t)magic)
            return true;
    return false;
}

/* "32 2 254:0 / / rw,relatime - ext4 /dev/vda rw". Blanks in paths are escaped. */
static void add_mount(const char *line)
{
    char *at, type[32];
    uint64_t id = strtoull(line, &at, 10);

    strtoull(at, &at, 10);
    unsigned major_number = (unsigned)strtoul(at, &at, 10);
    const char *separator = strstr(at, " - ");
    if (*at != ':' || !separator || sscanf(separator, " - %31s", type) != 1)
        return;

    const bool *kind = &remote;
    for (size_t i = 0; i < COUNT_OF(local_types); i++)
        if (string_matches(type, local_types[i].names))
            kind = &local;
    map_put(&table.arena, &table.by_mount_id, id, kind);
    map_put(&table.arena, &table.by_device,
            makedev(major_number, (unsigned)strtoul(at + 1, NULL, 10)), kind);
}

/* Shared anonymous memory, System V segments and memfds are on a tmpfs that no table lists. */
static void add_shared_memory(void)
{
    CLEANUP(close_descriptor) int file = memfd_create("hangtrace", MFD_CLOEXEC);
    struct stat status;

    if (file >= 0 && fstat(file, &status) == 0)
        map_put(&table.arena, &table.by_device, status.st_dev, &local);
}

void mounts_refresh(void)
{
    if (clock_now() < table.expires)
        return;
    arena_deinit(&table.arena);
    table.by_device = table.by_mount_id = (struct map){ 0 };
    table.expires = clock_now() + table_lifetime;
    add_shared_memory();

    CLEANUP(free_pointer) char *line = NULL;
    FILE *mounts = fopen("/proc/self/mountinfo", "re");
    if (!mounts)
        return;
    for (size_t size = 0; getline(&line, &size, mounts) > 0;)
        add_mount(line);
    fclose(mounts);
}

bool device_is_local(uint64_t device)
{
    const bool *kind = map_get(&table.by_device, device);

    /* Only a disk has a major number. In a container, the one under the overlay is not listed. */
    return kind ? *kind : major(device) != 0;
}

bool descriptor_is_local(int descriptor)
{
    static const char label[] = "mnt_id:";
    char path[48], text[128] = "";

    snprintf(path, sizeof path, "/proc/self/fdinfo/%d", descriptor);
    CLEANUP(close_descriptor) int info = open(path, O_RDONLY | O_CLOEXEC);
    const char *id =
        info >= 0 && read(info, text, sizeof text - 1) > 0 ? strstr(text, label) : NULL;
    return id && map_get(&table.by_mount_id, strtoull(id + strlen(label), NULL, 10)) == &local;
}
