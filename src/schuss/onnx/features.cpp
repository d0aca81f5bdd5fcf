#include "schuss/onnx/features.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "schuss/base/array_of.h"
#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/models/row_reader.h"
#include "schuss/preprocess/far_columns.h"
#include "schuss/preprocess/matrix_scaling.h"
#include "schuss/preprocess/occurring_columns.h"
#include "schuss/preprocess/table/number_encoding.h"

namespace schuss::onnx {
namespace {

// The standardised values of the far columns of `x`, and 0 where those are 0.
Name add_far_features(const Name& x, std::span<const FarColumn> columns, Graph& graph) {
  Integers places;
  std::vector<double> origins;
  std::vector<double> factors;
  for (const FarColumn& far : columns) {
    places.push_back(far.column);
    origins.push_back(far.origin);
    factors.push_back(far.factor);
  }
  const Name own = graph.cast(graph("Gather", {x, graph.list(places)}, {{"axis", std::int64_t{1}}}),
                              Type::kDouble);
  const Name z = graph("Mul", {graph("Sub", {own, graph.list(origins)}), graph.list(factors)});
  const Name present = graph("Greater", {graph("Abs", {own}), graph.scalar(0.0)});
  return graph("Where", {present, graph.cast(z, Type::kFloat), graph.scalar(0.0F)});
}

Name add_matrix_features(const Json& encoder, Graph& graph) {
  const auto columns = encoder.at("columns").get<std::size_t>();
  const std::vector<float> factors = matrix_factors(encoder);
  const std::vector<FarColumn> far = load_far_columns(encoder);
  const bool doubles = std::ranges::any_of(far, [&](const FarColumn& column) {
    return factors.empty() || needs_origin(column.origin, 1 / column.factor);
  });
  const std::optional<OccurringColumns> occurring = OccurringColumns::load(encoder);
  const std::size_t width = occurring ? occurring->source_columns : columns;
  Name given = graph.input("input", doubles ? Type::kDouble : Type::kFloat, {&width, 1});
  if (occurring) {
    const Integers places(occurring->places.begin(), occurring->places.end());
    given = graph("Gather", {given, graph.list(places)}, {{"axis", std::int64_t{1}}});
  }
  if (factors.empty() && doubles) {
    std::vector<double> origins(columns);
    for (const FarColumn& column : far) origins[column.column] = column.origin;
    given = graph("Sub", {given, graph.list(origins)});
  }
  Name x = doubles ? graph.cast(given, Type::kFloat) : given;
  const Name finite = graph("Less", {graph("Abs", {x}), graph.scalar(HUGE_VALF)});
  x = graph("Where", {finite, x, graph.scalar(0.0F)});
  if (factors.empty()) return x;
  if (encoder.at("rule") == "counts")
    return unit_rows(graph("Mul", {damped(x, 1, HUGE_VALF, graph), graph.list(factors)}), graph);
  x = graph("Mul", {x, graph.list(factors)});
  if (!far.empty()) {
    const Name usable = doubles ? graph("Where", {finite, given, graph.scalar(0.0)})
                                : graph("Where", {finite, given, graph.scalar(0.0F)});
    x = graph("Concat", {x, add_far_features(usable, far, graph)}, {{"axis", std::int64_t{1}}});
  }
  return damped(x, kMagnitudeKnee, kLargestMagnitude, graph);
}

}  // namespace

Name add_image_input(Shape shape, Graph& graph) {
  return graph.input("input", Type::kFloat, std::vector{shape.channels, shape.height, shape.width});
}

Name scaled_images(const Name& x, const Scaling& scaling, Graph& graph) {
  if (scaling.scale.empty()) return x;
  const auto for_channels = [&](const std::vector<float>& values) {
    return graph.constant<float>(values, std::vector<std::size_t>{values.size(), 1, 1});
  };
  return graph("Mul",
               {graph("Sub", {x, for_channels(scaling.centre)}), for_channels(scaling.scale)});
}

Scaling image_scaling(const Preprocessor& preprocessor) {
  const Json encoder = preprocessor.to_json().at("features");
  return {encoder.value("centre", std::vector<float>()),
          encoder.value("scale", std::vector<float>())};
}

Name damped(const Name& x, float knee, float largest, Graph& graph) {
  const Name size = graph("Min", {graph("Abs", {x}), graph.scalar(largest)});
  const Name straight = graph("Min", {size, graph.scalar(knee)});
  const Name bent =
      graph("Log", {graph("Add", {graph("Sub", {size, straight}), graph.scalar(1.0F)})});
  return graph("Mul", {graph("Sign", {x}), graph("Add", {straight, bent})});
}

Name unit_rows(const Name& x, Graph& graph) {
  const Name length = graph("Sqrt", {graph.sum_of_squares(x)});
  return graph("Div", {x, graph("Max", {length, graph.scalar(1e-30F)})});
}

Name add_features(const Preprocessor& preprocessor, Graph& graph,
                  std::vector<std::string>& notices) {
  const Json encoder = preprocessor.to_json().at("features");
  const auto kind = encoder.at("kind").get<std::string>();
  if (kind == "images") {
    return scaled_images(add_image_input(preprocessor.input_shape(), graph),
                         image_scaling(preprocessor), graph);
  }
  if (kind == "matrix") return add_matrix_features(encoder, graph);
  if (kind == "columns") return add_column_features(encoder, preprocessor, graph, notices);
  throw Error("preprocessing of the kind {} cannot be exported to ONNX", quote(kind));
}

}  // namespace schuss::onnx
