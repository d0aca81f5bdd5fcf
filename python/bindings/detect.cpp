// Intrusion detectors.
#include <nanobind/stl/variant.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "bindings.h"
#include "schuss/data/dataset.h"
#include "schuss/detect/summary.h"
#include "schuss/detect/train.h"
#include "schuss/io/file/atomic_file.h"

namespace schuss::python {
namespace {

using detect::Detector;
using Flows = std::variant<std::vector<std::string>, Dataset>;

// Sets the options of reading from `given`, and those of `own`.
detect::FlowSource flow_source(const Flows& flows, const nb::dict& given, OptionGroup own = {}) {
  detect::FlowSource source = {.on_notice =
                                   [](const std::string& notice) {
                                     warn({&notice, 1});
                                   },
                               .should_stop = [] { return !kUntilInterrupted(); }};
  if (const auto* data = std::get_if<Dataset>(&flows)) {
    source.table = std::get<Table>(data->features);
  } else {
    source.paths = std::get<0>(flows);
  }
  set_options({std::move(own), describe(source.options)}, given);
  return source;
}

Detector trained_detector(const Flows& flows, const Detector* earlier, const nb::dict& given,
                          int threads) {
  detect::DetectOptions options;
  const detect::FlowSource source = flow_source(flows, given, describe(options));
  return without_gil(
      threads, [&](ThreadPool& pool) { return train_detector(source, options, earlier, pool); });
}

Detector calibrated_detector(Detector detector, const Flows& flows, const nb::dict& given,
                             int threads) {
  std::optional<double> rate;
  const auto source = flow_source(flows, given, {"", {detect::false_alarm_option(rate)}});
  without_gil(threads, [&](ThreadPool& pool) { calibrate(detector, source, rate, pool); });
  return detector;
}

nb::object detector_evaluation(const Detector& detector, const Flows& flows, const nb::dict& given,
                               const std::optional<std::string>& report, int threads) {
  const detect::FlowSource source = flow_source(flows, given);
  const detect::Evaluation result =
      without_gil(threads, [&](ThreadPool& pool) { return evaluate(detector, source, pool); });
  if (report) write_file(*report, report_html(result));
  return to_python(to_json(result));
}

nb::tuple detector_verdicts(const Detector& detector, const Flows& flows, const nb::dict& given,
                            int threads) {
  const detect::FlowSource source = flow_source(flows, given);
  std::vector<float> scores;
  std::vector<std::uint32_t> kinds;
  // A malformed line keeps its place, so that the answers line up with the rows. So does any row of
  // a frame.
  const auto take = [&](const detect::FlowBlock& block, std::span<const detect::Verdict> verdicts) {
    std::vector<std::uint32_t> gaps =
        source.table ? block.other_events : std::vector<std::uint32_t>();
    for (const auto& skipped : block.malformed) gaps.push_back(skipped.line);
    std::ranges::sort(gaps);
    auto gap = gaps.begin();
    const auto skip_to = [&](std::size_t line) {
      for (; gap != gaps.end() && *gap < line; ++gap) {
        scores.push_back(NAN);
        kinds.push_back(0);
      }
    };
    for (std::size_t row = 0; row < verdicts.size(); ++row) {
      skip_to(block.lines[row]);
      scores.push_back(verdicts[row].score);
      kinds.push_back(verdicts[row].likely_kind);
    }
    skip_to(SIZE_MAX);
  };
  without_gil(threads, [&](ThreadPool& pool) { judge_flows(detector, source, pool, take); });
  return nb::make_tuple(to_numpy(scores), to_numpy(kinds));
}

// Calls `run(source, options, pool, sink)`, and hands its lines to `write`.
template <class Options, class Run>
auto stream_lines(const Flows& flows, const nb::dict& given, bool follow, const nb::callable& write,
                  int threads, const Run& run) {
  Options options;
  std::optional<std::string> bookmark;
  OptionGroup own = describe(options);
  own.options.push_back(detect::bookmark_option(bookmark));
  detect::FlowSource source = flow_source(flows, given, std::move(own));
  source.follow = follow;
  source.bookmark = bookmark;
  std::string lines;  // They wait, so that Python is called only on its own thread.
  const auto flush = [&] {
    if (lines.empty()) return;
    const nb::gil_scoped_acquire gil;
    write(to_str(std::exchange(lines, {})));
  };
  const detect::AlertSink sink = {[&](std::string_view more) { lines += more; }, flush};
  return without_gil(threads, [&](ThreadPool& pool) { return run(source, options, pool, sink); });
}

void detector_alerts(const Detector& detector, const Flows& flows, const nb::dict& given,
                     bool follow, const nb::callable& write, int threads) {
  stream_lines<detect::AlertOptions>(flows, given, follow, write, threads, [&](auto&... rest) {
    return write_alerts(detector, rest...);
  });
}

void detector_incidents(const Detector& detector, const Flows& flows, const nb::dict& given,
                        bool follow, const nb::callable& write,
                        const std::optional<std::string>& report, int threads) {
  if (report) check_writable(*report);
  const detect::IncidentList list = stream_lines<detect::IncidentOptions>(
      flows, given, follow, write, threads,
      [&](auto&... rest) { return write_incidents(detector, rest...); });
  if (report) write_file(*report, report_html(list));
}

void bind_detectors(nb::module_& module) {
  using Self = const Detector&;
  nb::class_<Detector>(module, "FlowModel")
      .def("__init__",
           [](Detector* self, const std::string& path) {
             new (self) Detector(detect::decode_detector(Safetensors(path)));
           })
      .def("__getstate__",
           [](Self self) {
             const std::string bytes = encode_detector(self);
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("__setstate__",
           [](Detector* self, const nb::bytes& bytes) {
             new (self) Detector(
                 detect::decode_detector({"the pickled detector", {bytes.c_str(), bytes.size()}}));
           })
      .def_static("train", trained_detector, nb::arg(), nb::arg().none(), nb::arg(), nb::arg())
      .def("calibrated", calibrated_detector)
      .def("evaluate", detector_evaluation, nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("verdicts", detector_verdicts)
      .def("alerts", detector_alerts)
      .def("incidents", detector_incidents, nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg().none(), nb::arg())
      .def("save",
           [](Self self, const std::string& path) { write_file(path, encode_detector(self)); })
      .def("summary", [](Self self) { return to_python(to_json(self)); });
}

const Feature kDetectors(bind_detectors);

}  // namespace
}  // namespace schuss::python
