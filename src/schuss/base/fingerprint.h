#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace schuss {

/// A running 64-bit hash (XXH3) that tells whether data has changed. It is not cryptographic.
class Fingerprint {
 public:
  void add(std::span<const std::byte> bytes);
  void add(std::string_view text) { add(std::as_bytes(std::span(text))); }
  std::string hex() const;

 private:
  std::uint64_t state_ = 0;
};

}  // namespace schuss
