// How messages speak of labels.
#pragma once

#include <string>
#include <string_view>

#include "schuss/data/dataset.h"

namespace schuss {

/// `name` is that of their column, and may be empty.
std::string labels_called(const std::string& name);

/// A row's label, or its several.
std::string label_text(const Labels& labels, std::size_t row);

std::string unseen_labels_notice(const Dataset& data, const std::string& column,
                                 std::string_view example, std::size_t rows);

}  // namespace schuss
