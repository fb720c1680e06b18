/* Only a fibre's start uses ucontext, whose every switch is a system call. Later switches are the
 * compiler's own jumps, which save three words. */
#include "tests/emulator/fibre.h"

#include <cstdio>
#include <cstdlib>
#include <sanitizer/common_interface_defs.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

using emulator::fibre;

/* An instrumented jump would unpoison the frames that are still waiting on its stack. */
#define SWITCHES_STACKS __attribute__((noinline, no_sanitize("address")))

namespace {

/* Most of it is for a sanitizer's report. */
constexpr size_t STACK_BYTES = size_t{128} << 10;

fibre::context caller, *running;
void (*first_body)();

SWITCHES_STACKS void announce_leaving([[maybe_unused]] fibre::context *from,
                                      [[maybe_unused]] const fibre::context *to) {
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_start_switch_fiber(&from->fake_stack, to->bottom, to->size);
#endif
}

/* This is how the bounds of the caller's stack become known. */
SWITCHES_STACKS void announce_arrival([[maybe_unused]] const fibre::context *at,
                                      [[maybe_unused]] fibre::context *from) {
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_finish_switch_fiber(at->fake_stack, &from->bottom, &from->size);
#endif
}

/* The jump may not be in the function that marks its target. */
SWITCHES_STACKS void jump_to(fibre::context *to, const ucontext_t *entry) {
    if (entry)
        setcontext(entry);
    __builtin_longjmp(to->jump, 1);
}

/* `entry` is for a fibre that has not run yet. */
SWITCHES_STACKS void switch_stacks(fibre::context *from, fibre::context *to,
                                   const ucontext_t *entry) {
    announce_leaving(from, to);
    if (__builtin_setjmp(from->jump) == 0)
        jump_to(to, entry);
    announce_arrival(from, to);
}

void enter() {
    announce_arrival(running, &caller);
    first_body();
}

/* Above an unreadable page. */
char *new_stack() {
    auto guard = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    void *mapping = mmap(nullptr, guard + STACK_BYTES, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED || mprotect(mapping, guard, PROT_NONE) != 0) {
        perror("CUDA emulator: cannot make a stack for a kernel's thread");
        abort();
    }
    return static_cast<char *>(mapping) + guard;
}

} // namespace

fibre *fibre::start(void (*body)()) {
    ucontext_t entry;
    getcontext(&entry);
    entry.uc_stack = {new_stack(), 0, STACK_BYTES};
    entry.uc_link = nullptr;
    makecontext(&entry, enter, 0);
    auto *made = new fibre;
    made->own.bottom = entry.uc_stack.ss_sp;
    made->own.size = STACK_BYTES;
    first_body = body;
    running = &made->own;
    switch_stacks(&caller, running, &entry);
    return made;
}

void fibre::resume() {
    running = &own;
    switch_stacks(&caller, running, nullptr);
}

void fibre::pause() {
    switch_stacks(running, &caller, nullptr);
}
