// Blocks below functions with arguments of every kind.
// build: g++ -O2 -g {src} -o {exe}
// build: g++ -O0 -g {src} -o {dir}/unoptimized
#include <cstdio>
#include <unistd.h>

#define FRAME __attribute__((noipa))

enum class Colour { red, green };
enum Plain { minus = -1, other };
struct Pair {
    long first, second;
};

Pair pairs[4];
volatile long sink;

FRAME void passed_on(int lost_at_once)
{
    sink = lost_at_once;
    pause();
    sink = 0;
}

FRAME void others(Pair whole, const int &counted, Pair &paired, Colour colour, Plain plain)
{
    passed_on(77);
    sink = whole.first + counted + paired.first + static_cast<int>(colour) + plain;
}

FRAME void pointers(const char *text, long *inside, void (*function)(int), void *null)
{
    static int counted = 12;

    others(pairs[0], counted, pairs[1], Colour::green, minus);
    sink = *text + *inside + !function + !null;
}

FRAME void numbers(int negative, unsigned long large, bool flag, char letter, double real)
{
    pointers("a \"quoted\"\tline\n", &pairs[1].second, passed_on, nullptr);
    sink = negative + large + flag + letter + static_cast<long>(real);
}

int main()
{
    puts("ready");
    fflush(stdout);
    numbers(-5, ~0UL, true, '\n', 0.1);
    return 1;
}
