/* Small questions about Python frames. */
#include "inspector/runtimes/python/locks/private.h"

bool is_called_by_python(const struct thread *thread)
{
    return thread_module(thread, thread_libc_depth(thread)) ==
           process_runtime(thread->process, &python_runtime)->module;
}

bool frame_is(const struct python_frames *frames, size_t index, const char *files,
              const char *functions)
{
    return index < frames->count && string_matches(frames->items[index].code->name, functions) &&
           string_matches(frames->items[index].code->file, files);
}

uint64_t frame_self(struct python *python, const struct python_frame *frame)
{
    return python_frame_local(python, frame, "self");
}

uint64_t timer_callback(struct python *python, const struct python_frames *frames)
{
    /* The outermost is Thread._bootstrap. */
    uint64_t self = frames->count ? frame_self(python, &frames->items[frames->count - 1]) : 0;

    return python_is(python, self, "Timer") ? python_attribute(python, self, "function") : 0;
}

struct source_site user_site(struct python *python, const struct python_frames *frames,
                             size_t index, const struct python_frame *frame, int line)
{
    for (size_t i = index; frame->code->library && i < frames->count; i++) {
        if (!frames->items[i].code->library) {
            frame = &frames->items[i];
            line = python_frame_line(python, frame);
        }
    }
    return (struct source_site){ .function = frame->code->qualified_name,
                                 .file = frame->code->file,
                                 .line = line };
}

struct holder frame_holder(const struct thread *party, size_t index, const char *evidence,
                           struct source_site site)
{
    struct holder holder = inferred_holder(party, evidence);

    /* A thread that runs may have other frames by now than those that the report will show. */
    if (party->managed && index < party->managed->frames.count)
        holder.frame = (struct frame_reference){ REFERS_TO_MANAGED, index };
    holder.site = site;
    return holder;
}
