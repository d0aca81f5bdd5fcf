// Several labels to a row. In Labels, such a set is one name, so rows are stored, sampled and sent
// as any others are.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "schuss/data/labels.h"

namespace schuss {

/// Stands before each label in the name of a set. Alone, it names the empty set.
inline constexpr char kSetMark = '\x01';

inline bool is_label_set(std::string_view name) { return name.starts_with(kSetMark); }
bool has_label_sets(const Labels& labels);

/// Order and repeats make no difference.
std::string label_set_name(std::vector<std::string_view> labels);
/// A name that is no set is its own only label.
std::vector<std::string_view> labels_in(std::string_view name);

/// Takes each of a column's texts as a list, such as a,b or ["a", "b"]. A missing one is empty.
Labels split_labels(const Labels& labels, std::string_view separator);

}  // namespace schuss
