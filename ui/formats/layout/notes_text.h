/* The end of a report: what is missing from it and why, and how it was made. */
#pragma once

#include "ui/formats/layout/overview.h"
#include "ui/formats/layout/page.h"

void add_notes(struct page *page, const struct overview *overview);
