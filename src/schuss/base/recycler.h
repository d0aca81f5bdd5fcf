// Large arrays that come and go at one size can reuse each other's memory. Fresh pages must first
// be cleared by the kernel, which takes longer than filling them does.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include "schuss/base/buffer.h"

namespace schuss {

/// Safe to use from several threads. It must be owned by a shared_ptr.
class Recycler : public std::enable_shared_from_this<Recycler> {
 public:
  /// At least `bytes`, with any contents. They come back when the last copy is let go.
  std::shared_ptr<std::byte> take(std::size_t bytes);

 private:
  std::mutex mutex_;
  std::vector<Buffer<std::byte>> spare_;
};

}  // namespace schuss
