#include "schuss/models/ensemble/trends.h"

#include <algorithm>
#include <numeric>

#include "schuss/optim/sample.h"

namespace schuss::ensemble {
namespace {

// For each row of the table, how many of these examples use it.
std::vector<float> uses_of_table(const Embedding& embedding, const Examples& examples,
                                 std::span<const RowIndex> rows) {
  Embedding::Found found(embedding, 1);
  Buffer<float> ones(embedding.stride());
  std::ranges::fill(ones, 1.0F);
  Buffer<float> sums(embedding.table_size());
  for (const RowIndex& row : rows) {
    embedding.find(examples, {&row, 1}, found);
    embedding.add_gradient(examples, {&row, 1}, found, ones.data(), sums.data());
  }
  std::vector<float> uses(embedding.table_rows());
  for (std::size_t k = 0; k < uses.size(); ++k) uses[k] = sums[k * kEmbeddingWidth];
  return uses;
}

// How much a member's scores rise, in sum, on the way to each knot from the one before, for rows
// near there.
std::vector<float> local_effects(const Ensemble& model, const Member& member,
                                 std::span<const float> weights, const Examples& examples,
                                 std::span<const RowIndex> rows, std::span<const float> uses) {
  const Embedding& embedding = model.embedding();
  const Buffer<float> table = member.table(embedding, weights.data());
  Buffer<float> slopes(table.size());
  Buffer<float> unwanted(weights.size());
  Pass pass(embedding, member, Pass::kMostRows);
  const std::array<std::uint32_t, Pass::kMostRows> keys = {};
  for (std::size_t first = 0; first < rows.size(); first += Pass::kMostRows) {
    const std::size_t count = std::min(Pass::kMostRows, rows.size() - first);
    const Pass::Dropout none = {0, std::span(keys).first(count)};
    pass.take(examples, rows.subspan(first, count));
    std::ranges::fill(pass.forward(member, weights.data(), table.data(), none), 1.0F);
    pass.backward(member, weights.data(), none, unwanted.data(), slopes.data());
  }
  std::vector<float> rises(uses.size());
  for (const Embedding::Slot& slot : embedding.slots()) {
    for (std::size_t k = slot.first_row + 1; k < slot.first_row + slot.field.knots.size(); ++k) {
      for (std::size_t i = k * kEmbeddingWidth; i < k * kEmbeddingWidth + slot.inputs; ++i) {
        const std::size_t before = i - kEmbeddingWidth;
        rises[k] += (slopes[i] + slopes[before]) * (table[i] - table[before]);
      }
      rises[k] /= std::max(uses[k] + uses[k - 1], 1e-3F);
    }
  }
  return rises;
}

// A weighted least-squares fit.
struct Line {
  double slope = 0;
  double explained = 0;  // The share of the variance.
};

Line line_through(std::span<const float> x, std::span<const float> y,
                  std::span<const float> weights) {
  const double total = std::reduce(weights.begin(), weights.end(), 1e-30);
  const double x_mean = std::inner_product(x.begin(), x.end(), weights.begin(), 0.0) / total;
  const double y_mean = std::inner_product(y.begin(), y.end(), weights.begin(), 0.0) / total;
  double xx = 0;
  double xy = 0;
  double yy = 0;
  for (std::size_t k = 0; k < x.size(); ++k) {
    xx += weights[k] * (x[k] - x_mean) * (x[k] - x_mean);
    xy += weights[k] * (x[k] - x_mean) * (y[k] - y_mean);
    yy += weights[k] * (y[k] - y_mean) * (y[k] - y_mean);
  }
  return xx * yy > 0 ? Line{xy / xx, xy * xy / (xx * yy)} : Line{};
}

// 0 up to `low`, and 1 from `high` on.
double ramp(double value, double low, double high) {
  return std::clamp((value - low) / (high - low), 0.0, 1.0);
}

// A time is sure to leave its range, so a rough line serves better there than none. But it must
// have lasted into the late rows.
double trend_of(const Embedding::Slot& slot, std::span<const float> effect,
                std::span<const float> uses) {
  const std::span<const float> knots = slot.field.knots;
  const Line whole = line_through(knots, effect, uses);
  if (!slot.field.drifts || whole.slope == 0)
    return whole.slope * ramp(whole.explained, 0.93, 0.98);
  const std::size_t first = slot.late_knot();
  const Line late = line_through(knots.subspan(first), effect.subspan(first), uses.subspan(first));
  return whole.slope * ramp(whole.explained, 0.7, 0.9) * ramp(late.slope / whole.slope, 0.25, 0.75);
}

}  // namespace

std::vector<bool> outrun_slots(const Embedding& embedding, const Examples& examples,
                               std::span<const RowIndex> rows) {
  const std::span<const Embedding::Slot> slots = embedding.valued_slots();
  std::vector<std::size_t> beyond(slots.size());
  Embedding::Found found(embedding, 1);
  for (const RowIndex row : rows) {
    const float* const values = embedding.values_of(examples, row, found);
    for (std::size_t j = 0; j < slots.size(); ++j)
      beyond[j] += std::abs(slots[j].excess(values[j])) > 0.01F ? 1 : 0;
  }
  std::vector<bool> outrun(slots.size());
  for (std::size_t j = 0; j < slots.size(); ++j) outrun[j] = 50 * beyond[j] > rows.size();
  return outrun;
}

void find_trends(const Ensemble& model, std::span<float> weights, const Examples& examples,
                 std::span<const RowIndex> rows, ThreadPool& pool) {
  constexpr std::size_t kSampleRows = 1024;
  const std::span<const Embedding::Slot> slots = model.embedding().valued_slots();
  const auto has_trend = [](const Embedding::Slot& slot) { return slot.field.has_trend; };
  if (!model.scores_move_together() || std::ranges::none_of(slots, has_trend)) return;
  Random random(0, Purpose::kHoldOut);
  const std::vector<RowIndex> sample = sample_of(rows, kSampleRows, random);
  const std::vector<float> uses = uses_of_table(model.embedding(), examples, sample);
  const std::vector<bool> outrun = outrun_slots(model.embedding(), examples, sample);
  std::vector<std::vector<float>> rises(model.voters().size());
  pool.run(rises.size(), [&](std::size_t m, int /*thread*/) {
    rises[m] = local_effects(model, model.voters()[m], weights, examples, sample, uses);
  });
  const float share =
      weights[model.shared().calibration] / static_cast<float>(rises.size() * model.scores());
  for (std::size_t j = 0; j < slots.size(); ++j) {
    const Embedding::Slot& slot = slots[j];
    float& slope = weights[model.shared().slopes + j] = 0;
    if (!has_trend(slot) || outrun[j]) continue;
    std::vector<float> effect(slot.field.knots.size());
    for (std::size_t k = 1; k < effect.size(); ++k) {
      effect[k] = effect[k - 1];
      for (const std::vector<float>& own : rises) effect[k] += share * own[slot.first_row + k];
    }
    slope = static_cast<float>(
        trend_of(slot, effect, std::span(uses).subspan(slot.first_row, effect.size())));
  }
}

}  // namespace schuss::ensemble
