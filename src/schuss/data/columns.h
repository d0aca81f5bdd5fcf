// Treats tables and matrices alike, as columns.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "schuss/base/thread_pool.h"
#include "schuss/data/dataset.h"

namespace schuss {

/// Throws Error for images.
std::size_t columns_in(const Dataset& data);

std::string matrix_column_name(std::size_t column, std::size_t first_index);

/// `data` with exactly `count` columns. A table's are put in the order of `names`, if there are
/// any, with an ignored column for each that it lacks. Throws Error if other counts differ.
Dataset in_column_order(Dataset data, std::span<const std::string> names, std::size_t count);

/// Renumbers a LIBSVM file's columns as those of the training file, and drops the others.
void match_indices(Dataset& data, std::uint32_t first_index, std::size_t columns, ThreadPool& pool,
                   std::vector<std::string>& notices);

/// Whether any value is larger in size than `bound`.
bool any_beyond(std::span<const float> values, float bound);

/// Drops the doubles of a sparse matrix, and of a dense one with more values than `most_doubles`.
void round_to_floats(Dataset& data, std::size_t most_doubles);

/// A value of a matrix, or of a table of numbers, with all the digits that are known.
double number_at(const Dataset& data, std::size_t row, std::size_t column);

/// The non-zeros of a matrix, or of a table of numbers. Missing values become zeros.
SparseMatrix as_sparse(const Dataset& data, ThreadPool& pool);

}  // namespace schuss
