// The process forks while a thread is inside tzset, which is stuck opening the zone file. The child
// inherits glibc's time zone lock, which records no owner, without that thread.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: abandoned
// wait: child mutex dead
// wait: main child child
// lock: child time zone

#include "../case.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

static void *loader_main(void *arg) {
    name_thread("loader");
    tzset();
    return arg;
}

int main(void) {
    char setting[4200];
    name_thread("main");
    unlink("zone");
    check(mkfifo("zone", 0600) == 0, "mkfifo");
    snprintf(setting, sizeof setting, ":%s/zone", get_current_dir_name());
    setenv("TZ", setting, 1);
    start(loader_main, NULL);
    check(open("zone", O_WRONLY) >= 0, "zone"); /* returns once tzset has the lock */
    pid_t child = fork();
    if (child == 0) {
        name_thread("child");
        say_ready();
        _exit(localtime(&(time_t){0}) == NULL);
    }
    return waitpid(child, NULL, 0) != child;
}
