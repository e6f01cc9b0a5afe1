/* The names of signals, which only recent versions of glibc give. */
#pragma once

/* "SIGTERM"; null for a real-time signal and for a number that is no signal. */
const char *standard_signal_name(int number);
