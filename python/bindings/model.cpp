// Trained models: applying them, and their files.
#include <nanobind/stl/map.h>
#include <nanobind/stl/shared_ptr.h>

#include <nlohmann/json.hpp>

#include "matrix.h"
#include "run_settings.h"
#include "schuss/data/extractor.h"
#include "schuss/io/table/frame.h"
#include "schuss/onnx/export.h"
#include "schuss/pipeline/evaluate.h"
#include "schuss/pipeline/predictor.h"
#include "schuss/pipeline/train.h"

namespace schuss::python {
namespace {

// Scoring a large matrix with a light model costs less than converting it. So each thread takes
// slices that stay in its cache all the way. The number of slices follows from the shapes alone.
std::size_t slices_for(const Predictor& model, const Matrix& matrix) {
  constexpr std::size_t kSliceValues = 1 << 15;
  constexpr std::size_t kLightWeights = 64;  // For each column.
  const std::size_t weights = model.trained().weights.size();
  if (weights > kLightWeights * matrix.columns) return 1;
  return std::clamp<std::size_t>(matrix.values / std::max(kSliceValues, weights), 1, matrix.rows);
}

// Calls `use(first_row, examples, pool, poll)` for all the rows.
template <class Use>
void for_each_slice(const Predictor& model, const Dataset& data, int threads, const Use& use) {
  // Preprocessing would do this itself, but could not be interrupted.
  const auto& extractor = model.trained().preprocessor.layout().extractor;
  const bool extracts = extractor && !data.layout.extractor;
  const auto work = [&](ThreadPool& pool) {
    const Preprocessor& preprocessor = model.trained().preprocessor;
    std::vector<std::string> notices;
    const Examples examples = preprocessor.apply(
        extracts ? extracted(data, extractor, Extractor::Use::kScoring, pool, kUntilInterrupted)
                 : data,
        pool, notices);
    warn(notices);
    use(0, examples, pool, kUntilInterrupted);
  };
  if (!extracts && data.rows() * model.trained().weights.size() < kLittleWork)
    return work(*BorrowedPool(1));
  without_gil(threads, work);
}

template <class Use>
void for_each_slice(const Predictor& model, const Matrix& matrix, int threads, const Use& use) {
  constexpr std::size_t kSlicesBetweenPolls = 1024;
  const std::size_t slices = slices_for(model, matrix);
  std::atomic<bool> remarkable = slices == 1;
  const auto take = [&](std::size_t slice) {
    if (remarkable) return;
    const Share rows(matrix.rows, slices, slice);
    ThreadPool alone(1);
    std::vector<std::string> notices;
    try {
      const Dataset data = matrix.take(rows.first, rows.count, alone);
      use(rows.first, model.trained().preprocessor.apply(data, alone, notices), alone, {});
      if (!notices.empty()) remarkable = true;
    } catch (const Error&) {
      remarkable = true;
    }
  };
  for (std::size_t first = 0; first < slices && !remarkable; first += kSlicesBetweenPolls) {
    without_gil(threads, [&](ThreadPool& pool) {
      pool.run(std::min(slices - first, kSlicesBetweenPolls),
               [&](std::size_t i, int /*thread*/) { take(first + i); });
    });
    check_signals();
  }
  // Errors and notices must speak of the whole matrix.
  if (remarkable) for_each_slice(model, matrix.whole(threads), threads, use);
}

std::size_t rows_in(const Dataset& data) { return data.rows(); }
std::size_t rows_in(const Matrix& matrix) { return matrix.rows; }

// `kAnswer` is a member of Predictor that gives a Number for each row and output.
template <class Input, class Number, auto kAnswer>
nb::object answers_of(const Predictor& model, const Input& input, int threads) {
  const std::size_t width = model.outputs();
  Buffer<Number> answers(rows_in(input) * width);
  for_each_slice(model, input, threads,
                 [&](std::size_t first, const Examples& examples, ThreadPool& pool,
                     const Predictor::Poll& poll) {
                   const auto own =
                       std::span(answers).subspan(first * width, examples.rows() * width);
                   (model.*kAnswer)(examples, own, pool, poll);
                 });
  return to_numpy(std::move(answers), {rows_in(input), width});
}

template <class Input>
nb::object choices_of(const Predictor& model, const Input& input, int threads) {
  Buffer<std::int32_t> choices(rows_in(input));
  for_each_slice(model, input, threads,
                 [&](std::size_t first, const Examples& examples, ThreadPool& pool,
                     const Predictor::Poll& poll) {
                   model.choices(examples, std::span(choices).subspan(first, examples.rows()), pool,
                                 poll);
                 });
  return to_numpy(std::move(choices), {rows_in(input)});
}

// The choices, and the sum of their scores.
nb::tuple choices_and_total(const Predictor& model, const Dataset& data, int threads) {
  Buffer<std::int32_t> choices(data.rows());
  double total = 0;
  for_each_slice(
      model, data, threads,
      [&](std::size_t /*first*/, const Examples& examples, ThreadPool& pool,
          const Predictor::Poll& poll) { total = model.choices(examples, choices, pool, poll); });
  return nb::make_tuple(to_numpy(std::move(choices), {data.rows()}), total);
}

nb::object metrics_of(const Predictor& model, const Dataset& data, int threads,
                      std::optional<std::size_t> top) {
  std::vector<std::string> notices;
  Metrics metrics = without_gil(
      threads, [&](ThreadPool& pool) { return evaluate(model.trained(), data, pool, notices); });
  warn(notices);
  metrics.top = top;
  return to_python(to_json(metrics));
}

// With `scored`, the frame's own columns of labels and weights count.
Dataset frame_for(const Predictor& model, const Dataset& frame, bool scored) {
  ReadOptions options;
  if (!scored) options.label = "none";
  return read_frame(frame, options, &model.trained().preprocessor.layout(), *BorrowedPool(1));
}

nb::dict tensors_of(const Predictor& model) {
  nb::dict tensors;
  for_each_tensor(model.trained(),
                  [&](const std::string& name, const Tensor& tensor, auto weights) {
                    tensors[name.c_str()] = to_numpy(tensor_values(tensor, weights), tensor.shape);
                  });
  return tensors;
}

std::vector<std::string> feature_names_of(const Predictor& model) {
  const Preprocessor& preprocessor = model.trained().preprocessor;
  std::vector<std::string> names(preprocessor.input_shape().size());
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = preprocessor.feature_name(i);
  return names;
}

nb::tuple train_model(const Dataset& data, const std::optional<Dataset>& test,
                      const std::optional<Dataset>& validation, const nb::dict& given,
                      int threads) {
  TrainOptions options;
  set_options(describe(options), given);
  TrainResult result = without_gil(threads, [&](ThreadPool& pool) {
    return train({.train = data, .test = test, .validation = validation}, options, pool,
                 python_settings());
  });
  if (result.summary.stop_reason == StopReason::kDiverged) {
    throw Error("{}", explain_divergence(result));
  }
  const nb::object summary = to_python(to_json(result));
  return nb::make_tuple(std::make_shared<Predictor>(std::move(result.trained)), summary);
}

void bind_models(nb::module_& module) {
  using Self = const Predictor&;
  nb::class_<Predictor>(module, "Predictor")
      .def("__init__",
           [](Predictor* self, const std::string& path) { new (self) Predictor(load_model(path)); })
      .def("__getstate__",
           [](Self self) {
             const std::string bytes = encode_model(self.trained());
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("__setstate__",
           [](Predictor* self, const nb::bytes& bytes) {
             new (self)
                 Predictor(decode_model({"the pickled model", {bytes.c_str(), bytes.size()}}));
           })
      .def("save", [](Self self, const std::string& path) { save_model(self.trained(), path); })
      .def("export_onnx",
           [](Self self, const std::string& path) { warn(export_onnx(self.trained(), path)); })
      .def("scores", answers_of<Matrix, float, &Predictor::scores<float>>)
      .def("scores", answers_of<Dataset, float, &Predictor::scores<float>>)
      .def("double_scores", answers_of<Matrix, double, &Predictor::scores<double>>)
      .def("double_scores", answers_of<Dataset, double, &Predictor::scores<double>>)
      .def("probabilities", answers_of<Matrix, float, &Predictor::probabilities>)
      .def("probabilities", answers_of<Dataset, float, &Predictor::probabilities>)
      .def("indicators", answers_of<Matrix, std::uint8_t, &Predictor::indicators>)
      .def("indicators", answers_of<Dataset, std::uint8_t, &Predictor::indicators>)
      .def("choices", choices_of<Matrix>)
      .def("choices", choices_of<Dataset>)
      .def("choices_and_total", choices_and_total)
      .def("evaluate", metrics_of, nb::arg(), nb::arg(), nb::arg("top") = nb::none())
      .def("read_frame", frame_for)
      .def("tensors", tensors_of)
      .def("feature_names", feature_names_of)
      .def("preprocessing",
           [](Self self) { return to_python(self.trained().preprocessor.to_json()); })
      .def("summary", [](Self self) { return self.trained().preprocessor.summary(); })
      .def_prop_ro("has_probabilities", &Predictor::has_probabilities)
      .def_prop_ro("spec", [](Self self) { return self.trained().model->spec(); })
      .def_prop_ro("classes", [](Self self) { return self.trained().preprocessor.classes(); });
  module.def("train", train_model, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(),
             nb::arg());
  module.def("read_metadata", [](const std::string& path) { return Safetensors(path).metadata(); });
}

const Feature kModels(bind_models);

}  // namespace
}  // namespace schuss::python
