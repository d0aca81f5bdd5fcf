#include "schuss/base/buffer.h"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <limits>

#include "schuss/base/error.h"

namespace schuss::detail {
namespace {

// From here on, memory comes straight from the kernel, which zeroes each page on first touch.
constexpr std::size_t kMappedBytes = std::size_t{1} << 20;

// Linux gives huge pages to a mapping of whole ones. Any remainder would take hundreds of faults.
constexpr std::size_t kHugePage = std::size_t{2} << 20;

std::size_t with_slack(std::size_t bytes) {
  const std::size_t least = round_up(bytes + kAlignment, kAlignment);
  return least >= kMappedBytes ? round_up(least, kHugePage) : least;
}

void* map_pages(std::size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  madvise(memory, bytes, MADV_HUGEPAGE);  // Shuffled rows would otherwise each miss the TLB.
  return memory;
}

void* allocate_small(std::size_t bytes) {
  void* memory = std::aligned_alloc(kAlignment, bytes);
  return memory != nullptr ? std::memset(memory, 0, bytes) : nullptr;
}

}  // namespace

void* allocate(std::size_t count, std::size_t element_size) {
  if (count <= std::numeric_limits<std::size_t>::max() / 2 / element_size) {
    const std::size_t bytes = with_slack(count * element_size);
    if (void* memory = bytes >= kMappedBytes ? map_pages(bytes) : allocate_small(bytes)) {
      return memory;
    }
  }
  throw Error("out of memory: {:.1f} GB more is needed; use less data or a smaller model or batch",
              static_cast<double>(count) * static_cast<double>(element_size) / 1e9);
}

void release(void* memory, std::size_t bytes) noexcept {
  if (with_slack(bytes) >= kMappedBytes) {
    munmap(memory, with_slack(bytes));
  } else {
    std::free(memory);
  }
}

}  // namespace schuss::detail
