#include "schuss/onnx/ensemble.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "schuss/models/ensemble/forecast.h"
#include "schuss/models/ensemble/intervals.h"
#include "schuss/onnx/regression.h"

namespace schuss::onnx {
namespace {

using ensemble::Embedding;
using ensemble::kEmbeddingWidth;

class EnsembleWriter {
 public:
  EnsembleWriter(const ensemble::Ensemble& model, std::span<const float> weights,
                 const Name& fields, Graph& graph)
      : model_(model),
        weights_(weights),
        fields_(fields),
        graph_(graph),
        valued_(model.embedding().valued_slots()),
        texts_(model.embedding().slots().subspan(valued_.size())) {}

  Name write() {
    find_places();
    const ensemble::Ensemble::Shared& shared = model_.shared();
    Name scores = mean_of(model_.voters());
    if (model_.scores_move_together())
      scores = graph_(
          "Add",
          {scores, graph_("MatMul", {excess(), stored(shared.slopes, {valued_.size(), 1})})});
    if (weights_[shared.forecast] != 0) {
      const Name change = graph_("Sub", {mean_of(model_.forecasters()), scores});
      scores = graph_("Add", {scores, graph_("Mul", {change, forecast_share()})});
    }
    if (model_.is_regression()) return add_predictions(model_.head(), shifted(scores), graph_);
    if (model_.outputs() != 2) return scores;
    return graph_("Pad", {scores, graph_.list(Integers{0, 1, 0, 0})});  // The first class scores 0.
  }

 private:
  Name stored(std::size_t offset, const std::vector<std::size_t>& shape) {
    const std::size_t size =
        std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
    return graph_.constant<float>(weights_.subspan(offset, size), shape);
  }

  template <class T>
  Name for_each_slot(const auto& value_of) {
    std::vector<T> values;
    for (const Embedding::Slot& slot : valued_) values.push_back(static_cast<T>(value_of(slot)));
    return graph_.list(values);
  }

  Name pick(const Name& x, const Name& columns) {
    return graph_("Gather", {x, columns}, {{"axis", std::int64_t{1}}});
  }

  // As kernels::find_places, with the knots along a third axis.
  void find_places() {
    const Name given =
        pick(fields_, for_each_slot<std::int64_t>([](auto& slot) { return slot.feature; }));
    const Name missing = graph_("IsNaN", {given});
    values_ = graph_("Where", {missing, graph_.scalar(0.0F), given});
    std::size_t depth = 1;
    for (const Embedding::Slot& slot : valued_) depth = std::max(depth, slot.field.knots.size());
    std::vector<float> starts(valued_.size() * depth);
    std::vector<float> slopes(starts.size());
    for (std::size_t j = 0; j < valued_.size(); ++j) {
      const std::vector<float>& knots = valued_[j].field.knots;
      for (std::size_t k = 0; k + 1 < knots.size(); ++k) {
        starts[j * depth + k] = knots[k];
        slopes[j * depth + k] = 1 / (knots[k + 1] - knots[k]);
      }
    }
    const std::vector shape = {valued_.size(), depth};
    const Name last_axis = graph_.list(Integers{2});
    Name ramps = graph_(
        "Sub", {graph_("Unsqueeze", {values_, last_axis}), graph_.constant<float>(starts, shape)});
    ramps = graph_("Mul", {ramps, graph_.constant<float>(slopes, shape)});
    ramps = graph_("Clip", {ramps, graph_.scalar(0.0F), graph_.scalar(1.0F)});
    const Name direct = for_each_slot<float>([](auto& slot) { return slot.field.knots.empty(); });
    Name place =
        graph_("Add", {graph_("ReduceSum", {ramps, last_axis}, {{"keepdims", std::int64_t{0}}}),
                       graph_("Mul", {values_, direct})});
    place = graph_(
        "Where", {missing, for_each_slot<float>([](auto& slot) { return slot.rows - 1; }), place});
    const Name whole = graph_("Floor", {place});
    fractions_ = graph_("Unsqueeze", {graph_("Sub", {place, whole}), last_axis});
    rows_ = graph_("Add", {graph_.cast(whole, Type::kInteger),
                           for_each_slot<std::int64_t>([](auto& slot) { return slot.first_row; })});
    next_rows_ = graph_("Add", {rows_, graph_.scalar(std::int64_t{1})});
  }

