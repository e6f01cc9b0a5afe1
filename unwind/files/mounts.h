/*
 * Which file systems are local. Any other has a server or a FUSE daemon, and if that is dead then
 * whoever touches a file there waits for ever. Nothing here touches the file system in question.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Reads our mount table, unless it was read lately. The two questions below use that reading. */
void mounts_refresh(void);

/* `device` is as in /proc/PID/maps. False if that is not known. */
bool device_is_local(uint64_t device);
/* `descriptor` may be from O_PATH. False if that is not known, as for another namespace's mount. */
bool descriptor_is_local(int descriptor);

/* For the `f_type` of statfs, which does ask the file system. */
bool file_system_is_local(uint64_t magic);
