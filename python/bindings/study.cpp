// Studies. Python gets the result as text and JSON, so that it can be kept and pickled.
#include "schuss/study/study.h"

#include <exception>
#include <nlohmann/json.hpp>

#include "bindings.h"
#include "schuss/study/journal.h"
#include "schuss/study/results/files.h"
#include "schuss/study/results/summary.h"

namespace schuss::python {
namespace {

// `vary` has a list for each varied option, of dictionaries with that one keyword.
study::Design design_of(const std::vector<std::vector<nb::dict>>& vary, const nb::dict& given) {
  study::Design design;
  std::vector<OptionGroup> groups = describe(design.base);
  groups.push_back(study::describe(design));
  set_options(groups, given);
  for (const std::vector<nb::dict>& settings : vary) {
    study::Variation& variation = design.variations.emplace_back();
    for (const nb::dict& setting : settings) {
      for (const auto& [name, value] : option_values(setting)) {
        variation.option = name;
        variation.values.push_back(value);
      }
    }
  }
  return design;
}

nb::dict make_study(const Dataset& data, const std::optional<Dataset>& test,
                    const std::optional<Dataset>& validation,
                    const std::vector<std::vector<nb::dict>>& vary, const nb::dict& given,
                    const std::optional<std::string>& folder, int threads) {
  const study::Design design = design_of(vary, given);
  std::exception_ptr interruption;  // Runs on other threads must be told to stop too.
  study::Hooks hooks;
  hooks.on_notice = [](const std::string& notice) { warn({&notice, 1}); };
  hooks.on_progress = [&](const study::Job& /*job*/, const Progress& /*progress*/) {
    try {
      if (!interruption) check_signals();
    } catch (const nb::python_error&) {
      interruption = std::current_exception();
    }
    return !interruption;
  };
  std::optional<study::Journal> journal;
  if (folder) {
    journal.emplace(*folder);
    hooks.recall = [&](const std::string& key) { return journal->recall(key); };
    hooks.on_finish = [&](const study::Run& run) { journal->keep(run); };
  }
  const study::Study result = without_gil(threads, [&](ThreadPool& pool) {
    return run_study({.train = data, .test = test, .validation = validation}, design, pool, hooks);
  });
  if (interruption) std::rethrow_exception(interruption);
  if (folder) {
    write_files(result, *folder);
    journal->forget(result);
  }
  nb::dict parts;
  parts["data"] = to_python(to_json(result));
  parts["text"] = to_str(to_plain_text(result));
  parts["html"] = to_str(report_html(result));
  return parts;
}

void bind_study(nb::module_& module) {
  module.def("study", make_study, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(),
             nb::arg(), nb::arg().none(), nb::arg());
}

const Feature kStudy(bind_study);

}  // namespace
}  // namespace schuss::python
