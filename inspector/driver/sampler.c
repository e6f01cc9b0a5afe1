#include "inspector/driver/sampler.h"

#include <errno.h>
#include <sys/param.h>

#include "base/clock.h"

static const int64_t longest_nap = 100 * MILLISECOND;

/* From half to one and a half intervals, so that we do not fall into step with a periodic loop. */
static int64_t next_gap(const struct sampler_options *options, uint64_t round)
{
    return options->interval / 2 + (int64_t)(hash_word(0, round) % (options->interval + 1));
}

/* False if the user has had enough. */
static bool wait_until(const struct sampler_options *options, const struct profile *profile,
                       int64_t time)
{
    for (int64_t left; options->keep_going(options->context, profile); clock_sleep(left)) {
        left = time - clock_now();
        if (left <= 0)
            return true;
        left = MIN(left, longest_nap);
    }
    return false;
}

static struct inspector *create_inspector(const struct inspect_options *options,
                                          const struct pid_list *targets)
{
    struct inspector *inspector = inspector_create(options);

    list_each(id, targets)
        inspector_add_target(inspector, *id);
    return inspector;
}

static struct error *inspect_into(struct inspector *inspector, struct report *last)
{
    struct report report = { 0 };
    struct error *error = inspector_inspect(inspector, &report);

    report_deinit(error ? &report : last);
    if (!error)
        *last = report;
    return error;
}

static struct error *take_samples(const struct sampler_options *options,
                                  struct inspector *inspector, struct profile *profile,
                                  struct report *last)
{
    for (int64_t start = 0, due = 0;;) {
        int64_t began = clock_now();
        struct error *error = inspect_into(inspector, last);
        if (error)
            return error;
        profile_add(profile, last);

        /* The first sample loads the symbols, so the clock starts after it. */
        int64_t now = clock_now(), cost = start ? now - began : 0;
        if (!start)
            start = due = now;
        /* Slow samples are not made up for, and leave the target as much time as they took. */
        due = MAX(due + next_gap(options, profile->rounds), now + cost);
        bool is_last = options->duration && due - start >= options->duration;
        bool goes_on = wait_until(options, profile, is_last ? now : due);
        profile->seconds = (double)(clock_now() - start) / (double)SECOND;
        if (is_last || !goes_on)
            return NULL;
    }
}

/* One look accuses healthy threads, so either the findings are watched or there are none. */
static void settle_findings(const struct sampler_options *options, struct report *last)
{
    struct inspector *inspector = create_inspector(&options->inspect, &options->targets);

    last->findings.count = last->leads.count = 0;
    last->verdict = VERDICT_HEALTHY;

    CLEANUP(error_cleanup) struct error *error = inspect_into(inspector, last);
    if (error)
        list_add(&last->arena, &last->notes,
                 arena_printf(&last->arena, "No hang was looked for: %s.", error->message));
    inspector_destroy(inspector);
}

struct error *sampler_run(const struct sampler_options *options, struct profile *profile,
                          struct report *last_ret)
{
    struct inspect_options one_look = options->inspect;
    struct report last = { 0 };

    one_look.watch = 0;

    struct inspector *inspector = create_inspector(&one_look, &options->targets);
    struct error *error = take_samples(options, inspector, profile, &last);
    inspector_destroy(inspector);
    if (!profile->rounds)
        return error;
    if (error)
        list_add(&profile->arena, &profile->notes,
                 arena_printf(&profile->arena, "sampling ended early: %s",
                              error->code != ESRCH          ? error->message
                              : profile->most_processes > 1 ? "the processes exited"
                                                            : "the process exited"));
    error_destroy(error);
    if (last_ret) {
        settle_findings(options, &last);
        *last_ret = last;
    } else {
        report_deinit(&last);
    }
    return NULL;
}
