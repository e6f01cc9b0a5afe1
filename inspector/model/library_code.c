#include "inspector/model/library_code.h"

#include "base/strings.h"

bool is_linked_in_library(const struct source_frame *source)
{
    if (source->file)
        return string_matches(source->file,
                              "/usr/include/* /usr/*/include/c++/* /usr/lib/gcc/* /rustc/* "
                              "*/library/std/* */library/core/* */sysdeps/* */nptl/* "
                              "*/absl/* /usr/src/rustc-*");
    return string_matches(
        source->function,
        "__* _IO_* _dl_* _start pthread_* sem_* start_thread thread_start clone "
        "clone3 syscall std::* core::* alloc::* <std::* <core::* <alloc::* absl::*");
}
