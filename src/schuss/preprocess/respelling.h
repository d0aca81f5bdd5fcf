// Finds a category or a class again after a spreadsheet or a data frame has rewritten it.
//
//   007, 100000, 5%        7, 7.0; 1E+05, 100,000; 0.05
//   1234567890123456789    1.23457E+18, 1234567890123450000
//   True                   1, TRUE, yes
//   2024-03-01             3/1/2024
//   10-14, 1/2, MARCH1     Oct-14, 2-Jan, 1-Mar, 2024-03-01
//   NA                     an empty cell, null
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace schuss {

/// One text for all spellings of a decimal number, with every digit kept. Empty for other texts.
std::string number_key(std::string_view text);

class Respellings {
 public:
  Respellings() = default;
  explicit Respellings(std::span<const std::string> values);

  /// The places of the values that `text` may stand for: none, one, or two of several.
  std::vector<std::uint32_t> candidates(std::string_view text) const;

 private:
  std::unordered_map<std::string, std::vector<std::uint32_t>> by_key_;
  std::vector<std::pair<double, std::uint32_t>> long_numbers_;  ///< In rising order.
  bool truth_values_ = false;
};

}  // namespace schuss
