#include "tests/backends/allocations.h"

#include <atomic>
#include <cstddef>

namespace {

std::atomic<int64_t> total_count;
std::atomic<int64_t> total_bytes;

void note(size_t bytes) {
  total_count.fetch_add(1, std::memory_order_relaxed);
  total_bytes.fetch_add(static_cast<int64_t>(bytes), std::memory_order_relaxed);
}

}  // namespace

// AddressSanitizer has its own allocator, with hooks. Otherwise these stand in front of glibc's.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
#ifdef __SANITIZE_ADDRESS__
void __sanitizer_malloc_hook(const volatile void* /*block*/, size_t bytes) { note(bytes); }
#else
void* __libc_malloc(size_t bytes);
void* __libc_calloc(size_t count, size_t bytes);
void* __libc_realloc(void* block, size_t bytes);
void* __libc_memalign(size_t alignment, size_t bytes);

void* malloc(size_t bytes) noexcept {
  note(bytes);
  return __libc_malloc(bytes);
}
void* calloc(size_t count, size_t bytes) noexcept {
  note(count * bytes);
  return __libc_calloc(count, bytes);
}
void* realloc(void* block, size_t bytes) noexcept {
  note(bytes);
  return __libc_realloc(block, bytes);
}
void* memalign(size_t alignment, size_t bytes) noexcept {
  note(bytes);
  return __libc_memalign(alignment, bytes);
}
void* aligned_alloc(size_t alignment, size_t bytes) noexcept { return memalign(alignment, bytes); }
#endif
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace tenet::testing {

Allocations allocations_of(const std::function<void()>& action) {
  const Allocations before{total_count, total_bytes};
  action();
  return {total_count - before.count, total_bytes - before.bytes};
}

}  // namespace tenet::testing
