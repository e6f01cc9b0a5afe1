/* Where HotSpot keeps things, from the tables that libjvm exports for its own debuggers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "unwind/cpu/memory.h"

/*
 * A member and its names in the tables, of which the first that exists is used. A member is a
 * field's offset, a static's or a flag's address, or a type's size.
 */
#define REQUIRED_LAYOUT(X)                                                                         \
    X(version, "Abstract_VM_Version::_vm_major_version")                                           \
    X(threads, "ThreadsSMRSupport::_java_thread_list Threads::_thread_list")                       \
    X(thread_object, "JavaThread::_threadObj")                                                     \
    X(thread_state, "JavaThread::_thread_state")                                                   \
    X(thread_anchor, "JavaThread::_anchor")                                                        \
    X(thread_stack_base, "JavaThread::_stack_base")                                                \
    X(thread_stack_size, "JavaThread::_stack_size")                                                \
    X(thread_os, "JavaThread::_osthread Thread::_osthread")                                        \
    X(thread_entering, "JavaThread::_current_pending_monitor Thread::_current_pending_monitor")    \
    X(thread_waiting, "JavaThread::_current_waiting_monitor Thread::_current_waiting_monitor")     \
    X(os_tid, "OSThread::_thread_id")                                                              \
    X(anchor_sp, "JavaFrameAnchor::_last_Java_sp")                                                 \
    X(anchor_fp, "JavaFrameAnchor::_last_Java_fp")                                                 \
    X(anchor_pc, "JavaFrameAnchor::_last_Java_pc")                                                 \
    X(wrapper_anchor, "JavaCallWrapper::_anchor")                                                  \
    X(call_stub_return, "StubRoutines::_call_stub_return_address")                                 \
    X(monitor_owner, "ObjectMonitor::_owner")                                                      \
    X(monitor_object, "ObjectMonitor::_object")                                                    \
    X(slot_object, "BasicObjectLock::_obj")                                                        \
    X(slot_size, "BasicObjectLock")                                                                \
    X(oop_base, "CompressedOops::_base CompressedOops::_narrow_oop._base "                         \
                "Universe::_narrow_oop._base")                                                     \
    X(oop_shift, "CompressedOops::_shift CompressedOops::_narrow_oop._shift "                      \
                 "Universe::_narrow_oop._shift")                                                   \
    X(class_base, "CompressedKlassPointers::_base CompressedKlassPointers::_narrow_klass._base "   \
                  "Universe::_narrow_klass._base")                                                 \
    X(class_shift, "CompressedKlassPointers::_shift "                                              \
                   "CompressedKlassPointers::_narrow_klass._shift Universe::_narrow_klass._shift") \
    X(narrow_oops, "UseCompressedOops")                                                            \
    X(narrow_classes, "UseCompressedClassPointers")                                                \
    X(class_name, "Klass::_name")                                                                  \
    X(class_super, "Klass::_super")                                                                \
    X(class_shape, "Klass::_layout_helper")                                                        \
    X(class_mirror, "Klass::_java_mirror")                                                         \
    X(class_next, "Klass::_next_link")                                                             \
    X(class_pool, "InstanceKlass::_constants")                                                     \
    X(class_fields, "InstanceKlass::_fieldinfo_stream InstanceKlass::_fields")                     \
    X(class_state, "InstanceKlass::_init_state")                                                   \
    X(class_initialiser, "InstanceKlass::_init_thread")                                            \
    X(being_initialised, "InstanceKlass::being_initialized")                                       \
    X(mirror_class, "java_lang_Class::_klass_offset")                                              \
    X(loaders, "ClassLoaderDataGraph::_head")                                                      \
    X(loader_next, "ClassLoaderData::_next")                                                       \
    X(loader_classes, "ClassLoaderData::_klasses")                                                 \
    X(symbol_length, "Symbol::_length")                                                            \
    X(symbol_text, "Symbol::_body")                                                                \
    X(pool_size, "ConstantPool")                                                                   \
    X(pool_class, "ConstantPool::_pool_holder")                                                    \
    X(source_index, "ConstantPool::_source_file_name_index "                                       \
                    "InstanceKlass::_source_file_name_index")                                      \
    X(method_body, "Method::_constMethod")                                                         \
    X(method_access, "Method::_access_flags")                                                      \
    X(body_size, "ConstMethod")                                                                    \
    X(body_words, "ConstMethod::_constMethod_size")                                                \
    X(body_pool, "ConstMethod::_constants")                                                        \
    X(body_name, "ConstMethod::_name_index")                                                       \
    X(body_flags, "ConstMethod::_flags._flags ConstMethod::_flags")                                \
    X(body_code_size, "ConstMethod::_code_size")                                                   \
    X(interpreter, "AbstractInterpreter::_code")                                                   \
    X(stubs_start, "StubQueue::_stub_buffer")                                                      \
    X(stubs_size, "StubQueue::_buffer_limit")                                                      \
    X(code_low, "CodeCache::_low_bound")                                                           \
    X(code_high, "CodeCache::_high_bound")                                                         \
    X(heaps, "CodeCache::_heaps")                                                                  \
    X(array_length, "GrowableArrayBase::_len GenericGrowableArray::_len")                          \
    X(array_items, "GrowableArray<int>::_data")                                                    \
    X(heap_memory, "CodeHeap::_memory")                                                            \
    X(heap_map, "CodeHeap::_segmap")                                                               \
    X(heap_shift, "CodeHeap::_log2_segment_size")                                                  \
    X(space_low, "VirtualSpace::_low")                                                             \
    X(space_high, "VirtualSpace::_high")                                                           \
    X(block_size, "HeapBlock")                                                                     \
    X(blob_name, "CodeBlob::_name")                                                                \
    X(blob_frame_words, "CodeBlob::_frame_size")                                                   \
    X(blob_code, "CodeBlob::_code_begin CodeBlob::_code_offset")                                   \
    X(blob_method, "CompiledMethod::_method nmethod::_method")                                     \
    X(blob_original_pc, "nmethod::_orig_pc_offset")                                                \
    X(blob_oops, "nmethod::_oops_offset CodeBlob::_data_offset")                                   \
    X(blob_metadata, "nmethod::_metadata_offset CodeBlob::_relocation_size")                       \
    X(blob_places, "nmethod::_scopes_pcs_offset")                                                  \
    X(blob_places_end, "nmethod::_dependencies_offset nmethod::_scopes_data_offset")               \
    X(blob_scopes, "CompiledMethod::_scopes_data_begin nmethod::_scopes_data_offset")              \
    X(place_size, "PcDesc")                                                                        \
    X(place_pc, "PcDesc::_pc_offset")                                                              \
    X(place_scope, "PcDesc::_scope_decode_offset")

