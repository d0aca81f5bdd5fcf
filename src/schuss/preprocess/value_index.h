// Finds a text among the values that a column had in training, however it is spelt.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "schuss/preprocess/respelling.h"

namespace schuss {

class ValueIndex {
 public:
  /// Which differences in spelling leave a value the same.
  struct Tolerance {
    bool letter_case = true;  ///< And a final full stop.
    bool respellings = true;
  };

  ValueIndex() = default;
  ValueIndex(std::span<const std::string> values, Tolerance tolerance);

  /// The place of the value that `text` stands for, if only one fits.
  std::optional<std::uint32_t> find(std::string_view text) const;
  /// For a text that is not found, the places of two values that it may stand for, if several fit.
  std::vector<std::uint32_t> rivals(std::string_view text) const;

 private:
  std::string key_of(std::string_view text) const;

  bool ignores_case_ = true;
  std::unordered_map<std::string, std::uint32_t> places_;
  Respellings respellings_;
};

}  // namespace schuss
