// Why a model predicts what it does, and where it draws the line.
#include <nanobind/stl/shared_ptr.h>

#include <nlohmann/json.hpp>

#include "bindings.h"
#include "schuss/pipeline/evaluate.h"
#include "schuss/pipeline/explain/column_importance.h"
#include "schuss/pipeline/predictor.h"
#include "schuss/train/trainer.h"

namespace schuss::python {
namespace {

constexpr std::size_t kRowsBetweenPolls = 512;

ExplainOptions explain_options(const nb::dict& given) {
  ExplainOptions options;
  set_options({{"", {permutations_option(options)}}}, given);
  return options;
}

// The contributions are a compressed sparse matrix, with a value for each output in each entry.
nb::dict explain_rows(const Predictor& model, const Dataset& data, const nb::dict& given,
                      int threads) {
  const TrainedModel& trained = model.trained();
  require_explainable(trained);
  const ExplainOptions options = explain_options(given);
  std::vector<std::string> notices;
  std::vector<std::int64_t> starts = {0};
  Contributions all;
  Json facts;
  without_gil(threads, [&](ThreadPool& pool) {
    const Examples examples = trained.preprocessor.apply(without_answers(data), pool, notices);
    Explainer explainer(trained, examples, options, pool, notices);
    explainer.explain(all_rows(examples.rows()), [&](std::size_t i, const Contributions& row) {
      if (i % kRowsBetweenPolls == 0) check_signals();
      all.columns.insert(all.columns.end(), row.columns.begin(), row.columns.end());
      all.values.insert(all.values.end(), row.values.begin(), row.values.end());
      starts.push_back(std::ssize(all.columns));
    });
    facts = {{"outputs", explainer.outputs()},
             {"units", explainer.units().empty() ? "target" : explainer.units()},
             {"baseline", explainer.baseline()},
             {"columns", trained.preprocessor.columns()},
             {"wide", trained.preprocessor.column(0).kind == SourceColumn::kSparse}};
  });
  warn(notices);
  auto result = nb::cast<nb::dict>(to_python(facts));
  result["starts"] = to_numpy(starts);
  result["indices"] = to_numpy(all.columns);
  result["values"] = to_numpy(all.values);
  return result;
}

nb::list column_names(const Predictor& model, const std::vector<std::size_t>& columns) {
  const Preprocessor& preprocessor = model.trained().preprocessor;
  nb::list names;
  for (const std::size_t column : columns) {
    if (column >= preprocessor.columns()) throw nb::index_error();
    names.append(to_str(preprocessor.column(column).name));
  }
  return names;
}

nb::object importance_of(const Predictor& model, const Dataset& data, std::size_t most_rows,
                         const nb::dict& given, int threads) {
  const ExplainOptions options = explain_options(given);
  std::vector<std::string> notices;
  const ImportanceSummary summary = without_gil(threads, [&](ThreadPool& pool) {
    return column_importance(model.trained(), data, most_rows, options, pool, notices,
                             check_signals);
  });
  warn(notices);
  return to_python(to_json(summary));
}

std::shared_ptr<Predictor> with_decision(const Predictor& model, const nb::dict& given,
                                         const std::optional<Dataset>& data, int threads) {
  DecisionOptions options;
  set_options({describe(options)}, given);
  TrainedModel trained = model.trained().copy();
  adopt_decision(trained, options);
  if (options.needs_rows()) {
    if (!data) throw UsageError("the threshold {} needs labelled rows", options.threshold->text());
    std::vector<std::string> notices;
    const Metrics metrics = without_gil(
        threads, [&](ThreadPool& pool) { return evaluate(trained, *data, pool, notices); });
    const ThresholdChoice choice =
        choose_threshold(trained, *options.threshold, metrics, "these rows");
    if (!choice.meets_aim) notices.push_back(choice.notice);
    warn(notices);
  }
  return std::make_shared<Predictor>(std::move(trained));
}

void bind_explanations(nb::module_& module) {
  module.def("explain", explain_rows);
  module.def("column_names", column_names);
  module.def("importance", importance_of);
  module.def("with_decision", with_decision, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  module.def("threshold",
             [](const Predictor& model) { return model.trained().decision.threshold; });
  module.def("warn_of_calibration", [](const Predictor& model) {
    std::vector<std::string> notices;
    tell_of_calibration(model.trained(), notices);
    warn(notices);
  });
}

const Feature kExplanations(bind_explanations);

}  // namespace
}  // namespace schuss::python