/* Only some versions have these. One that is missing is 0. */
#define OPTIONAL_LAYOUT(X)                                                                         \
    X(thread_next, "JavaThread::_next")                                                            \
    X(list_length, "ThreadsList::_length")                                                         \
    X(list_threads, "ThreadsList::_threads")                                                       \
    X(thread_virtual, "JavaThread::_vthread")                                                      \
    X(thread_owner_id, "JavaThread::_monitor_owner_id")                                            \
    X(thread_locks, "JavaThread::_lock_stack")                                                     \
    X(locks_top, "LockStack::_top")                                                                \
    X(locks_base, "LockStack::_base[0]")                                                           \
    X(monitor_stack_locker, "ObjectMonitor::_stack_locker")                                        \
    X(class_field_count, "InstanceKlass::_java_fields_count")                                      \
    X(blob_fixed_data, "nmethod::_immutable_data")                                                 \
    X(blob_changing_data, "CodeBlob::_mutable_data")                                               \
    X(compact_headers, "UseCompactObjectHeaders")                                                  \
    X(header_class_shift, "markWord::klass_shift")                                                 \
    X(uses_zgc, "UseZGC")

struct jvm_layout {
#define DECLARE_MEMBER(member, names) uint64_t member;
    REQUIRED_LAYOUT(DECLARE_MEMBER)
    OPTIONAL_LAYOUT(DECLARE_MEMBER)
#undef DECLARE_MEMBER
};

struct module;

/* False if libjvm's tables cannot be read, or lack something that is required. */
bool jvm_read_layout(struct module *libjvm, const struct memory *memory, struct jvm_layout *ret);
