#include "schuss/base/recycler.h"

#include <algorithm>

namespace schuss {

std::shared_ptr<std::byte> Recycler::take(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto fit = std::ranges::find_if(spare_, [bytes](const Buffer<std::byte>& spare) {
    return spare.size() >= bytes && spare.size() <= 2 * bytes;
  });
  auto memory = std::make_shared<Buffer<std::byte>>();
  if (fit != spare_.end()) {
    *memory = std::move(*fit);
    spare_.erase(fit);
  } else {
    spare_.clear();  // Sizes have changed, and memory must not pile up.
    *memory = Buffer<std::byte>(bytes + bytes / 16);
  }
  return {memory->data(), [memory, self = shared_from_this()](std::byte* /*start*/) {
            const std::lock_guard returning(self->mutex_);
            self->spare_.push_back(std::move(*memory));
          }};
}

}  // namespace schuss
