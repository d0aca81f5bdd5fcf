#include "schuss/onnx/decision.h"

#include <fmt/core.h>

#include <cmath>

#include "schuss/pipeline/decision.h"

namespace schuss::onnx {
namespace {

const Attributes kAlongClasses = {{"axis", std::int64_t{1}}};

Name scaled_to_sum_of_one(const Name& x, Graph& graph) {
  return graph("Div", {x, graph("ReduceSum", {x, graph.list(Integers{1})})});
}

Name class_column(const Name& x, std::size_t index, Graph& graph) {
  return graph("Gather", {x, graph.scalar(static_cast<std::int64_t>(index))}, kAlongClasses);
}

// The best score under the modified Huber loss is 2p - 1. The tiny addend makes the classes equally
// likely if all of them come to 0.
Name huber_probabilities(Name scores, std::size_t classes, Graph& graph) {
  if (classes == 2) {
    const std::vector<float> signs = {0, 0, -1, 1};
    scores =
        graph("MatMul", {scores, graph.constant<float>(signs, std::vector<std::size_t>{2, 2})});
  }
  const Name one = graph.scalar(1.0F);
  const Name shares = graph("Add", {graph("Clip", {scores, graph.scalar(-1.0F), one}), one});
  return scaled_to_sum_of_one(graph("Max", {shares, graph.scalar(1e-30F)}), graph);
}

Name probabilities_of(const Decider& decider, const Name& scores, std::size_t classes,
                      Graph& graph) {
  Name shares = decider.has_log_odds() ? graph("Softmax", {scores}, kAlongClasses)
                                       : huber_probabilities(scores, classes, graph);
  if (decider.corrections().empty()) return shares;
  return scaled_to_sum_of_one(graph("Mul", {shares, graph.list(decider.corrections())}), graph);
}

// As Decider::choose_several.
void add_label_sets(const TrainedModel& trained, const Name& scores, Graph& graph,
                    std::map<std::string, std::string>& metadata) {
  const std::optional<double> threshold = trained.decision.threshold;
  const double odds = threshold ? *threshold / (1 - *threshold) : 1;
  Name bar = graph.scalar(static_cast<float>(std::log(odds)));
  if (threshold) {
    metadata["threshold"] = fmt::format("{}", *threshold);
  } else if (trained.preprocessor.least_labels() > 0) {
    const Name best =
        graph("GatherElements", {scores, graph("ArgMax", {scores}, kAlongClasses)}, kAlongClasses);
    bar = graph("Min", {bar, best});
  }
  const std::vector shape = {trained.model->outputs()};
  graph.output(graph("GreaterOrEqual", {scores, bar}), "labels", Type::kBoolean, shape);
  graph.output(graph("Sigmoid", {scores}), "probabilities", Type::kFloat, shape);
}

}  // namespace

void add_decision(const TrainedModel& trained, const Name& scores, Graph& graph,
                  std::map<std::string, std::string>& metadata) {
  if (trained.preprocessor.is_multi_label())
    return add_label_sets(trained, scores, graph, metadata);
  const Decider decider(trained);
  const std::vector<std::string>& classes = trained.preprocessor.classes();
  const auto& [positive, threshold] = trained.decision;
  const Name probabilities =
      decider.has_probabilities() ? probabilities_of(decider, scores, classes.size(), graph) : "";

  Name choice;
  if (threshold) {
    const Name confidence = decider.has_probabilities()
                                ? class_column(probabilities, positive, graph)
                                : graph("Sub", {class_column(scores, positive, graph),
                                                class_column(scores, 1 - positive, graph)});
    const Name is_second = graph(positive == 1 ? "GreaterOrEqual" : "Less",
                                 {graph.cast(confidence, Type::kDouble), graph.scalar(*threshold)});
    choice = graph.cast(is_second, Type::kInteger);
    metadata["positive"] = classes[positive];
    metadata["threshold"] = fmt::format("{}", *threshold);
  } else {
    choice = graph("ArgMax", {scores}, {{"axis", std::int64_t{1}}, {"keepdims", std::int64_t{0}}});
  }
  if (classes.empty()) return graph.output(choice, "label", Type::kInteger, {});
  graph.output(graph("Gather", {graph.texts(classes), choice}), "label", Type::kString, {});
  if (decider.has_probabilities())
    graph.output(probabilities, "probabilities", Type::kFloat, std::vector{classes.size()});
}

}  // namespace schuss::onnx
