// Applies the encodings of all columns to the rows of a data set.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "schuss/preprocess/table/column_encoding.h"

namespace schuss {

/// Past this many features, linear models and k-means leave small centres out of sparse rows, but
/// not out of dense ones. So a wider model must always get its rows in the form that it learnt
/// from.
inline constexpr std::size_t kNarrowRow = 256;

bool suits_sparse_rows(std::span<const ColumnEncoding> columns, const Dataset& data);

/// `data` has just these columns, in their order. `sparse` is the form of the training rows, which
/// the result keeps wherever the form could change a prediction.
Examples encode_rows(std::span<const ColumnEncoding> columns, const Dataset& data,
                     std::optional<bool> sparse, ThreadPool& pool,
                     std::vector<std::string>& notices);

}  // namespace schuss
