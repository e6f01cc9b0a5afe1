/* Which threads a look may stop with ptrace. docs/harm.md has the rules. */
#pragma once

enum stop_policy {
    STOP_HARMLESS, /* every thread whose call a stop cannot cut short */
    STOP_NONE,     /* no ptrace call at all */
    STOP_ALL,
};
