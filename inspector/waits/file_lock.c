/* flock, and fcntl's locks of processes and of open files. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>

#include "inspector/waits/families.h"

/* False if the call is no wait for a lock. struct flock is the same on both CPUs. */
static bool read_request(const struct thread *thread, const struct descriptor *file,
                         struct file_lock *ret)
{
    const struct system_call *call = &thread->snapshot->call;
    int command = (int)call->args[1];
    struct flock range;

    *ret = (struct file_lock){ .type = LOCK_BY_FLOCK,
                               .exclusive = command & LOCK_EX,
                               .last = INT64_MAX };
    if (call->kind == CALL_FLOCK)
        return true;
    if ((command != F_SETLKW && command != F_OFD_SETLKW) ||
        !memory_read(&thread->process->memory, call->args[2], &range, sizeof range))
        return false;

    uint64_t origin = range.l_start, length = range.l_len;
    if (file && range.l_whence != SEEK_SET)
        origin += range.l_whence == SEEK_CUR ? file->position : file->size;
    *ret = (struct file_lock){
        .type = command == F_SETLKW ? LOCK_OF_PROCESS : LOCK_OF_OPEN_FILE,
        .exclusive = range.l_type == F_WRLCK,
        .first = (int64_t)(range.l_len < 0 ? origin + length : origin),
        .last =
            range.l_len ? (int64_t)((range.l_len < 0 ? origin : origin + length) - 1) : INT64_MAX,
    };
    return true;
}

static bool conflicts(const struct file_lock *held, const struct file_lock *wanted)
{
    return (held->type == LOCK_BY_FLOCK) == (wanted->type == LOCK_BY_FLOCK) &&
           (held->exclusive || wanted->exclusive) && held->first <= wanted->last &&
           wanted->first <= held->last;
}

static const char *describe_range(const struct resource *resource, const struct file_lock *lock)
{
    const char *mode = lock->exclusive ? "exclusive" : "shared";

    if (lock->last == INT64_MAX)
        return lock->first ? resource_printf(resource, "%s, from byte %" PRId64, mode, lock->first)
                           : resource_printf(resource, "%s, on the whole file", mode);
    return resource_printf(resource, "%s, on bytes %" PRId64 " to %" PRId64, mode, lock->first,
                           lock->last);
}

static bool lists_lock(const struct opener *opener, const struct file_lock *lock)
{
    list_each(held, &opener->locks)
        if (held->type == lock->type && held->exclusive == lock->exclusive &&
            held->first == lock->first && held->last == lock->last && held->taker == lock->taker)
            return true;
    return false;
}

/*
 * Whether `other` owns the lock that is `held` through `holder`. Every descriptor of one open file
 * lists the same locks, which settles most cases even where the host will not compare open files.
 */
static bool same_owner(struct host *host, const struct opener *holder, const struct opener *other,
                       const struct file_lock *held)
{
    if (held->type == LOCK_OF_PROCESS)
        return holder->pid == other->pid;
    return lists_lock(other, held) && host->same_open_file(holder, other);
}

static struct opener own_opener(const struct openers *openers, const struct descriptor *file)
{
    list_each(opener, &openers->list)
        if (opener->pid == file->process->pid && opener->number == file->number)
            return *opener;
    return (struct opener){ .pid = file->process->pid, .number = file->number };
}

static void find_holders(struct resource *resource, const struct descriptor *file,
                         const struct file_lock *wanted)
{
    struct host *host = resource->process->scene->host;
    const struct openers *openers = host->openers(host, file);
    const struct opener own = own_opener(openers, file);
    struct LIST_OF(const struct opener *) blockers = { 0 };
    bool shared_between_processes = false;

    list_each(opener, &openers->list) {
        list_each(held, &opener->locks) {
            if (!conflicts(held, wanted) ||
                (held->type == wanted->type && same_owner(host, opener, &own, held)))
                continue;
            for (size_t i = 0; i < blockers.count && !shared_between_processes; i++)
                shared_between_processes = blockers.items[i]->pid != opener->pid &&
                                           same_owner(host, opener, blockers.items[i], held);
            list_add(&resource->process->scene->arena, &blockers, opener);
            resource_add_process(resource, opener->pid,
                                 resource_printf(resource, "its descriptor %d holds a lock: %s",
                                                 opener->number, describe_range(resource, held)));
        }
    }
    /* Every lock in the way must go, but any process that shares an open file can drop its lock. */
    resource->analysis.needs_all = !shared_between_processes;
    /* A process that was not searched may share the holder's open file, and drop the lock. */
    if (openers->cut_short || !blockers.count) {
        resource->analysis.unknown_party = true;
        resource->analysis.holder_note =
            openers->cut_short ?: "its holder is hidden from us, or on another host";
    }
}

void recognise_file_lock(struct thread *thread)
{
    struct host *host = thread->process->scene->host;
    int number = (int)thread->snapshot->call.args[0];
    const struct descriptor *file =
        host ? host->descriptor(host, thread->process->snapshot, number) : NULL;
    struct file_lock wanted;

    if (!read_request(thread, file, &wanted))
        return;
    uint64_t key = hash_word(hash_word(wanted.first, wanted.last),
                             (uint64_t)number << 8 | wanted.type << 1 | wanted.exclusive);
    struct resource *resource = wait_for(thread, WAIT_FILE_LOCK, key);
    if (!resource)
        return;
    resource->name = file ? file->path : resource_printf(resource, "descriptor %d", number);
    resource->description = resource_printf(resource, "a lock on %s", resource->name);
    resource->detail = describe_range(resource, &wanted);
    resource->analysis.unknown_party = !file;
    if (file)
        find_holders(resource, file, &wanted);
}
