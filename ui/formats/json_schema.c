#include "ui/formats/json_schema.h"

#include "inspector/report/report.h"

/* These describe a member of `struct OWNER`. Names are for ever: add rows, but never change one. */
#define MEMBER(member, ...)                                                                        \
    {                                                                                              \
        .name = #member, .offset = offsetof(struct OWNER, member), .type = __VA_ARGS__             \
    }
#define WORD(member, names, ...)                                                                   \
    MEMBER(member, FIELD_WORD, .words = (names), .size = COUNT_OF(names), __VA_ARGS__)
#define KIND(member, names)                                                                        \
    {                                                                                              \
        .name = "kind", .type = FIELD_KIND, .offset = offsetof(struct OWNER, member),              \
        .word_offset = offsetof(struct OWNER, unknown_kind), .words = (names),                     \
        .size = COUNT_OF(names), .required = true                                                  \
    }
#define LIST(member, ...)                                                                          \
    MEMBER(member, FIELD_LIST, .size = sizeof(__typeof__(*((struct OWNER *)0)->member.items)),     \
           .fields = &(const struct field){ .required = true, .type = __VA_ARGS__ })
#define OBJECTS(member, item_fields) LIST(member, FIELD_OBJECT, .fields = (item_fields))
#define MANY_OBJECTS(member, item_fields)                                                          \
    MEMBER(member, FIELD_LIST, .size = sizeof(__typeof__(*((struct OWNER *)0)->member.items)),     \
           .large = true,                                                                          \
           .fields = &(const struct field){                                                        \
               .required = true, .type = FIELD_OBJECT, .fields = (item_fields) })

#define OWNER report_frame
static const struct field frame_fields[] = {
    MEMBER(pc, FIELD_ADDRESS),          MEMBER(function, FIELD_TEXT),
    MEMBER(inlined, FIELD_FLAG),        MEMBER(file, FIELD_TEXT),
    MEMBER(line, FIELD_NUMBER),         MEMBER(module, FIELD_TEXT),
    MEMBER(offset, FIELD_ADDRESS),      MEMBER(found_by, FIELD_TEXT),
    MEMBER(unnamed_reason, FIELD_TEXT), MEMBER(library, FIELD_FLAG),
    MEMBER(signal_return, FIELD_FLAG),  MEMBER(guessed, FIELD_FLAG),
    MEMBER(language, FIELD_TEXT),       { 0 },
};

static const struct field source_place_fields[] = {
    MEMBER(function, FIELD_TEXT),
    MEMBER(file, FIELD_TEXT),
    MEMBER(line, FIELD_NUMBER),
    { 0 },
};
#undef OWNER

#define OWNER report_hold
static const struct field hold_fields[] = {
    MEMBER(name, FIELD_TEXT),
    MEMBER(address, FIELD_ADDRESS),
    MEMBER(taken_at, FIELD_POINTER, .size = sizeof(struct report_frame),
           .fields = source_place_fields),
    MEMBER(leaked, FIELD_FLAG),
    { 0 },
};
#undef OWNER

#define OWNER report_stack
static const struct field stack_fields[] = {
    MEMBER(end, FIELD_TEXT),
    OBJECTS(frames, frame_fields),
    { 0 },
};
#undef OWNER

#define OWNER report_holder
static const struct field holder_fields[] = {
    MEMBER(pid, FIELD_NUMBER),
    MEMBER(tid, FIELD_NUMBER),
    MEMBER(alive, FIELD_FLAG, .required = true),
    WORD(confidence, confidence_names, .required = false),
    MEMBER(evidence, FIELD_TEXT),
    MEMBER(task, FIELD_ID),
    { 0 },
};
#undef OWNER

#define OWNER report_field
static const struct field field_fields[] = {
    MEMBER(name, FIELD_TEXT, .required = true),
    MEMBER(value, FIELD_TEXT, .required = true),
    { 0 },
};
#undef OWNER

#define OWNER report_wait
static const struct field resource_fields[] = {
    MEMBER(name, FIELD_TEXT),
    MEMBER(address, FIELD_ADDRESS),
    MEMBER(description, FIELD_TEXT),
    MEMBER(detail, FIELD_TEXT),
    OBJECTS(fields, field_fields),
    MEMBER(fields_left_out, FIELD_INDEX),
    { 0 },
};

static const struct field wait_fields[] = {
    KIND(kind, wait_kind_names),
    MEMBER(timed, FIELD_FLAG),
    { .name = "resource", .type = FIELD_OBJECT, .fields = resource_fields },
    MEMBER(needs_all, FIELD_FLAG),
    OBJECTS(holders, holder_fields),
    OBJECTS(candidates, holder_fields),
    MEMBER(holder_note, FIELD_TEXT),
    OBJECTS(wakers, holder_fields),
    { 0 },
};
#undef OWNER

#define OWNER report_argument
static const struct field argument_fields[] = {
    MEMBER(frame, FIELD_INDEX, .required = true),
    MEMBER(name, FIELD_TEXT),
    MEMBER(value, FIELD_TEXT),
    { 0 },
};
#undef OWNER

