#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace schuss {

/// Names all the memory that one step hands to the next. A checkpoint saves these bytes and puts
/// them back, so whatever is listed here resumes exactly.
class State {
 public:
  struct Entry {
    std::string name;
    std::span<std::byte> bytes;
  };

  /// State whose size changes during a run, such as a sampled path. Its owner turns it into bytes
  /// and back. `load` throws Error if the bytes make no sense.
  struct Encoded {
    std::string name;
    std::function<std::vector<std::byte>()> save;
    std::function<void(std::span<const std::byte>)> load;
  };

  /// `values` must stay where it is, at its size, for the whole run.
  template <class Range>
  void add(std::string name, Range&& values) {
    entries_.push_back({std::move(name), std::as_writable_bytes(std::span(values))});
    if constexpr (std::is_convertible_v<Range&, std::span<float>>) floats_.emplace_back(values);
  }

  template <class T>
  requires std::is_arithmetic_v<T>
  void add_number(std::string name, T& value) { add(std::move(name), std::span(&value, 1)); }

  void add_encoded(Encoded part) { encoded_.push_back(std::move(part)); }

  const std::vector<Entry>& entries() const { return entries_; }
  const std::vector<Encoded>& encoded() const { return encoded_; }
  /// The entries that are arrays of floats, which ranks may average.
  const std::vector<std::span<float>>& floats() const { return floats_; }

 private:
  std::vector<Entry> entries_;
  std::vector<Encoded> encoded_;
  std::vector<std::span<float>> floats_;
};

/// A copy of some state, to go back to.
class StateSnapshot {
 public:
  /// `owner` has a list_state method, and must outlive the snapshot.
  template <class Owner>
  explicit StateSnapshot(Owner& owner) {
    owner.list_state(state_);
    for (const State::Entry& entry : state_.entries()) {
      copies_.emplace_back(entry.bytes.begin(), entry.bytes.end());
    }
    for (const State::Encoded& part : state_.encoded()) encodings_.push_back(part.save());
  }

  void restore() const {
    for (std::size_t i = 0; i < copies_.size(); ++i) {
      std::copy(copies_[i].begin(), copies_[i].end(), state_.entries()[i].bytes.begin());
    }
    for (std::size_t i = 0; i < encodings_.size(); ++i) state_.encoded()[i].load(encodings_[i]);
  }

 private:
  State state_;
  std::vector<std::vector<std::byte>> copies_;
  std::vector<std::vector<std::byte>> encodings_;
};

}  // namespace schuss
