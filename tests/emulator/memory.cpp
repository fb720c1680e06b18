/* Device and pinned memory. Each allocation is a mapping of its own, and ends as close to an
 * unreadable page as its alignment allows; AddressSanitizer watches the bytes around it.
 *
 * Device memory is closed to the host by a protection key, which is per thread and costs nothing to
 * turn. Without keys, mprotect opens it to all threads while any of them runs a stream's work. */
#include "tests/emulator/internal.h"

#include <algorithm>
#include <map>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

using namespace emulator;

namespace {

constexpr size_t ALIGNMENT = 256, USUAL_CAPACITY = size_t{8} << 30;
constexpr int READ_WRITE = PROT_READ | PROT_WRITE;

/* NaN as a float, and far out of bounds as an index. */
constexpr uint32_t POISON = 0x7fedead0;
constexpr size_t POISON_BYTES = 2 << 20;

struct allocation {
    memory_kind kind;
    int card;
    size_t bytes;
    char *pages; /* between the two unreadable ones */
    size_t pages_size;
};

/* By address. Never destroyed, since threads may outlive main. */
std::map<uintptr_t, allocation> &allocations() {
    static auto *all = new std::map<uintptr_t, allocation>;
    return *all;
}

/* Negative if the processor has none. */
int protection_key() {
    static const int key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
    return key;
}

size_t page_size() {
    return static_cast<size_t>(sysconf(_SC_PAGESIZE));
}

size_t round_up(size_t value, size_t unit) {
    return (value + unit - 1) / unit * unit;
}

size_t capacity() {
    return setting(EMULATOR_MEMORY_VARIABLE, USUAL_CAPACITY);
}

size_t free_bytes(int card) {
    size_t used = 0;
    for (const auto &[address, a] : allocations())
        if (a.kind == memory_kind::device && a.card == card)
            used += round_up(a.bytes, ALIGNMENT);
    return capacity() - std::min(used, capacity());
}

void unmap(const allocation &a) {
    size_t margin = std::min(page_size(), a.pages_size);
    ASAN_UNPOISON_MEMORY_REGION(a.pages, margin);
    ASAN_UNPOISON_MEMORY_REGION(a.pages + a.pages_size - margin, margin);
    munmap(a.pages - page_size(), a.pages_size + 2 * page_size());
}

/* A file in memory that holds POISON_BYTES of poison. Negative if it cannot be made. */
int poison_file() {
    static const int file = [] {
        std::vector<uint32_t> words(POISON_BYTES / sizeof POISON, POISON);
        int made = memfd_create("poison", MFD_CLOEXEC);
        return write(made, words.data(), POISON_BYTES) == POISON_BYTES ? made : -1;
    }();
    return file;
}

/* Scorers set much memory aside that tests never use. A private mapping costs nothing until then.
 */
bool poison(const allocation &a) {
    for (size_t at = 0; at < a.pages_size; at += POISON_BYTES)
        if (mmap(a.pages + at, std::min(POISON_BYTES, a.pages_size - at), READ_WRITE,
                 MAP_PRIVATE | MAP_FIXED, poison_file(), 0) == MAP_FAILED)
            return false;
    return true;
}

bool poison_and_protect(const allocation &a) {
    if (!poison(a))
        return false;
    if (a.kind == memory_kind::pinned)
        return true;
    if (protection_key() >= 0)
        return pkey_mprotect(a.pages, a.pages_size, READ_WRITE, protection_key()) == 0;
    return mprotect(a.pages, a.pages_size, PROT_NONE) == 0;
}

cudaError_t allocate(memory_kind kind, void **memory, size_t bytes) {
    locked guard(lock);
    if (cudaError_t status = forbid_during_capture("memory was allocated during a capture"))
        return status;
    int card = use_card();
    if (bytes > (kind == memory_kind::device ? free_bytes(card) : USUAL_CAPACITY))
        return cudaErrorMemoryAllocation;
    size_t pages_size = round_up(bytes, page_size());
    void *mapping =
        mmap(nullptr, pages_size + 2 * page_size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return cudaErrorMemoryAllocation;
    allocation a = {kind, card, bytes, static_cast<char *>(mapping) + page_size(), pages_size};
    if (!poison_and_protect(a)) {
        unmap(a);
        return cudaErrorMemoryAllocation;
    }
    *memory = a.pages + pages_size - round_up(bytes, ALIGNMENT);
    size_t before = pages_size - round_up(bytes, ALIGNMENT);
    ASAN_POISON_MEMORY_REGION(a.pages, before);
    ASAN_POISON_MEMORY_REGION(a.pages + before + bytes, pages_size - before - bytes);
    allocations()[reinterpret_cast<uintptr_t>(*memory)] = a;
    counters.allocations++;
    return cudaSuccess;
}

/* Unlike the real calls this waits for nothing, so releasing too early shows. */
cudaError_t release(memory_kind kind, void *memory) {
    locked guard(lock);
    if (cudaError_t status = forbid_during_capture("memory was released during a capture"))
        return status;
    use_card();
    auto found = allocations().find(reinterpret_cast<uintptr_t>(memory));
    if (found == allocations().end() || found->second.kind != kind) {
        refuse("memory was released twice, or by the wrong call");
        abort(); /* releasing has no way to report */
    }
    unmap(found->second);
    allocations().erase(found);
    counters.releases++;
    return cudaSuccess;
}

} // namespace

bool emulator::is_allocated(memory_kind kind, const void *start, size_t bytes) {
    auto address = reinterpret_cast<uintptr_t>(start);
    auto after = allocations().upper_bound(address);
    if (after == allocations().begin())
        return false;
    const auto &[first, a] = *std::prev(after);
    return a.kind == kind && bytes <= a.bytes && address - first <= a.bytes - bytes;
}

void emulator::set_device_access(bool open) {
    if (protection_key() >= 0) {
        pkey_set(protection_key(), open ? 0 : PKEY_DISABLE_ACCESS);
        return;
    }
    for (const auto &[address, a] : allocations())
        if (a.kind == memory_kind::device)
            mprotect(a.pages, a.pages_size, open ? READ_WRITE : PROT_NONE);
}

cudaError_t cudaMalloc(void **devPtr, size_t size) {
    return fault_is("cudaMalloc") ? cudaErrorMemoryAllocation
                                  : allocate(memory_kind::device, devPtr, size);
}

cudaError_t cudaMallocHost(void **ptr, size_t size) {
    return fault_is("cudaMallocHost") ? cudaErrorMemoryAllocation
                                      : allocate(memory_kind::pinned, ptr, size);
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
    locked guard(lock);
    if (fault_is("cudaMemGetInfo"))
        return cudaErrorUnknown;
    *free = free_bytes(use_card());
    *total = capacity();
    return cudaSuccess;
}

cudaError_t cudaFree(void *devPtr) {
    return release(memory_kind::device, devPtr);
}

cudaError_t cudaFreeHost(void *ptr) {
    return release(memory_kind::pinned, ptr);
}