  Name inputs_of(const ensemble::Member& member) {
    const Embedding& embedding = model_.embedding();
    const Buffer<float> values = member.table(embedding, weights_.data());
    const auto rows_of_table = [&](std::size_t first, std::size_t count) {
      return graph_.constant<float>(
          std::span(values).subspan(first * kEmbeddingWidth, count * kEmbeddingWidth),
          std::vector{count, kEmbeddingWidth});
    };
    const Name table = rows_of_table(0, valued_.back().first_row + valued_.back().rows + 1);
    const Name low = graph_("Gather", {table, rows_});
    const Name rise = graph_("Sub", {graph_("Gather", {table, next_rows_}), low});
    Integers used;
    for (std::size_t j = 0; j < valued_.size(); ++j) {
      for (std::size_t i = 0; i < valued_[j].inputs; ++i)
        used.push_back(static_cast<std::int64_t>(j * kEmbeddingWidth + i));
    }
    std::vector<Name> parts = {
        pick(graph_("Flatten", {graph_("Add", {low, graph_("Mul", {fractions_, rise})})}),
             graph_.list(used))};
    for (const Embedding::Slot& text : texts_) {
      const Name terms = columns_of(fields_, text.feature, text.rows, graph_);
      parts.push_back(graph_("MatMul", {terms, rows_of_table(text.first_row, text.rows)}));
    }
    return graph_("Concat", parts, {{"axis", std::int64_t{1}}});
  }

  Name scores_of(const ensemble::Member& member) {
    Name x = inputs_of(member);
    for (const auto& [in, out, weight, bias] :
         std::span(member.layers).first(ensemble::Member::kHidden))
      x = graph_("Relu", {graph_("Gemm", {x, stored(weight, {in, out}), stored(bias, {out})})});
    const auto [in, out, weight, bias] = member.layers.back();
    return graph_("Gemm", {x, stored(weight, {out, in}), stored(bias, {out})},
                  {{"transB", std::int64_t{1}}});
  }

  Name mean_of(std::span<const ensemble::Member> members) {
    std::vector<Name> scores;
    for (const ensemble::Member& member : members) scores.push_back(scores_of(member));
    const Name baseline = stored(model_.shared().baseline, {model_.scores()});
    const Name change = graph_("Sub", {graph_("Mean", scores), baseline});
    return graph_("Add",
                  {graph_("Mul", {change, stored(model_.shared().calibration, {1})}), baseline});
  }

  // As ensemble::shift_quantiles. A target's own prediction has a shift of 0.
  Name shifted(const Name& scores) {
    const Regression& regression = model_.head().regression();
    const std::size_t levels = regression.quantiles.size();
    if (levels == 0) return scores;
    Integers firsts(model_.scores());
    Integers lasts(firsts.size());
    std::vector<float> shifts(firsts.size());
    for (std::size_t j = 0; j < regression.targets() * levels; ++j) {
      const std::size_t k = regression.targets() + j;
      firsts[k] = static_cast<std::int64_t>(regression.first_quantile(j / levels));
      lasts[k] = firsts[k] + static_cast<std::int64_t>(levels) - 1;
      shifts[k] = weights_[model_.shared().shifts + j];
    }
    const Name gap =
        graph_("Sub", {pick(scores, graph_.list(lasts)), pick(scores, graph_.list(firsts))});
    const Name spread =
        graph_("Add", {graph_("Abs", {gap}), graph_.scalar(ensemble::kLeastSpread)});
    return graph_("Add", {scores, graph_("Mul", {spread, graph_.list(shifts)})});
  }

  Name forecast_share() {
    const Name rates = for_each_slot<float>(
        [](auto& slot) { return slot.field.drifts ? 1 / ensemble::kFullDrift : 0; });
    const Name drift = graph_(
        "ReduceSum", {graph_("Mul", {graph_("Abs", {excess()}), rates}), graph_.list(Integers{1})});
    return graph_("Mul", {graph_("Min", {drift, graph_.scalar(1.0F)}),
                          stored(model_.shared().forecast, {1})});
  }

  // A missing value has become 0, the mean, which lies within the knots. A category's does not
  // count.
  Name excess() {
    const auto end = [&](bool upper) {
      return for_each_slot<float>([upper](auto& slot) {
        const std::vector<float>& knots = slot.field.knots;
        return knots.empty() ? 0 : upper ? knots.back() : knots.front();
      });
    };
    const Name within = graph_("Min", {graph_("Max", {values_, end(false)}), end(true)});
    const Name most = for_each_slot<float>([](auto& slot) { return slot.most_excess(); });
    const Name beyond = graph_("Max", {graph_("Sub", {values_, within}), graph_("Neg", {most})});
    return graph_("Min", {beyond, most});
  }

  const ensemble::Ensemble& model_;
  std::span<const float> weights_;
  const Name& fields_;
  Graph& graph_;
  std::span<const Embedding::Slot> valued_;
  std::span<const Embedding::Slot> texts_;
  Name values_, rows_, next_rows_, fractions_;
};

}  // namespace

Name add_ensemble(const ensemble::Ensemble& model, std::span<const float> weights,
                  const Name& fields, Graph& graph) {
  return EnsembleWriter(model, weights, fields, graph).write();
}

}  // namespace schuss::onnx
