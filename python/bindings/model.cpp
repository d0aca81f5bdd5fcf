// Trained models: applying them, and their files.
#include <nanobind/stl/map.h>
#include <nanobind/stl/shared_ptr.h>

#include <nlohmann/json.hpp>

#include "bindings.h"
#include "schuss/api/evaluate.h"
#include "schuss/api/onnx_export.h"
#include "schuss/api/predictor.h"
#include "schuss/api/train.h"

namespace schuss::python {
namespace {

// Returns `answer(examples, pool)`.
template <class Answer>
auto with_examples(const Predictor& model, const Dataset& data, int threads, const Answer& answer) {
  const auto work = [&](ThreadPool& pool) {
    std::vector<std::string> notices;
    const Examples examples = model.trained().preprocessor.apply(data, pool, notices);
    warn(notices);
    return answer(examples, pool);
  };
  if (data.rows() * model.trained().weights.size() < kLittleWork) return work(*BorrowedPool(1));
  return without_gil(threads, work);
}

nb::object scores_of(const Predictor& model, const Dataset& data, bool probabilities, int threads) {
  const auto answer = [&](const Examples& examples, ThreadPool& pool) {
    return probabilities ? model.probabilities(examples, pool, kUntilInterrupted)
                         : model.scores(examples, pool, kUntilInterrupted);
  };
  return to_numpy(with_examples(model, data, threads, answer), {data.rows(), model.outputs()});
}

nb::tuple choices_of(const Predictor& model, const Dataset& data, int threads) {
  auto choices =
      with_examples(model, data, threads, [&](const Examples& examples, ThreadPool& pool) {
        return model.choices(examples, pool, kUntilInterrupted);
      });
  return nb::make_tuple(to_numpy(std::move(choices.outputs), {data.rows()}), choices.total);
}

nb::object metrics_of(const Predictor& model, const Dataset& data, int threads) {
  std::vector<std::string> notices;
  const Metrics metrics = without_gil(
      threads, [&](ThreadPool& pool) { return evaluate(model.trained(), data, pool, notices); });
  warn(notices);
  return to_python(to_json(metrics));
}

nb::dict tensors_of(const Predictor& model) {
  nb::dict tensors;
  for (const Tensor& tensor : model.trained().model->layout().tensors()) {
    tensors[tensor.name.c_str()] =
        to_numpy(tensor_values(tensor, model.trained().weights), tensor.shape);
  }
  return tensors;
}

std::vector<std::string> feature_names_of(const Predictor& model) {
  const Preprocessor& preprocessor = model.trained().preprocessor;
  std::vector<std::string> names(preprocessor.input_shape().size());
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = preprocessor.feature_name(i);
  return names;
}

nb::tuple train_model(const Dataset& data, const std::optional<Dataset>& test,
                      const nb::dict& given, int threads) {
  TrainOptions options;
  set_options(describe(options), given);
  const RunSettings settings = {.on_notice =
                                    [](const std::string& notice) {
                                      warn({&notice, 1});
                                    },
                                .on_progress = kUntilInterrupted};
  TrainResult result = without_gil(threads, [&](ThreadPool& pool) {
    return train({data, test}, options, pool, settings);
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
           [](Self self, const std::string& path) { export_onnx(self.trained(), path); })
      .def("scores", scores_of)
      .def("choices", choices_of)
      .def("evaluate", metrics_of)
      .def("tensors", tensors_of)
      .def("feature_names", feature_names_of)
      .def("preprocessing",
           [](Self self) { return to_python(self.trained().preprocessor.to_json()); })
      .def("summary", [](Self self) { return self.trained().preprocessor.summary(); })
      .def_prop_ro("has_probabilities", &Predictor::has_probabilities)
      .def_prop_ro("spec", [](Self self) { return self.trained().model->spec(); })
      .def_prop_ro("classes", [](Self self) { return self.trained().preprocessor.classes(); });
  module.def("train", train_model, nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  module.def("read_metadata", [](const std::string& path) { return Safetensors(path).metadata(); });
}

const Feature kModels(bind_models);

}  // namespace
}  // namespace schuss::python
