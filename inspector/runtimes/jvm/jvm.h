/* HotSpot. Java's frames and locks are not read, and the report says so. */
#pragma once

#include "inspector/model/runtime.h"

extern const struct runtime jvm_runtime;
