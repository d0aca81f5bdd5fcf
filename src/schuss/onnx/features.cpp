#include "schuss/onnx/features.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/preprocess/matrix_scaling.h"

namespace schuss::onnx {
namespace {

Name add_image_features(const Json& encoder, Shape shape, Graph& graph) {
  Name x =
      graph.input("input", Type::kFloat, std::vector{shape.channels, shape.height, shape.width});
  if (!encoder.contains("scale")) return x;
  const auto for_channels = [&](const char* key) {
    return graph.constant<float>(encoder.at(key).get<std::vector<float>>(),
                                 std::vector<std::size_t>{shape.channels, 1, 1}, key);
  };
  return graph("Mul", {graph("Sub", {x, for_channels("centre")}), for_channels("scale")});
}

Name add_matrix_features(const Json& encoder, std::size_t columns, Graph& graph) {
  Name x = graph.input("input", Type::kFloat, {&columns, 1});
  const Name finite = graph("Less", {graph("Abs", {x}), graph.scalar(HUGE_VALF)});
  x = graph("Where", {finite, x, graph.scalar(0.0F)});
  const std::vector<float> factors = matrix_factors(encoder);
  if (factors.empty()) return x;
  if (encoder.at("rule") == "magnitudes") {
    return damped(graph("Mul", {x, graph.list(factors)}), kMagnitudeKnee, kLargestMagnitude, graph);
  }
  return unit_rows(graph("Mul", {damped(x, 1, HUGE_VALF, graph), graph.list(factors)}), graph);
}

}  // namespace

Name damped(const Name& x, float knee, float largest, Graph& graph) {
  const Name size = graph("Min", {graph("Abs", {x}), graph.scalar(largest)});
  const Name straight = graph("Min", {size, graph.scalar(knee)});
  const Name bent =
      graph("Log", {graph("Add", {graph("Sub", {size, straight}), graph.scalar(1.0F)})});
  return graph("Mul", {graph("Sign", {x}), graph("Add", {straight, bent})});
}

Name unit_rows(const Name& x, Graph& graph) {
  const Name length = graph("ReduceL2", {x}, {{"axes", Integers{1}}});
  return graph("Div", {x, graph("Max", {length, graph.scalar(1e-30F)})});
}

Name add_features(const Preprocessor& preprocessor, Graph& graph) {
  const Json encoder = preprocessor.to_json().at("features");
  const auto kind = encoder.at("kind").get<std::string>();
  if (kind == "images") return add_image_features(encoder, preprocessor.input_shape(), graph);
  if (kind == "matrix")
    return add_matrix_features(encoder, preprocessor.input_shape().size(), graph);
  if (kind == "columns") return add_column_features(encoder, preprocessor.layout(), graph);
  throw Error("preprocessing of the kind {} cannot be exported to ONNX", quote(kind));
}

}  // namespace schuss::onnx
