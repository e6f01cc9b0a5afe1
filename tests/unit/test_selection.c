#include "tests/unit/unit.h"

#include <unistd.h>

#include "inspector/capture/proc/selection.h"

TEST(a_cgroup_is_named_as_proc_or_sysfs_shows_it)
{
    const char *unified = "0::/system.slice/db.service/workers\n";

    assert_true(cgroup_contains("/system.slice/db.service/workers", unified));
    assert_true(cgroup_contains("system.slice//db.service/", unified));
    assert_true(cgroup_contains("/sys/fs/cgroup/system.slice", unified));
    assert_true(cgroup_contains("/sys/fs/cgroup/unified/system.slice", unified));
    assert_true(cgroup_contains("/", unified));
    assert_false(cgroup_contains("/system.slice/db", unified));
    assert_false(cgroup_contains("/db.service", unified));
    assert_false(cgroup_contains("/system.slice/db.service/workers/1", unified));
}

TEST(version_1_has_a_folder_for_each_hierarchy)
{
    const char *split = "3:name=systemd:/user\n2:cpu,cpuacct:/job:7\n1:memory:/\n0::/\n";

    assert_true(cgroup_contains("/job:7", split));
    assert_true(cgroup_contains("/sys/fs/cgroup/cpu,cpuacct/job:7", split));
    assert_true(cgroup_contains("/sys/fs/cgroup/cpuacct/job:7", split));
    assert_true(cgroup_contains("/sys/fs/cgroup/systemd/user", split));
    assert_false(cgroup_contains("/sys/fs/cgroup/memory/job:7", split));
}

TEST(descent_goes_one_way)
{
    assert_true(process_descends_from(getpid(), getpid()));
    assert_true(process_descends_from(getpid(), getppid()));
    assert_false(process_descends_from(getppid(), getpid()));
}

RUN_TESTS(cmocka_unit_test(a_cgroup_is_named_as_proc_or_sysfs_shows_it),
          cmocka_unit_test(version_1_has_a_folder_for_each_hierarchy),
          cmocka_unit_test(descent_goes_one_way))
