/* HotSpot, read from its memory alone; see docs/jvm.md. */
#pragma once

#include "inspector/model/runtime.h"

extern const struct runtime jvm_runtime;
