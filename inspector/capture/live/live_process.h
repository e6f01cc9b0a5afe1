/* What a live process is, apart from its threads: its program, command line and memory. */
#pragma once

#include "inspector/capture/live/live.h"

/* Reads it all anew, as after an exec. A program that we cannot read leaves `arch` null. */
struct error *describe_process(struct live_process *process) MUST_CHECK;

void read_mappings(struct live_process *process);
