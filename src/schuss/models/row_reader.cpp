#include "schuss/models/row_reader.h"

#include <algorithm>
#include <cmath>

#include "schuss/kernels/arrays.h"
#include "schuss/kernels/columns.h"
#include "schuss/preprocess/field.h"
#include "schuss/preprocess/table/row_encoder.h"

namespace schuss {

using kernels::FeatureRow;

namespace {

bool are_consecutive(std::span<const RowIndex> rows) {
  RowIndex gaps = 0;
  for (std::size_t i = 1; i < rows.size(); ++i) gaps |= rows[i] - rows[i - 1] - 1;
  return gaps == 0;
}

}  // namespace

Scaling applied_scaling(const Scaling& scaling, std::size_t features) {
  constexpr float kLeastCentre = 0.5;
  Scaling applied = {std::vector<float>(features, 0), std::vector<float>(features, 1)};
  const std::size_t entries = std::max(scaling.centre.size(), scaling.scale.size());
  if (entries == 0) return applied;
  const std::size_t plane = features / entries;
  for (std::size_t entry = 0; entry < entries; ++entry) {
    const float scale = scaling.scale.empty() ? 1 : scaling.scale[entry];
    const float centre = scaling.centre.empty() ? 0 : scaling.centre[entry];
    std::fill_n(&applied.scale[entry * plane], plane, scale);
    if (entries <= kNarrowRow || std::abs(centre * scale) >= kLeastCentre) {
      std::fill_n(&applied.centre[entry * plane], plane, centre);
    }
  }
  return applied;
}

RowReader::RowReader(const Examples& examples) : examples_(examples) {
  const auto use_dense = [&](const auto& values, std::size_t columns) {
    columns_ = columns;
    dense_bytes_ = reinterpret_cast<const char*>(values.data());
    row_bytes_ = columns * sizeof values[0];
  };
  if (const auto* images = std::get_if<Images>(&examples.features)) {
    std::visit([&](const auto& pixels) { use_dense(pixels, images->shape.size()); },
               images->pixels);
    plane_ = images->shape.pixels();
  } else if (const auto* matrix = std::get_if<DenseMatrix>(&examples.features)) {
    use_dense(matrix->values, matrix->columns);
  } else {
    sparse_ = &std::get<SparseMatrix>(examples.features);
    columns_ = sparse_->columns;
    mean_entries_ = sparse_->indices.size() / std::max<std::size_t>(sparse_->rows, 1);
  }

  const bool bytes = sparse_ == nullptr && row_bytes_ == columns_;
  if (!bytes && examples.scaling.scale.empty() && examples.scaling.centre.empty()) return;
  scaling_ = applied_scaling(examples.scaling, columns_);
  scale_ = scaling_.scale.data();
  for (std::uint32_t column = 0; column < columns_; ++column) {
    if (scaling_.centre[column] != 0) centred_.push_back(column);
  }
}

RowReader::Profile RowReader::profile() const {
  std::vector<RowIndex> counted;
  for (RowIndex row = 0; row < examples_.weights.size(); ++row) {
    if (examples_.weights[row] > 0) counted.push_back(row);
  }
  const std::size_t rows = counted.empty() ? examples_.rows() : counted.size();
  const std::size_t samples = std::min<std::size_t>(rows, 256);
  const double share = 1 / std::max<double>(samples, 1);
  Scratch scratch(*this);
  Profile sums;
  for (std::size_t i = 0; i < samples; ++i) {
    const std::size_t place = i * rows / samples;
    const FeatureRow x = read(counted.empty() ? place : counted[place], scratch);
    sums.non_zeros += static_cast<double>(kernels::count_non_zero(x.values, x.count));
    sums.squared_norm += kernels::dot(x.values, x.values, x.count);
  }
  return {share * sums.non_zeros, share * sums.squared_norm};
}

void RowReader::read_dense(RowIndex row, float* out) const {
  const float* values = out;
  if (sparse_ != nullptr) {
    const FeatureRow entries = stored_entries(row);
    std::fill_n(out, columns_, 0.0F);
    for (std::size_t i = 0; i < entries.count; ++i) out[entries.indices[i]] = entries.values[i];
  } else if (row_bytes_ == columns_) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(dense_bytes_ + row * row_bytes_);
    for (std::size_t at = 0; at < columns_; at += plane_) {
      kernels::scale_bytes(bytes + at, plane_, scaling_.centre[at], scale_[at], out + at);
    }
    return;
  } else {
    values = reinterpret_cast<const float*>(dense_bytes_ + row * row_bytes_);
  }
  if (scale_ != nullptr) {
    kernels::scale_columns({1, columns_}, values, scaling_.centre.data(), scale_, nullptr, out);
  } else if (values != out) {
    std::copy_n(values, columns_, out);
  }
}

