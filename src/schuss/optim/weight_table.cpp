#include "schuss/optim/weight_table.h"

#include <algorithm>
#include <cmath>

namespace schuss {

WeightTable::WeightTable(const Layout& layout, std::size_t tensor_index, std::size_t row_width)
    : tensor(tensor_index),
      offset(layout.tensors().at(tensor).offset),
      size(layout.tensors()[tensor].size()),
      width(row_width),
      penalised(layout.tensors()[tensor].role == Role::kWeight) {}

SparseGradient::SparseGradient(const Layout& layout) : values_(layout.size()) {
  for (const Tensor& tensor : layout.tensors()) {
    parts_.push_back({WeightTable(layout, parts_.size(), 1), tensor.role != Role::kStatistic});
  }
}

void SparseGradient::touch(const WeightTable& table, const FeatureRow& x) {
  Touched& part = parts_[table.tensor];
  part.table.width = table.width;
  // Once the list is as long as the table, a sweep of the table is cheaper.
  part.whole |= x.indices == nullptr || (part.rows.size() + x.count) * table.width >= table.size;
  if (!part.whole) part.rows.insert(part.rows.end(), x.indices, x.indices + x.count);
}

void SparseGradient::touch_run(const WeightTable& table, std::uint32_t first, std::uint32_t end) {
  Touched& part = parts_[table.tensor];
  for (std::uint32_t row = first; !part.whole && row < end; ++row) part.rows.push_back(row);
}

void SparseGradient::touch_all() {
  for (Touched& part : parts_) part.whole = part.trained;
}

double SparseGradient::norm() {
  for (Touched& part : parts_) {
    std::sort(part.rows.begin(), part.rows.end());
    part.rows.erase(std::unique(part.rows.begin(), part.rows.end()), part.rows.end());
  }
  double squares = 0;
  for_each_run([&](std::size_t first, std::size_t count, bool /*penalised*/) {
    for (const double value : values().subspan(first, count)) squares += value * value;
  });
  return std::sqrt(squares);
}

}  // namespace schuss
