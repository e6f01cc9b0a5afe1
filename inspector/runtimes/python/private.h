/* What the files of this folder share. */
#pragma once

#include "inspector/runtimes/libc/libc.h"
#include "inspector/waits/recognise.h"

/* Whether the frame that called into libc is CPython's. */
bool is_called_by_python(const struct thread *thread);

/* For futex calls that glibc makes on CPython's behalf. */
futex_recogniser recognise_gil_waiter, recognise_python_lock;
/* For a waiter whose timeout has just run out. On a busy machine it waits there long for a CPU. */
bool recognise_woken_gil_waiter(struct thread *thread);
