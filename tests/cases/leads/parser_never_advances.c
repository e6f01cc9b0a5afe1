// A record has a length of 0, so "parser" looks at it again and again, through library calls.
// build: gcc -O2 -g -fstack-protector-all {src} -o {exe}
// verdict: healthy
// frame: parser skip_records
// culprit: parser
// says: changes nothing
// never: spinlock
#include "../case.h"
#include <arpa/inet.h>
#include <ctype.h>

struct record {
    uint16_t length;
    char type, body;
};

struct record records[] = { { 0x0400, 'a', 0 }, { 0, 'b', 0 }, { 0x0400, 'z', 0 } };

NOINLINE static size_t length_of(const struct record *record) { return (ntohs)(record->length); }

NOINLINE static int is_last(const struct record *record) {
    int (*volatile magnitude)(int) = abs;
    return magnitude(record->type) == 'z';
}

NOINLINE static const char *skip_records(const char *at) {
    while (!is_last((const struct record *)at)) at += length_of((const struct record *)at);
    return at;
}

int main(void) {
    name_thread("parser");
    say_ready();
    return *skip_records((const char *)records);
}
