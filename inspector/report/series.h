/* Which threads stood still through a series of reports from one inspector. */
#pragma once

#include "base/map.h"
#include "inspector/report/report.h"

/* A zeroed one is empty and ready. */
struct series {
    struct arena arena;
    struct map unmoved; /* the ids of threads that were in every report and moved in none */
    struct map trails;  /* by id, the places in which a thread was seen */
    int looks;
};

void series_deinit(struct series *series);

void series_add(struct series *series, const struct report *report);

/* Makes `moved` in the last report that was added cover the whole series, and says who moved. */
void series_conclude(const struct series *series, double seconds, struct report *last);
