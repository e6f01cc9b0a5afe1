/* CPython, as a program or embedded in one. */
#pragma once

#include "inspector/model/runtime.h"

extern const struct runtime python_runtime;
