/*
 * The deadline for reading /proc. Many of its files wait for a lock that the target holds while it
 * execs or changes its mappings, and a target that is stuck there never lets go. No signal but a
 * fatal one ends that wait (down_read_killable), so all that is left is to say why and exit with 2.
 * Where it can, capture asks memory_answers() first and so gets by with a note.
 */
#pragma once

/* Put these around what should take no time. `what` is the file's path, whole or from /proc on, and
 * must last until the second. */
void last_resort_begin(const char *what);
/* Leaves errno alone. */
void last_resort_end(void);
