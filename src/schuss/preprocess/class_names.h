// Which classes the labels name, and which class a later label means.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "schuss/data/dataset.h"
#include "schuss/preprocess/respelling.h"

namespace schuss {

/// Those that the rows have, in the order of a model's outputs. Throws Error past limits::kClasses.
std::vector<std::string> class_names(const Labels& labels, std::span<const RowIndex> rows);

/// By value, if every name is a number.
void sort_if_numbers(std::vector<std::string>& names);

/// A notice, if the classes look like lists that were not taken apart.
std::optional<std::string> doubt_about_lists(const Dataset& data,
                                             std::span<const std::string> classes);

/// Finds a class by its name, by another spelling of that, or by its value as a number. It gives
/// kUnknownClass unless just one fits.
class ClassFinder {
 public:
  /// The classes must outlive it.
  explicit ClassFinder(std::span<const std::string> classes);

  std::int32_t operator()(double number);
  std::int32_t operator()(std::string_view name);

 private:
  std::span<const std::string> classes_;
  std::unordered_map<std::string, std::int32_t> by_name_;
  std::map<double, std::int32_t> by_number_;
  std::optional<Respellings> respellings_;
};

}  // namespace schuss
