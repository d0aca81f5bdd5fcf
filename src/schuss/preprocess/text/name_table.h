// Counting and numbering millions of names, without building or comparing the names themselves.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

#include "schuss/base/buffer.h"
#include "schuss/base/prefetch.h"

namespace schuss {

/// A text's bytes as the digits of a number modulo 2^64, so the key of two joined texts follows
/// from their own keys. Texts with the same value count as the same. Among a million names, the
/// chance that any two have is about one in ten million.
struct NameKey {
  std::uint64_t value = 0;
  std::uint64_t shift = 1;  ///< The base to the power of the length.

  NameKey() = default;
  explicit NameKey(std::string_view text) {
    constexpr std::uint64_t kBase = 0xd6e8feb86659fd93;
    for (const unsigned char byte : text) {
      value = value * kBase + byte;
      shift *= kBase;
    }
  }

  /// The value of the text with the value `start`, followed by this one.
  std::uint64_t after(std::uint64_t start) const { return start * shift + value; }
};

/// A number above 0 for each key, in one array with linear probing.
class NameTable {
 public:
  struct Slot {
    std::uint64_t key;
    std::uint32_t number;
    std::uint32_t mark;  ///< For the caller's own use. It starts as 0.
  };

  explicit NameTable(std::size_t expected = 0)
      : slots_(std::bit_ceil(2 * expected + 64)),
        spare_bits_(std::countl_zero(slots_.size() - 1)) {}

  /// 0 if the key is absent.
  std::uint32_t find(std::uint64_t key) const { return slots_[place_of(key)].number; }

  /// For a new key this is 0, and the caller must change that.
  std::uint32_t& operator[](std::uint64_t key) { return slot_for(key).number; }
  Slot& slot_for(std::uint64_t key) {
    if (2 * used_ >= slots_.size()) grow();
    Slot& slot = slots_[place_of(key)];
    used_ += static_cast<std::size_t>(slot.number == 0);
    slot.key = key;
    return slot;
  }

  std::size_t size() const { return used_; }
  /// Those whose number is 0 are free.
  std::span<const Slot> slots() const { return slots_; }

  void prefetch(std::uint64_t key) const { prefetch_line(&slots_[home_of(key)]); }

 private:
  std::size_t home_of(std::uint64_t key) const { return key * 0x9e3779b97f4a7c15 >> spare_bits_; }

  std::size_t place_of(std::uint64_t key) const {
    std::size_t place = home_of(key);
    while (slots_[place].key != key && slots_[place].number != 0) {
      place = (place + 1) & (slots_.size() - 1);
    }
    return place;
  }

  void grow() {
    NameTable larger(slots_.size() / 2);
    for (const Slot& slot : slots_) {
      if (slot.number != 0) larger.slots_[larger.place_of(slot.key)] = slot;
    }
    larger.used_ = used_;
    *this = std::move(larger);
  }

  Buffer<Slot> slots_;
  int spare_bits_;
  std::size_t used_ = 0;
};

}  // namespace schuss
