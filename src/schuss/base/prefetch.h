#pragma once

namespace schuss {

/// Starts loading the cache line at `address`, which need not be valid.
inline void prefetch_line(const void* address) {
  __builtin_prefetch(address);
  // GCC takes a function that only prefetches to have no effect, and deletes the calls to it.
  asm volatile("");
}

}  // namespace schuss
