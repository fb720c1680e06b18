/* A stack of its own for a kernel's thread, so that the thread can wait at a barrier. */
#pragma once

#include <cstddef>

namespace emulator {

/* Lives as long as the process, and may be resumed by any thread that holds the emulator's lock. */
class fibre {
  public:
    /* Runs `body`, which never returns, up to its first `pause`. */
    static fibre *start(void (*body)());

    /* Goes on from the fibre's last `pause` up to its next. */
    void resume();

    /* Called on a fibre. */
    static void pause();

    /* Where a stack was left. */
    struct context {
        void *jump[5];
        const void *bottom;
        size_t size;
        void *fake_stack; /* AddressSanitizer's */
    };

  private:
    context own = {};
};

} // namespace emulator
