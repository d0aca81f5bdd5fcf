#include "schuss/onnx/export.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <numbers>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/io/file/atomic_file.h"
#include "schuss/models/left_out_centres.h"
#include "schuss/models/linear/linear_model.h"
#include "schuss/models/net/network.h"
#include "schuss/models/sparse_linear/model.h"
#include "schuss/onnx/decision.h"
#include "schuss/onnx/ensemble.h"
#include "schuss/onnx/features.h"
#include "schuss/onnx/regression.h"
#include "schuss/pipeline/decision.h"
#include "schuss/pipeline/pretrained/backbone.h"

namespace schuss::onnx {
namespace {

using net::LayerKind;

// The invisible characters that text loses before it is cut into words, such as soft hyphens.
constexpr const char* kIgnoredPattern =
    R"([\u00ad\u034f\u061c\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff])";

Attributes window_attributes(const net::LayerSpec& layer) {
  return {{"kernel_shape", Integers(2, static_cast<std::int64_t>(layer.size))},
          {"strides", Integers(2, static_cast<std::int64_t>(layer.stride))},
          {"pads", Integers(4, static_cast<std::int64_t>(layer.pad))}};
}

class ModelWriter {
 public:
  ModelWriter(const TrainedModel& trained, Graph& graph) : trained_(trained), graph_(graph) {
    for_each_tensor(trained, [this](std::string name, const Tensor& tensor, auto weights) {
      tensors_.try_emplace(std::move(name), &tensor, weights);
    });
  }

  Name features(std::vector<std::string>& notices) {
    const Preprocessor& preprocessor = trained_.preprocessor;
    const Backbone* backbone = Backbone::of(preprocessor.layout());
    if (backbone == nullptr) return add_features(preprocessor, graph_, notices);
    const Backbone::Parts& parts = backbone->parts();
    const Name x = scaled_images(add_image_input(parts.crop.shape, graph_), parts.scaling, graph_);
    return scaled_images(sequence(parts.frozen->architecture(), x, Backbone::kPrefix),
                         image_scaling(preprocessor), graph_);
  }

  Name network(const net::Network& network, Name x) {
    const Preprocessor& preprocessor = trained_.preprocessor;
    if (preprocessor.input_shape().pixels() == 1) x = graph_("Flatten", {x});
    const auto scores = [&](const Name& view) {
      const Name y = sequence(network.architecture(), view);
      return network.head() ? add_predictions(*network.head(), y, graph_) : y;
    };
    Name plain = scores(x);
    if (network.architecture().front().kind != LayerKind::kMirror) return plain;
    return graph_("Mean", {plain, scores(mirrored(x))});
  }

  Name linear(Name x) {
    x = affine("", as_row_reader_gives(x));
    const auto& model = dynamic_cast<const linear::LinearModel&>(*trained_.model);
    if (const auto& head = model.loss_function().head) return add_predictions(*head, x, graph_);
    if (trained_.model->layout().tensors().back().size() == trained_.model->outputs()) return x;
    return graph_("Pad", {x, graph_.list(Integers{0, 1, 0, 0})});  // The first class scores 0.
  }

  // Runtimes have no product with a sparse matrix, so the missing weights are written as zeros.
  Name with_some_weights(const sparse_linear::SparseLinearModel& model, const Name& features) {
    const std::vector<std::size_t> shape = {model.pairs().features(), model.outputs()};
    if (shape[0] * shape[1] * sizeof(float) > limits::kOnnxBytes) {
      throw Error(
          "this model cannot be exported: ONNX needs a weight for each of its {} features and {} "
          "classes, which is more than a file's limit of 2 GB",
          with_commas(shape[0]), with_commas(shape[1]));
    }
    const sparse_linear::Parts parts(model.layout(), std::span<const float>(trained_.weights));
    Buffer<float> all(shape[0] * shape[1]);
    for (std::size_t feature = 0; feature < shape[0]; ++feature) {
      model.pairs().for_each_weight(feature, [&](std::size_t k, std::size_t place) {
        all[feature * shape[1] + k] = parts.weights[place];
      });
    }
    const Name margins =
        graph_("Gemm", {as_row_reader_gives(features), graph_.constant<float>(all, shape, "weight"),
                        weights("bias")});
    const Name beyond = graph_("Relu", {graph_("Sub", {margins, number(sparse_linear::kKnee)})});
    return graph_("Sum", {graph_("Mul", {margins, weights("calibration.slope")}),
                          graph_("Mul", {beyond, weights("calibration.bend")}),
                          weights("calibration.shift")});
  }