#define OWNER report_thread
static const struct field thread_fields[] = {
    MEMBER(tid, FIELD_NUMBER, .required = true),
    MEMBER(name, FIELD_TEXT),
    MEMBER(state, FIELD_LETTER),
    MEMBER(stack, FIELD_INDEX, .required = true),
    MEMBER(system_call, FIELD_TEXT),
    LIST(kernel_frames, FIELD_TEXT),
    OBJECTS(args, argument_fields),
    MEMBER(wait, FIELD_POINTER, .size = sizeof(struct report_wait), .fields = wait_fields),
    MEMBER(situation, FIELD_TEXT),
    MEMBER(capture_note, FIELD_TEXT),
    MEMBER(idle_seconds, FIELD_SECONDS),
    MEMBER(moved, FIELD_FLAG),
    MEMBER(spinning, FIELD_FLAG),
    MEMBER(helper, FIELD_FLAG),
    MEMBER(housekeeping, FIELD_FLAG),
    MEMBER(runtime_name, FIELD_TEXT),
    OBJECTS(holds, hold_fields),
    { 0 },
};

static const struct field task_fields[] = {
    { .name = "id", .type = FIELD_ID, .offset = offsetof(struct OWNER, task), .required = true },
    MEMBER(name, FIELD_TEXT),
    MEMBER(tid, FIELD_NUMBER),
    MEMBER(state, FIELD_LETTER),
    MEMBER(stack, FIELD_INDEX, .required = true),
    OBJECTS(args, argument_fields),
    MEMBER(wait, FIELD_POINTER, .size = sizeof(struct report_wait), .fields = wait_fields),
    MEMBER(situation, FIELD_TEXT),
    MEMBER(idle_seconds, FIELD_SECONDS),
    MEMBER(moved, FIELD_FLAG),
    MEMBER(spinning, FIELD_FLAG),
    MEMBER(helper, FIELD_FLAG),
    MEMBER(housekeeping, FIELD_FLAG),
    OBJECTS(holds, hold_fields),
    { 0 },
};
#undef OWNER

#define OWNER task_reference
static const struct field task_reference_fields[] = {
    MEMBER(pid, FIELD_NUMBER, .required = true),
    MEMBER(id, FIELD_ID, .required = true),
    MEMBER(position, FIELD_INDEX),
    { 0 },
};
#undef OWNER

#define OWNER report_process
static const struct field process_fields[] = {
    MEMBER(pid, FIELD_NUMBER, .required = true),
    MEMBER(parent, FIELD_NUMBER),
    MEMBER(arch, FIELD_TEXT),
    LIST(command, FIELD_TEXT),
    MEMBER(rank, FIELD_NUMBER, .absent = -1),
    MEMBER(target, FIELD_FLAG, .absent = true),
    LIST(notes, FIELD_TEXT),
    MANY_OBJECTS(threads, thread_fields),
    MANY_OBJECTS(tasks, task_fields),
    MANY_OBJECTS(stacks, stack_fields),
    { 0 },
};
#undef OWNER

#define OWNER report_finding
#define FINDING_AND_LEAD_FIELDS                                                                    \
    WORD(confidence, confidence_names, .required = false), MEMBER(summary, FIELD_TEXT),            \
        MEMBER(situation, FIELD_TEXT), MEMBER(hint, FIELD_TEXT), LIST(threads, FIELD_NUMBER),      \
        LIST(blocked, FIELD_NUMBER), MEMBER(way_out, FIELD_TEXT),                                  \
        MEMBER(timer_may_end, FIELD_FLAG), MEMBER(holder_unknown, FIELD_FLAG),                     \
        LIST(direct_waiters, FIELD_NUMBER), LIST(possible_holders, FIELD_NUMBER),                  \
        OBJECTS(tasks, task_reference_fields), OBJECTS(blocked_tasks, task_reference_fields)

static const struct field finding_fields[] = {
    WORD(kind, verdict_names, .required = true),
    FINDING_AND_LEAD_FIELDS,
    { 0 },
};

static const struct field lead_fields[] = {
    KIND(lead, lead_kind_names),
    FINDING_AND_LEAD_FIELDS,
    { 0 },
};
#undef OWNER

#define OWNER report_test
static const struct field test_fields[] = {
    MEMBER(name, FIELD_TEXT, .required = true),
    MEMBER(hung, FIELD_FLAG),
    MEMBER(framework, FIELD_TEXT),
    MEMBER(part, FIELD_TEXT),
    MEMBER(file, FIELD_TEXT),
    MEMBER(line, FIELD_NUMBER),
    MEMBER(pid, FIELD_NUMBER),
    MEMBER(tid, FIELD_NUMBER),
    MEMBER(task, FIELD_ID),
    { 0 },
};
#undef OWNER

#define OWNER report_skipped
static const struct field skipped_fields[] = {
    MEMBER(pid, FIELD_NUMBER),
    MEMBER(reason, FIELD_TEXT),
    { 0 },
};
#undef OWNER

#define OWNER report
const struct field report_fields[] = {
    WORD(verdict, verdict_names, .required = true),
    MEMBER(host, FIELD_TEXT),
    MEMBER(time, FIELD_TEXT),
    MEMBER(core_file, FIELD_TEXT),
    MEMBER(watched_seconds, FIELD_SECONDS),
    MEMBER(paused_seconds, FIELD_SECONDS),
    OBJECTS(findings, finding_fields),
    OBJECTS(leads, lead_fields),
    OBJECTS(tests, test_fields),
    OBJECTS(skipped, skipped_fields),
    LIST(notes, FIELD_TEXT),
    LIST(series, FIELD_TEXT),
    MANY_OBJECTS(processes, process_fields),
    { 0 },
};
