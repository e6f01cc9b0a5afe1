/* The part of a report that comes before the stacks. */
#pragma once

#include "ui/formats/layout/overview.h"
#include "ui/formats/layout/page.h"

/* One line that starts with the verdict, in a span of its own. */
void add_headline(struct page *page, const struct overview *overview);

/* For several reports, or the ranks of one: which processes are where, odd ones first. */
void add_places(struct page *page, const struct overview *overview);

/* The headline, the places, each finding or else what the threads do, and other waits for locks. */
void add_causes(struct page *page, const struct overview *overview);
