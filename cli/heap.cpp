#include "heap.h"

#include <sys/mman.h>

#include <cstdlib>

namespace schuss::cli {

void start_heap_on_huge_pages() {
  constexpr std::size_t kPage = std::size_t{1} << 16;  // A multiple of any system's.
  constexpr std::size_t kBytes = std::size_t{8} << 20;
  // Once glibc has freed a large block, it takes smaller ones from the heap, and leaves them there.
  void* const volatile larger = std::malloc(kBytes + 2 * kPage);
  std::free(larger);
  void* const start = std::aligned_alloc(kPage, kBytes);
  if (start != nullptr) madvise(start, kBytes, MADV_HUGEPAGE);
  std::free(start);
}

}  // namespace schuss::cli
