#include "schuss/base/fingerprint.h"

#include <fmt/core.h>
#include <xxhash.h>

namespace schuss {

void Fingerprint::add(std::span<const std::byte> bytes) {
  state_ = XXH3_64bits_withSeed(bytes.data(), bytes.size(), state_);
}

std::string Fingerprint::hex() const { return fmt::format("{:016x}", state_); }

}  // namespace schuss
