#include "schuss/models/ensemble/embedding.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "schuss/base/prefetch.h"
#include "schuss/kernels/arrays.h"

namespace schuss::ensemble {
namespace {

using Vector = std::array<float, kEmbeddingWidth>;

// Each knot gets a weighted mean of all, in which a weight is the product of the ties on the way.
// Rows and columns of that matrix are scaled alike, so it is symmetric, and the gradient goes
// through the same function.
void smooth(const Embedding::Slot& slot, float* rows, std::vector<Vector>& from_above) {
  const std::vector<float>& ties = slot.field.ties;
  from_above.resize(slot.scales.size());
  Vector sum = {};
  for (std::size_t k = slot.scales.size(); k-- > 0;) {
    from_above[k] = sum;
    const float tie = k > 0 ? ties[k - 1] : 0;
    for (std::size_t i = 0; i < kEmbeddingWidth; ++i)
      sum[i] = tie * (sum[i] + slot.scales[k] * rows[k * kEmbeddingWidth + i]);
  }
  for (std::size_t k = 0; k < slot.scales.size(); ++k, rows += kEmbeddingWidth) {
    const float scale = slot.scales[k];
    const float tie = k < ties.size() ? ties[k] : 0;
    Vector result;
    for (std::size_t i = 0; i < kEmbeddingWidth; ++i) {
      sum[i] += scale * rows[i];
      result[i] = scale * (sum[i] + from_above[k][i]);
      sum[i] *= tie;
    }
    std::ranges::copy(result, rows);
  }
}

void scale_rows(const Embedding::Slot& slot, bool stationary, float* rows) {
  const float scale = stationary && slot.field.drifts ? 0 : slot.field.relevance;
  if (scale != 1) kernels::scale(scale, rows, slot.rows * kEmbeddingWidth);
}

// One over the root of each knot's total weight.
void set_scales(Embedding::Slot& slot) {
  slot.scales.assign(slot.field.knots.size(), 1);
  std::vector<float> totals(slot.scales.size() * kEmbeddingWidth, 1);
  std::vector<Vector> scratch;
  smooth(slot, totals.data(), scratch);
  for (std::size_t k = 0; k < slot.scales.size(); ++k)
    slot.scales[k] = 1 / std::sqrt(totals[k * kEmbeddingWidth]);
}

// Each component but the first starts as a wave over the knots, of about as many half periods.
void start_waves(const Embedding::Slot& slot, float* rows, Random& random) {
  constexpr double kAmplitude = 0.8;
  constexpr double kTurnPerComponent = 0.8 * std::numbers::pi;
  const std::size_t knots = slot.field.knots.size();
  for (std::size_t i = 1; i < slot.inputs; ++i) {
    const double turn = kTurnPerComponent * (static_cast<double>(i) + random.uniform(-0.5, 0.5));
    const double phase = random.uniform(0, 2 * std::numbers::pi);
    const auto wave = [&](std::size_t k) {
      return std::cos(phase + turn * (static_cast<double>(k) + 0.5) / static_cast<double>(knots));
    };
    double mean = 0;
    for (std::size_t k = 0; k < knots; ++k) mean += wave(k) / static_cast<double>(knots);
    for (std::size_t k = 0; k < knots; ++k)
      rows[k * kEmbeddingWidth + i] = static_cast<float>(kAmplitude * (wave(k) - mean));
    rows[knots * kEmbeddingWidth + i] = static_cast<float>(kAmplitude * random.uniform(-1, 1));
  }
}

// A few levels start as indicators. More start at random, and the nearer to zero the more there
// are, as each then has fewer rows to undo its start. The last level, for unlisted values, starts
// at zero.
void start_levels(const Embedding::Slot& slot, float* rows, Random& random) {
  const std::size_t levels = slot.rows - 1;
  const double share = 1 / static_cast<double>(levels);
  for (std::size_t level = 0; level < levels; ++level) {
    for (std::size_t i = 0; i < slot.inputs; ++i) {
      rows[level * kEmbeddingWidth + i] = static_cast<float>(
          levels <= slot.inputs + 1 ? (level == i ? 1 : 0) - share : 4 * share * random.normal());
    }
  }
}

}  // namespace

Embedding::Found::Found(const Embedding& embedding, std::size_t examples)
    : rows(examples * embedding.padded_),
      fractions(examples * embedding.padded_),
      values(embedding.padded_) {}

Embedding::Embedding(std::span<const Field> fields, std::size_t most_inputs) {
  for (const bool texts : {false, true}) {
    valued_ = slots_.size();
    std::size_t feature = 0;
    for (const Field& field : fields) {
      if ((field.kind == Field::kText) == texts) add_slot(field, feature, most_inputs);
      feature += field.features();
    }
  }
  ++table_rows_;  // Interpolation reads one row further.
  lay_out_places();
}

// So many distinct values span one dimension less.
void Embedding::add_slot(const Field& field, std::size_t feature, std::size_t most_inputs) {
  const bool is_number = field.kind == Field::kNumber;
  const std::size_t rows = is_number ? field.knots.size() + 1 : field.levels;
  const std::size_t distinct = is_number && field.has_gaps ? rows : rows - 1;
  const std::size_t inputs = field.kind == Field::kText
                                 ? kEmbeddingWidth
                                 : std::clamp<std::size_t>(distinct, 2, most_inputs + 1) - 1;
  slot_numbers_.resize(std::max(slot_numbers_.size(), feature + field.features()));
  std::fill_n(slot_numbers_.data() + feature, field.features(), slots_.size());
  slots_.push_back({field, feature, table_rows_, rows, inputs_, inputs});
  set_scales(slots_.back());
  table_rows_ += rows;
  inputs_ += inputs;
}

void Embedding::lay_out_places() {
  padded_ = round_up(valued_, kAlignedFloats);
  depths_.resize(padded_ / kAlignedFloats);
  for (std::size_t j = 0; j < valued_; ++j) {
    const std::size_t knots = slots_[j].field.knots.size();
    std::uint32_t& depth = depths_[j / kAlignedFloats];
    depth = std::max(depth, static_cast<std::uint32_t>(knots / 2 * 2));
  }
  knots_.resize(padded_ * std::ranges::max(depths_));
  slopes_ = knots_;
  direct_ = last_ = gap_ = std::vector<float>(padded_);
  first_.resize(padded_);
  for (std::size_t j = 0; j < valued_; ++j) {
    const Slot& slot = slots_[j];
    const std::vector<float>& knots = slot.field.knots;
    for (std::size_t k = 0; k + 1 < knots.size(); ++k) {
      knots_[k * padded_ + j] = knots[k];
      slopes_[k * padded_ + j] = 1 / (knots[k + 1] - knots[k]);
    }
    direct_[j] = knots.empty() ? 1 : 0;
    gap_[j] = static_cast<float>(slot.rows - 1);
    last_[j] = knots.empty() ? gap_[j] : gap_[j] - 1;
    first_[j] = static_cast<std::int32_t>(slot.first_row);
    starts_.push_back(static_cast<std::uint32_t>(slot.first_input));
  }
}

bool Embedding::has_drift() const {
  return std::ranges::any_of(slots_, [](const Slot& slot) { return slot.field.drifts; });
}

void Embedding::initialize(float* weights, Random& random) const {
  for (const Slot& slot : slots_) {
    float* const rows = weights + slot.first_row * kEmbeddingWidth;
    if (slot.field.kind == Field::kNumber) start_waves(slot, rows, random);
    if (slot.field.kind == Field::kCategory) start_levels(slot, rows, random);
  }
}

void Embedding::make_table(const float* weights, bool stationary, float* table) const {
  std::copy_n(weights, table_size(), table);
  thread_local std::vector<Vector> scratch;
  for (const Slot& slot : slots_) {
    const std::vector<float>& knots = slot.field.knots;
    float* const rows = table + slot.first_row * kEmbeddingWidth;
    smooth(slot, rows, scratch);
    for (std::size_t k = 0; k < knots.size(); ++k) rows[k * kEmbeddingWidth] += knots[k];
    scale_rows(slot, stationary, rows);
  }
}

void Embedding::drain_gradient(float* table_gradient, bool stationary,
                               float* weight_gradient) const {
  thread_local std::vector<Vector> scratch;
  for (const Slot& slot : slots_) {
    float* const rows = table_gradient + slot.first_row * kEmbeddingWidth;
    smooth(slot, rows, scratch);
    scale_rows(slot, stationary, rows);
    for (std::size_t i = slot.inputs; i < kEmbeddingWidth; ++i) {
      for (std::size_t k = 0; k < slot.rows; ++k) rows[k * kEmbeddingWidth + i] = 0;
    }
  }
  kernels::drain(1, table_gradient, weight_gradient, table_size());
}

const float* Embedding::values_of(const Examples& examples, RowIndex row, Found& found) const {
  if (const auto* dense = std::get_if<DenseMatrix>(&examples.features))
    return &dense->values[row * dense->columns];
  const auto& sparse = std::get<SparseMatrix>(examples.features);
  const std::uint32_t* entry = sparse.indices.data() + sparse.starts[row];
  const std::uint32_t* const end = sparse.indices.data() + sparse.starts[row + 1];
  for (std::size_t j = 0; j < valued_; ++j) {
    while (entry != end && *entry < slots_[j].feature) ++entry;
    const bool stored = entry != end && *entry == slots_[j].feature;
    found.values[j] = stored ? sparse.values[entry - sparse.indices.data()] : 0;
  }
  return found.values.data();
}

void Embedding::find(const Examples& examples, std::span<const RowIndex> rows, Found& found) const {
  constexpr std::size_t kRowsAhead = 4;
  const kernels::Places places = {valued_,        padded_,        knots_.data(),
                                  slopes_.data(), depths_.data(), direct_.data(),
                                  last_.data(),   gap_.data(),    first_.data()};
  const auto* dense = std::get_if<DenseMatrix>(&examples.features);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (dense != nullptr && i + kRowsAhead < rows.size()) {
      const float* const coming = &dense->values[rows[i + kRowsAhead] * dense->columns];
      for (std::size_t j = 0; j <= padded_; j += kAlignedFloats) prefetch_line(coming + j);
    }
    kernels::find_places(places, values_of(examples, rows[i], found), &found.rows[i * padded_],
                         &found.fractions[i * padded_]);
  }
}

