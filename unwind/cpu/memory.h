/* A target's memory, whether it is a live process, a core file or a fake. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct memory {
    /* Copies all of the range, or returns false. */
    bool (*read)(void *context, uint64_t address, void *buffer, size_t size);
    void *context;
};

static inline bool memory_read(const struct memory *memory, uint64_t address, void *buffer,
                               size_t size)
{
    return address + size >= address && memory->read(memory->context, address, buffer, size);
}

/* Both CPUs are little-endian, as we are. Each leaves 0 in `ret` on failure. */

static inline bool memory_read_sized(const struct memory *memory, uint64_t address, size_t size,
                                     uint64_t *ret)
{
    uint64_t value = 0;
    bool readable = size <= sizeof value && memory_read(memory, address, &value, size);

    *ret = readable ? value : 0;
    return readable;
}

static inline bool memory_read_u64(const struct memory *memory, uint64_t address, uint64_t *ret)
{
    return memory_read_sized(memory, address, sizeof *ret, ret);
}

static inline bool memory_read_u32(const struct memory *memory, uint64_t address, uint32_t *ret)
{
    uint64_t value;
    bool readable = memory_read_sized(memory, address, sizeof *ret, &value);

    *ret = (uint32_t)value;
    return readable;
}

/* Reads text up to its NUL, or `size` - 1 bytes of it. False if it runs into unreadable memory. */
static inline bool memory_read_string(const struct memory *memory, uint64_t address, char *buffer,
                                      size_t size)
{
    memset(buffer, 0, size);
    for (size_t i = 0; i + 1 < size; i++) {
        if (!memory_read(memory, address + i, &buffer[i], 1))
            return false;
        if (!buffer[i])
            break;
    }
    return true;
}
