/* Which locks a party holds, and where it took them. docs/holds.md has the rules. */
#pragma once

#include "inspector/model/scene.h"

/*
 * Completes the `holds` of each of `parties`, which runtimes may have begun. It reads DWARF, so it
 * is for a report and not for every look. The first parties have the first claim on the budget.
 */
void find_holds(struct scene *scene, const struct thread_list *parties);