kernels::Lookups Embedding::lookups(const Found& found, std::size_t example) const {
  return {valued_, &found.rows[example * padded_], &found.fractions[example * padded_],
          starts_.data()};
}

void Embedding::look_up(const Examples& examples, std::span<const RowIndex> rows,
                        const Found& found, const float* table, float* inputs) const {
  for (std::size_t i = 0; i < rows.size(); ++i, inputs += stride()) {
    kernels::look_up(lookups(found, i), table, inputs);
    if (valued_ < slots_.size())
      std::fill(inputs + slots_[valued_].first_input, inputs + inputs_, 0.0F);
    for_each_term(examples, rows[i], [&](std::size_t input, std::size_t place, float value) {
      for (std::size_t c = 0; c < kEmbeddingWidth; ++c)
        inputs[input + c] += value * table[place + c];
    });
  }
}

void Embedding::add_gradient(const Examples& examples, std::span<const RowIndex> rows,
                             const Found& found, const float* input_gradient,
                             float* table_gradient) const {
  for (std::size_t i = 0; i < rows.size(); ++i, input_gradient += stride()) {
    kernels::add_lookup_gradient(lookups(found, i), input_gradient, table_gradient);
    for_each_term(examples, rows[i], [&](std::size_t input, std::size_t place, float value) {
      for (std::size_t c = 0; c < kEmbeddingWidth; ++c)
        table_gradient[place + c] += value * input_gradient[input + c];
    });
  }
}

}  // namespace schuss::ensemble