  // Minus the squared distances, which are |x|^2 - 2 x.c + |c|^2. In floats, those terms would
  // swamp a small distance far from the origin.
  Name clusters(const Name& features) {
    const Name centres = graph_.cast(weights("centres"), Type::kDouble);
    const Name x = graph_.cast(as_row_reader_gives(features), Type::kDouble);
    const Name squares = graph_(
        "Add", {graph_.sum_of_squares(x), graph_("Transpose", {graph_.sum_of_squares(centres)})});
    return graph_.cast(graph_("Gemm", {x, centres, squares},
                              {{"transB", std::int64_t{1}}, {"alpha", 2.0F}, {"beta", -1.0F}}),
                       Type::kFloat);
  }

 private:
  Name as_row_reader_gives(const Name& features) {
    const Name x = graph_("Flatten", {features});
    const std::vector<float> left_out = centres_left_out(trained_.preprocessor);
    return left_out.empty() ? x : graph_("Add", {x, graph_.list(left_out)});
  }

  Name number(double value) { return graph_.scalar(static_cast<float>(value)); }

  Name mirrored(const Name& images) {
    const auto one = [&](std::int64_t value) { return graph_.list(Integers{value}); };
    return graph_("Slice", {images, one(-1), one(INT64_MIN), one(3), one(-1)});
  }

  Name weights(const std::string& name) {
    if (written_.contains(name)) return written_.at(name);
    const auto [tensor, all] = tensors_.at(name);
    return written_[name] =
               graph_.constant<float>(tensor_values(*tensor, all), tensor->shape, name);
  }

  Name affine(const std::string& prefix, const Name& x) {
    return graph_("Gemm", {x, weights(prefix + "weight"), weights(prefix + "bias")},
                  {{"transB", std::int64_t{1}}});
  }

  Name sequence(const net::Architecture& layers, Name x, const std::string& prefix = "") {
    for (const net::LayerSpec& layer : layers) x = apply(layer, x, prefix);
    return x;
  }

  Name apply(const net::LayerSpec& layer, const Name& x, const std::string& prefix) {
    const auto own = [&](const char* part) { return weights(prefix + layer.name + "." + part); };
    switch (layer.kind) {  // With no default, the compiler names any kind that is left out.
      case LayerKind::kConv:
      case LayerKind::kWhiten:
        return graph_("Conv", {x, own("weight"), own("bias")}, window_attributes(layer));
      case LayerKind::kDense:
        return affine(prefix + layer.name + ".", x);
      case LayerKind::kMaxPool:
        return graph_("MaxPool", {x}, window_attributes(layer));
      case LayerKind::kAvgPool: {
        Attributes window = window_attributes(layer);
        window["count_include_pad"] = std::int64_t{1};
        return graph_("AveragePool", {x}, window);
      }
      case LayerKind::kGlobalMaxPool:
        return graph_("GlobalMaxPool", {x});
      case LayerKind::kGlobalAvgPool:
        return graph_("GlobalAveragePool", {x});
      case LayerKind::kBatchNorm:  // ONNX's default epsilon is ours.
        return graph_("BatchNormalization",
                      {x, own("weight"), own("bias"), own("running_mean"), own("running_var")});
      case LayerKind::kLayerNorm:  // Likewise.
        return graph_("LayerNormalization", {x, own("weight"), own("bias")},
                      {{"axis", std::int64_t{1}}});
      case LayerKind::kMirror:
      case LayerKind::kDropout:
      case LayerKind::kChannelDropout:
        return x;
      case LayerKind::kFlatten:
        return graph_("Flatten", {x});
      case LayerKind::kResidual:
        return graph_("Add",
                      {sequence(layer.shortcut, x, prefix), sequence(layer.inner, x, prefix)});
      case LayerKind::kRelu:
        return graph_("Relu", {x});
      case LayerKind::kLeakyRelu:
        return graph_("LeakyRelu", {x}, {{"alpha", static_cast<float>(layer.rate)}});
      case LayerKind::kElu:
        return graph_("Elu", {x});
      case LayerKind::kTanh:
        return graph_("Tanh", {x});
      case LayerKind::kSigmoid:
        return graph_("Sigmoid", {x});
      case LayerKind::kSilu:
        return graph_("Mul", {x, graph_("Sigmoid", {x})});
      case LayerKind::kGelu: {
        const Name erf = graph_("Erf", {graph_("Div", {x, number(std::numbers::sqrt2)})});
        return graph_("Mul", {graph_("Mul", {x, graph_("Add", {erf, number(1)})}), number(0.5)});
      }
    }
    throw Error("the layer {} cannot be exported to ONNX", to_text(layer));
  }

