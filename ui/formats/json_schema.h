/*
 * How `struct report` maps to JSON, as tables. The writer and the reader both walk them, so what
 * one saves the other loads. docs/json.md says what the fields mean.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { JSON_SCHEMA_VERSION = 1 };

enum field_type {
    FIELD_TEXT,    /* const char * */
    FIELD_FLAG,    /* bool */
    FIELD_NUMBER,  /* int, not negative */
    FIELD_INDEX,   /* size_t */
    FIELD_ID,      /* int64_t, not negative; 0 is null */
    FIELD_ADDRESS, /* uint64_t, as a hex string; 0 is null */
    FIELD_LETTER,  /* char, as a string; 0 is null */
    FIELD_SECONDS, /* double; negative is null */
    FIELD_WORD,    /* an enum, as one of `words` */
    FIELD_KIND,    /* the same, but another word is the last value, and is kept at `word_offset` */
    FIELD_OBJECT,  /* `fields` of the struct that is at the offset */
    FIELD_POINTER, /* `fields` of the struct of `size` that the member points at */
    FIELD_LIST,    /* a LIST_OF items of `size`, which `fields[0]` describes */
};

struct field {
    const char *name;
    enum field_type type;
    size_t offset, word_offset;
    bool required; /* never null or left out */
    bool large;    /* a list that is read item by item, since all its JSON may not fit in memory */
    int absent;    /* the number, or the flag, that null stands for */
    const char *const *words;
    size_t size;                /* for a word, how many there are */
    const struct field *fields; /* those of an object go up to one with no name */
};

/* The layout of every LIST_OF. */
struct any_list {
    char *items;
    size_t count, capacity;
};

/* All of a report but `schema`. */
extern const struct field report_fields[];
