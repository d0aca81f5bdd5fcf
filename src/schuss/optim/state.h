#pragma once

#include <cstddef>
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

  /// `values` must stay where it is, at its size, for the whole run.
  template <class Range>
  void add(std::string name, Range&& values) {
    entries_.push_back({std::move(name), std::as_writable_bytes(std::span(values))});
  }

  template <class T>
  requires std::is_arithmetic_v<T>
  void add_number(std::string name, T& value) { add(std::move(name), std::span(&value, 1)); }

  const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

}  // namespace schuss
