/* Ctrl-C as a way to end long work early, and keep what it has found. */
#pragma once

/*
 * Between these two, the first INT, TERM or HUP is only noted, so that the results so far can be
 * written. A second of the same kind ends the program.
 */
void interruption_catch(void);
void interruption_release(void);
/* The signal that was noted, or 0. */
int interruption_signal(void);
