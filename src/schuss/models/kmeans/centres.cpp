#include "schuss/models/kmeans/centres.h"

#include <algorithm>

#include "schuss/kernels/arrays.h"
#include "schuss/kernels/checks.h"
#include "schuss/kernels/multiply.h"

namespace schuss::kmeans {

Centres::Centres(const RowReader& reader, std::size_t count, ThreadPool& pool)
    : reader_(reader),
      count_(count),
      pool_(pool),
      tile_rows_(std::clamp<std::size_t>(
          (1 << 16) / (count + (reader.is_sparse() ? 0 : reader.columns())) / 8 * 8, 8, 256)),
      origin_(reader.columns()),
      shifted_(count * reader.columns()),
      table_(shifted_.size()),
      norms_(count),
      exact_norms_(count),
      tiles_(pool.threads()),
      scratch_(reader, pool) {}

void Centres::set(const float* centres) {
  constexpr std::size_t kTaskValues = 1 << 14;
  const std::size_t features = reader_.columns();
  centres_ = centres;
  for (auto& norm : exact_norms_) norm.store(-1, std::memory_order_relaxed);
  if (!reader_.is_sparse()) std::copy_n(centres, features, origin_.data());
  pool_.run_ranges(count_, round_up(divide_up(kTaskValues, features), kAlignedFloats),
                   [&](std::size_t first, std::size_t count) {
                     for (std::size_t c = first; c < first + count; ++c) {
                       float* own = &shifted_[c * features];
                       std::copy_n(centres + c * features, features, own);
                       kernels::blend(2, origin_.data(), -2, own, features);
                       norms_[c] = kernels::dot(own, own, features) / 4;
                     }
                     kernels::transpose(count, features, &shifted_[first * features], features,
                                        &table_[first], count_);
                   });
}

void Centres::measure(std::span<const RowIndex> rows,
                      const std::function<void(std::size_t, std::span<const float>)>& use) {
  pool_.run(divide_up(rows.size(), tile_rows_), [&](std::size_t task, int thread) {
    Tile& tile = tiles_[thread];
    if (tile.distances.empty()) {
      tile = {Buffer<float>(reader_.is_sparse() ? 0 : tile_rows_ * reader_.columns()),
              Buffer<float>(tile_rows_ * count_)};
    }
    const std::size_t first = task * tile_rows_;
    const auto own = rows.subspan(first, std::min(tile_rows_, rows.size() - first));
    if (reader_.is_sparse()) {
      measure_sparse(own, tile, scratch_[thread]);
    } else {
      measure_dense(own, tile);
    }
    const auto distances = std::span(tile.distances).first(own.size() * count_);
    refine(own, distances, scratch_[thread]);
    use(first, distances);
  });
}

void Centres::find_nearest(std::span<const RowIndex> rows, std::span<Nearest> nearest) {
  measure(rows, [&](std::size_t first, std::span<const float> distances) {
    kernels::least_of_rows({distances.size() / count_, count_}, distances.data(), &nearest[first]);
  });
}

// The error is about 2^-22 of |c - origin|^2, so what is left alone has three good digits.
void Centres::refine(std::span<const RowIndex> rows, std::span<float> distances,
                     RowReader::Scratch& scratch) {
  constexpr float kBlurred = 0x1p-12F;
  const float widest = kBlurred * kernels::largest_magnitude(norms_.data(), count_);
  unsigned any = 0;  // A loop with no early exit can use vectors.
  for (const float distance : distances) any |= static_cast<unsigned>(distance < widest);
  for (std::size_t i = 0; any != 0 && i < rows.size(); ++i) {
    for (std::size_t c = 0; c < count_; ++c) {
      float& distance = distances[i * count_ + c];
      if (distance >= kBlurred * norms_[c]) continue;
      distance = static_cast<float>(exact_distance(reader_.read(rows[i], scratch), c));
    }
  }
}

double Centres::exact_distance(const kernels::FeatureRow& x, std::size_t centre) {
  const std::span<const float> c(centres_ + centre * reader_.columns(), reader_.columns());
  double sum = 0;
  if (x.indices == nullptr) {
    for (std::size_t j = 0; j < c.size(); ++j)
      sum += double{x.values[j] - c[j]} * (x.values[j] - c[j]);
    return sum;
  }
  sum = exact_norms_[centre].load(std::memory_order_relaxed);
  if (sum < 0) {  // Threads that get here together all find the same.
    sum = 0;
    for (const double value : c) sum += value * value;
    exact_norms_[centre].store(sum, std::memory_order_relaxed);
  }
  for (std::size_t i = 0; i < x.count; ++i) {
    const double value = x.values[i];
    sum += value * (value - 2.0 * c[x.indices[i]]);
  }
  return std::max(sum, 0.0);
}

void Centres::measure_dense(std::span<const RowIndex> rows, Tile& tile) const {
  const std::size_t features = reader_.columns();
  kernels::subtract_from_rows({rows.size(), features}, reader_.read_dense(rows, tile.rows.data()),
                              origin_.data(), tile.rows.data());
  const bool by_dots = kernels::prefers_transposed(count_, features);
  const kernels::Product product = {
      .m = rows.size(),
      .n = count_,
      .k = features,
      .a = {tile.rows.data(), features},
      .b = {by_dots ? shifted_.data() : table_.data(), by_dots ? features : count_},
      .c = {tile.distances.data(), count_},
      .bias = norms_.data()};
  (by_dots ? kernels::multiply_transposed : kernels::multiply)(product);
  kernels::add_squared_norms({rows.size(), features}, tile.rows.data(), count_,
                             tile.distances.data());
}

void Centres::measure_sparse(std::span<const RowIndex> rows, Tile& tile,
                             RowReader::Scratch& scratch) const {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    reader_.prefetch(rows, i);
    const kernels::FeatureRow x = reader_.read(rows[i], scratch);
    float* distances = &tile.distances[i * count_];
    std::copy(norms_.begin(), norms_.end(), distances);
    kernels::add_scores(x, table_.data(), count_, {}, distances);
    kernels::add_squared_norms({1, x.count}, x.values, count_, distances);
  }
}

}  // namespace schuss::kmeans
