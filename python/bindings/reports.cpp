// What `schuss info`, `eval --report` and `audit` tell.
#include <nlohmann/json.hpp>

#include "run_settings.h"
#include "schuss/pipeline/evaluate.h"
#include "schuss/pipeline/predictor.h"
#include "schuss/report/model_info.h"
#include "schuss/report/run_page.h"
#include "schuss/study/audit.h"

namespace schuss::python {
namespace {

nb::str evaluation_report(const Predictor& model, const Dataset& data, int threads) {
  std::vector<std::string> notices;
  const std::string page = without_gil(threads, [&](ThreadPool& pool) {
    return report::evaluation_page(model.trained(), evaluate(model.trained(), data, pool, notices),
                                   data);
  });
  warn(notices);
  return to_str(page);
}

nb::str audit_as_csv(const Dataset& data, const nb::dict& given, std::uint64_t folds, int threads) {
  TrainOptions options;
  set_options(describe(options), given);
  return to_str(without_gil(threads, [&](ThreadPool& pool) {
    const study::Audit audit = study::audit_labels(data, options, folds, pool, python_settings());
    return to_csv(audit, data, audit.suspects.size(), DataCells(true));
  }));
}

void bind_reports(nb::module_& module) {
  module.def("info",
             [](const Predictor& model) { return to_python(report::info_json(model.trained())); });
  module.def("report", evaluation_report);
  module.def("audit", audit_as_csv);
}

const Feature kReports(bind_reports);

}  // namespace
}  // namespace schuss::python