  const TrainedModel& trained_;
  Graph& graph_;
  std::map<std::string, Name> written_;  // The tensors that the graph has.
  std::map<std::string, std::pair<const Tensor*, std::span<const float>>> tensors_;
};

}  // namespace
}  // namespace schuss::onnx

namespace schuss {

std::string encode_onnx(const TrainedModel& trained, std::vector<std::string>* notices) {
  const Model& model = *trained.model;
  const auto* network = dynamic_cast<const net::Network*>(&model);
  const auto* ensemble = dynamic_cast<const ensemble::Ensemble*>(&model);
  const auto* sparse = dynamic_cast<const sparse_linear::SparseLinearModel*>(&model);
  const Task task = trained.preprocessor.task();
  if (network == nullptr && sparse == nullptr && ensemble == nullptr && task != Task::kClustering &&
      dynamic_cast<const linear::LinearModel*>(&model) == nullptr) {
    throw Error(
        "the model {} cannot be exported to ONNX; ensembles, networks, linear models and kmeans "
        "can",
        quote(model.spec()));
  }
  onnx::Graph graph;
  std::vector<std::string> unwanted;
  onnx::ModelWriter writer(trained, graph);
  const onnx::Name features = writer.features(notices != nullptr ? *notices : unwanted);
  onnx::Name result = network != nullptr ? writer.network(*network, features)
                      : ensemble != nullptr
                          ? onnx::add_ensemble(*ensemble, trained.weights, features, graph)
                      : sparse != nullptr         ? writer.with_some_weights(*sparse, features)
                      : task == Task::kClustering ? writer.clusters(features)
                                                  : writer.linear(features);
  const double origin = trained.preprocessor.target_origin();
  const onnx::Type type = origin != 0 ? onnx::Type::kDouble : onnx::Type::kFloat;
  if (origin != 0) result = graph("Add", {graph.cast(result, type), graph.scalar(origin)});

  std::map<std::string, std::string> metadata = {{"model", model.spec()},
                                                 {"ignored_pattern", onnx::kIgnoredPattern}};
  if (task == Task::kClassification)
    metadata["classes"] = to_text(Json(trained.preprocessor.classes()));
  if (const Regression& regression = trained.preprocessor.regression(); regression.scores() > 1)
    metadata["columns"] = to_text(Json(regression.score_names()));
  graph.output(result, task == Task::kRegression ? "prediction" : "scores", type,
               std::vector{model.outputs()});
  if (task != Task::kRegression) onnx::add_decision(trained, result, graph, metadata);
  if (notices != nullptr) tell_of_calibration(trained, *notices);
  return std::move(graph).finish(metadata);
}

std::vector<std::string> export_onnx(const TrainedModel& trained, const std::string& path) {
  std::vector<std::string> notices;
  write_file(path, encode_onnx(trained, &notices));
  return notices;
}

}  // namespace schuss
