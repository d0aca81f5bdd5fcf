#include "schuss/onnx/regression.h"

namespace schuss::onnx {
namespace {

Name offsets_of(const Regression::Offset& offset, Graph& graph) {
  Name x = graph.input(offset.column, Type::kDouble, {});
  if (offset.is_exposure) x = graph("Log", {x});
  return graph("Unsqueeze", {graph.cast(x, Type::kFloat), graph.list(Integers{1})});
}

// By odd-even transposition, in which each round orders all pairs of neighbours of one parity.
Name sorted_rows(Name x, std::size_t width, Graph& graph) {
  for (std::size_t round = 0; round < width; ++round) {
    Integers partners(width);
    Integers places(width);  // In the lesser values of the pairs, and then the greater.
    for (std::size_t k = 0; k < width; ++k) {
      const bool is_left = k % 2 == round % 2;
      partners[k] =
          static_cast<std::int64_t>(is_left ? std::min(k + 1, width - 1) : k - (k > 0 ? 1 : 0));
      places[k] = static_cast<std::int64_t>(is_left ? k : width + k);
    }
    const Attributes across = {{"axis", std::int64_t{1}}};
    const Name other = graph("Gather", {x, graph.list(partners)}, across);
    const Name both = graph("Concat", {graph("Min", {x, other}), graph("Max", {x, other})}, across);
    x = graph("Gather", {both, graph.list(places)}, across);
  }
  return x;
}

}  // namespace

Name columns_of(const Name& x, std::size_t first, std::size_t count, Graph& graph) {
  const auto place = [&](std::size_t index) {
    return graph.list(Integers{static_cast<std::int64_t>(index)});
  };
  return graph("Slice", {x, place(first), place(first + count), place(1)});
}

Name add_predictions(const RegressionHead& head, Name scores, Graph& graph) {
  const Regression& regression = head.regression();
  std::vector<float> centres;
  std::vector<float> scales;
  for (std::size_t k = 0; k < head.scores(); ++k) {
    centres.push_back(static_cast<float>(head.centre(k)));
    scales.push_back(static_cast<float>(head.scale(k)));
  }
  Name x =
      graph("Add", {graph("Mul", {std::move(scores), graph.list(scales)}), graph.list(centres)});
  if (regression.offset) x = graph("Add", {x, offsets_of(*regression.offset, graph)});
  if (regression.loss.has_log_link()) {
    constexpr auto kLargest = static_cast<float>(TargetLoss::kLargestLog);
    x = graph("Exp", {graph("Clip", {x, graph.scalar(-kLargest), graph.scalar(kLargest)})});
  }
  const std::size_t levels = regression.quantiles.size();
  if (levels < 2) return x;
  std::vector<Name> parts = {columns_of(x, 0, regression.targets(), graph)};
  for (std::size_t t = 0; t < regression.targets(); ++t) {
    const Name quantiles = columns_of(x, regression.first_quantile(t), levels, graph);
    parts.push_back(sorted_rows(quantiles, levels, graph));
  }
  return graph("Concat", parts, {{"axis", std::int64_t{1}}});
}

}  // namespace schuss::onnx
