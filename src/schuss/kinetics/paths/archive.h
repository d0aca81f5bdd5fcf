// Turns a fit's state into bytes and back. Each class lists its members once, in a method
// `transfer(Archive&)` that serves both directions.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "schuss/base/error.h"
#include "schuss/optim/state.h"

namespace schuss::kinetics {

class Archive {
 public:
  /// `owner.transfer` as one named part of a State. `owner` must outlive that.
  template <class Owner>
  static State::Encoded part(std::string name, Owner& owner) {
    const auto save = [&owner] {
      Archive archive;
      owner.transfer(archive);
      return std::move(archive.written_);
    };
    const auto load = [&owner](std::span<const std::byte> bytes) {
      Archive archive;
      archive.loading_ = true;
      archive.unread_ = bytes;
      owner.transfer(archive);
      archive.require(archive.unread_.empty());
    };
    return {std::move(name), save, load};
  }

  bool is_loading() const { return loading_; }

  /// Numbers, and arrays of doubles. Shapes are not stored, so an array must have its own already.
  template <class... Values>
  void operator()(Values&... values) {
    (transfer(values), ...);
  }

  /// A list of any length. On loading, each item starts as `blank`.
  template <class List, class Each>
  void list(List& items, const typename List::value_type& blank, const Each& each) {
    std::uint64_t count = items.size();
    transfer(count);
    if (loading_) items.clear();
    for (std::uint64_t i = 0; i < count; ++i) each(loading_ ? items.emplace_back(blank) : items[i]);
  }

  /// Checks what was loaded. A checksum finds accidents, but anyone can write one that matches.
  void require(bool possible) const {
    if (loading_ && !possible) throw Error("no fit could have saved its state");
  }

 private:
  template <class Value>
  void transfer(Value& value) {
    if constexpr (std::is_same_v<Value, bool>) {
      std::uint8_t byte = value ? 1 : 0;
      transfer(byte);
      value = byte != 0;
    } else if constexpr (std::is_arithmetic_v<Value>) {
      copy(std::as_writable_bytes(std::span(&value, 1)));
    } else {
      copy(std::as_writable_bytes(std::span<double>(value.data(), value.size())));
    }
  }

  void copy(std::span<std::byte> bytes) {
    if (!loading_) {
      written_.insert(written_.end(), bytes.begin(), bytes.end());
      return;
    }
    require(bytes.size() <= unread_.size());
    std::copy_n(unread_.begin(), bytes.size(), bytes.begin());
    unread_ = unread_.subspan(bytes.size());
  }

  bool loading_ = false;
  std::vector<std::byte> written_;
  std::span<const std::byte> unread_;
};

}  // namespace schuss::kinetics
