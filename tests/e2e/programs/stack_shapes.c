// Each thread blocks below a frame that is hard to unwind in its own way.
// build: gcc -O2 -g -pthread {src} -o {exe}
// build: gcc -O0 -g -pthread {src} -o {dir}/unoptimized
// build: gcc -O2 -fno-omit-frame-pointer -fstack-clash-protection -pthread {src} -o {dir}/framed
// build: gcc -O2 -fno-asynchronous-unwind-tables -fno-unwind-tables -pthread {src} -o {dir}/bare
// build: gcc -O2 -mbranch-protection=pac-ret+leaf {src} -o {dir}/signed || cp {exe} {dir}/signed
#include <alloca.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <ucontext.h>
#include <unistd.h>

#if __has_attribute(noipa)
#define FRAME __attribute__((noipa)) static
#else
#define FRAME __attribute__((noinline)) static
#endif

enum { STACK_SIZE = 256 * 1024 };

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static sem_t arrived;
static volatile int after_call; /* writing it keeps a call from being a tail call */
static void *volatile escaped;

FRAME void block(void)
{
    sem_post(&arrived);
    pthread_mutex_lock(&held);
    after_call++;
}

/* Fills the stack below its caller with return addresses. */
FRAME void litter(int depth) /* NOLINT(misc-no-recursion) */
{
    if (depth > 0)
        litter(depth - 1);
    after_call++;
}

FRAME void large(void)
{
    char untouched[40000];

    escaped = untouched;
    block();
    escaped = NULL;
}

FRAME void variable(void)
{
    escaped = alloca(1000 + after_call % 2);
    block();
    escaped = NULL;
}

FRAME void aligned(void)
{
    _Alignas(256) char block_of_memory[256];

    escaped = block_of_memory;
    block();
    escaped = NULL;
}

FRAME __attribute__((noreturn)) void endless(void)
{
    block();
    abort();
}

static void on_signal(int number)
{
    (void)number;
    block();
    after_call++;
}

FRAME void signalled(void)
{
    static char other_stack[STACK_SIZE];

    sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof other_stack }, NULL);
    raise(SIGUSR1);
    after_call++;
}

FRAME void null_call(void)
{
    static void (*volatile nothing)(void);

    nothing(); /* NOLINT(clang-analyzer-core.CallAndMessage) */
    after_call++;
}

static void coroutine_main(void)
{
    block();
    after_call++;
}

FRAME void coroutine(void)
{
    static char other_stack[STACK_SIZE];
    static ucontext_t context;

    getcontext(&context);
    context.uc_stack = (stack_t){ .ss_sp = other_stack, .ss_size = sizeof other_stack };
    makecontext(&context, coroutine_main, 0);
    setcontext(&context);
}

FRAME void smashed(void)
{
    volatile unsigned long *frame = __builtin_frame_address(0);

    frame[1] = 0x4141414141;
    block();
    after_call++;
}

/* Saves nothing, so on aarch64 only the link register knows its caller. */
FRAME void raw_wait(void)
{
    static int word;

#if defined(__aarch64__)
    __asm__ volatile("mov x0, %0; mov x1, #128; mov x2, #0; mov x3, #0; mov x8, #98; svc #0"
                     :
                     : "r"(&word)
                     : "x0", "x1", "x2", "x3", "x8", "memory");
#else
    __asm__ volatile("xor %%r10d, %%r10d; mov $202, %%eax; syscall"
                     :
                     : "D"(&word), "S"(128), "d"(0)
                     : "rax", "rcx", "r10", "r11", "memory");
#endif
}

FRAME void leaf(void)
{
    sem_post(&arrived);
    raw_wait();
    after_call++;
}

static const struct shape {
    const char *name;
    void (*function)(void);
} shapes[] = {
    { "large", large },         { "variable", variable },   { "aligned", aligned },
    { "endless", endless },     { "signalled", signalled }, { "null_call", null_call },
    { "coroutine", coroutine }, { "smashed", smashed },     { "leaf", leaf },
};

FRAME void enter(const struct shape *shape)
{
    litter(200);
    if (shape->function == variable)
        variable();
    else if (shape->function == aligned)
        aligned();
    else if (shape->function == leaf)
        leaf();
    else
        shape->function();
    after_call++;
}

static void *thread_main(void *shape)
{
    prctl(PR_SET_NAME, ((const struct shape *)shape)->name);
    enter(shape);
    after_call++;
    return NULL;
}

int main(void)
{
    const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_ONSTACK };
    pthread_t thread;

    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGSEGV, &action, NULL);
    sem_init(&arrived, 0, 0);
    pthread_mutex_lock(&held);
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        pthread_create(&thread, NULL, thread_main, (void *)&shapes[i]);
        sem_wait(&arrived);
    }
    puts("ready");
    fflush(stdout);
    return getchar();
}