const float* RowReader::read_dense(std::span<const RowIndex> rows, float* out) const {
  if (are_consecutive(rows) && row_bytes_ == columns_ * sizeof(float)) {
    const auto* values = reinterpret_cast<const float*>(dense_bytes_ + rows[0] * row_bytes_);
    if (scale_ == nullptr) return values;
    kernels::scale_columns({rows.size(), columns_}, values, scaling_.centre.data(), scale_, nullptr,
                           out);
    return out;
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    prefetch(rows, i);
    read_dense(rows[i], out + i * columns_);
  }
  return out;
}

std::optional<kernels::SparseRows> RowReader::stored_run(std::span<const RowIndex> rows) const {
  if (sparse_ == nullptr || scale_ != nullptr || !are_consecutive(rows)) return std::nullopt;
  return {
      {&sparse_->starts[rows[0]], sparse_->indices.data(), sparse_->values.data(), rows.size()}};
}

FeatureRow RowReader::assemble(RowIndex row, Scratch& scratch) const {
  if (scale_ == nullptr) {
    return {nullptr, reinterpret_cast<const float*>(dense_bytes_ + row * row_bytes_), columns_};
  }
  if (!is_sparse()) {
    read_dense(row, scratch.values.data());
    return {nullptr, scratch.values.data(), columns_};
  }
  return merge_centred(stored_entries(row), scratch);
}

FeatureRow RowReader::merge_centred(const FeatureRow& entries, Scratch& scratch) const {
  std::size_t count = 0;
  const auto put = [&](std::uint32_t column, float value) {
    scratch.indices[count] = column;
    scratch.values[count++] = (value - scaling_.centre[column]) * scale_[column];
  };
  std::size_t i = 0;
  for (const std::uint32_t column : centred_) {
    for (; i < entries.count && entries.indices[i] < column; ++i) {
      put(entries.indices[i], entries.values[i]);
    }
    put(column, i < entries.count && entries.indices[i] == column ? entries.values[i++] : 0);
  }
  for (; i < entries.count; ++i) put(entries.indices[i], entries.values[i]);
  return {scratch.indices.data(), scratch.values.data(), count};
}

double design_effect(const Examples& examples, std::span<const RowIndex> rows) {
  if (examples.weights.empty()) return 1;
  double sum = 0;
  double squares = 0;
  for (const RowIndex row : rows) {
    const double weight = examples.weights[row];
    sum += weight;
    squares += weight * weight;
  }
  return static_cast<double>(rows.size()) * squares / (sum * sum);
}

bool has_rare_features(const RowReader& reader) {
  constexpr double kNarrowColumns = 1024;
  constexpr double kRareShare = 0.1;
  const auto columns = static_cast<double>(reader.columns());
  const auto [non_zeros, squared_norm] = reader.profile();
  // All the words of a text share a squared length of 1, and a number or a category has about as
  // much to itself. So words can be told from other features however small the vocabulary is.
  const double other_features = std::max(squared_norm - 1, 0.0);
  const bool mostly_words =
      non_zeros > 1 + kWordsPerOtherColumn * other_features && 2 * non_zeros < columns;
  return mostly_words || (columns > kNarrowColumns && non_zeros < kRareShare * columns);
}

}  // namespace schuss
