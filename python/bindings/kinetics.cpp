// Reaction networks: simulating them, and fitting their rates.
#include "schuss/kinetics/files.h"

#include <nanobind/stl/pair.h>

#include <nlohmann/json.hpp>

#include "bindings.h"
#include "schuss/data/dataset.h"
#include "schuss/io/file/atomic_file.h"
#include "schuss/kinetics/bands.h"
#include "schuss/kinetics/network/sbml.h"
#include "schuss/kinetics/report.h"

namespace schuss::python {
namespace {

using kinetics::Network;

struct KineticsFit {
  kinetics::Fit fit;
  kinetics::Observations data;
};

// The times, and either [run][time][output] or else [mean, deviation][time][output].
std::pair<nb::object, nb::object> simulate_network(const Network& network, const nb::dict& given,
                                                   bool summary, int threads) {
  kinetics::SimulateOptions options;
  set_options({describe(options)}, given);
  warn(kinetics::plan_simulation(network, options));
  const std::vector<double> times = recording_times(network, options);
  const std::size_t size = times.size() * network.columns().size();
  const std::size_t layers = summary ? 2 : options.runs;
  if (layers > limits::kReturnedValues / std::max<std::size_t>(size, 1)) {
    throw Error("these runs would take more than the limit of {} GB; ask for their summary",
                limits::kReturnedValues * sizeof(double) / 1'000'000'000);
  }
  Buffer<double> values = without_gil(threads, [&](ThreadPool& pool) {
    Buffer<double> all(layers * size);
    double* next = all.data();
    kinetics::Moments moments(summary ? size : 0);
    simulate(network, options, pool, [&](std::span<const double> runs) {
      check_signals();
      summary ? moments.add(runs) : void(next = std::ranges::copy(runs, next).out);
    });
    for (std::size_t i = 0; summary && i < size; ++i) {
      all[i] = moments.mean(i);
      all[size + i] = moments.deviation(i);
    }
    return all;
  });
  return {to_numpy(times),
          to_numpy(std::move(values), {layers, times.size(), network.columns().size()})};
}

// `table` is used if there is no `path`.
KineticsFit fit_network(const Network& network, const std::optional<std::string>& path,
                        const Dataset* table, const nb::dict& given, const std::string& checkpoint,
                        const std::string& resume, int threads) {
  kinetics::FitOptions options;
  kinetics::ObservationOptions reading;
  set_options({describe(options), describe(reading)}, given);
  kinetics::FitCheckpoints files = {.save = checkpoint, .resume = resume};
  for (const auto& [name, value] : option_values(given)) files.named_options.push_back(name);
  return without_gil(threads, [&](ThreadPool& pool) {
    kinetics::Observations data =
        path ? read_observations(*path, network, reading, pool)
             : observations_from(std::get<Table>(table->features), "data", network, reading.layout);
    warn(data.notices);
    const auto notice = [](const std::string& text) { warn({&text, 1}); };
    kinetics::Fit found = *fit(network, data, options, pool, {notice, kUntilInterrupted}, files);
    return KineticsFit{std::move(found), std::move(data)};
  });
}

void save_network(const KineticsFit& result, const std::string& path) {
  check_network_name(result.fit.network, path);
  write_file(path, fitted_text(result.fit));
}

std::optional<double> forecast_in(const nb::dict& given) {
  std::optional<double> forecast;
  set_options({{"Bands", {kinetics::forecast_option(forecast)}}}, given);
  return forecast;
}

void write_fit_report(const KineticsFit& result, const std::string& path, const nb::dict& given) {
  const std::optional<double> forecast = forecast_in(given);
  write_file(path, without_gil(0, [&](ThreadPool& pool) {
               return report::kinetics_page(result.fit, result.data, forecast, pool);
             }));
}

nb::dict fit_bands(const KineticsFit& result, std::size_t trajectory, const nb::dict& given) {
  const std::optional<double> forecast = forecast_in(given);
  const kinetics::Bands bands = without_gil(0, [&](ThreadPool& pool) {
    return smoothed_bands(result.fit, result.data.trajectories.at(trajectory), forecast, pool);
  });
  using Quantiles = kinetics::Bands::Quantiles;
  nb::dict columns;
  columns["time"] = to_numpy(bands.times);
  for (const kinetics::Bands::Column& column : bands.columns) {
    for (const auto& [suffix, member] : {std::pair{"-low", &Quantiles::low},
                                         {"-median", &Quantiles::median},
                                         {"-high", &Quantiles::high}}) {
      std::vector<double> values(column.rows.size());
      std::ranges::transform(column.rows, values.begin(), member);
      columns[to_str(column.name + suffix)] = to_numpy(values);
    }
  }
  return columns;
}

void bind_kinetics(nb::module_& module) {
  module.def("use_sbml_library", kinetics::use_sbml_library);
  nb::class_<Network>(module, "ReactionNetwork")
      .def_static("read", kinetics::read_network)
      .def_static("from_text", kinetics::network_from_text)
      .def("columns", &Network::columns)
      .def("simulate", simulate_network)
      .def("fit", fit_network, nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg());
  nb::class_<KineticsFit>(module, "KineticsFit")
      .def("fields", [](const KineticsFit& result) { return to_python(to_json(result.fit)); })
      .def("table",
           [](const KineticsFit& result) { return to_str(report::kinetics_text(result.fit)); })
      .def("network", [](const KineticsFit& result) { return to_str(fitted_text(result.fit)); })
      .def("save", save_network)
      .def("bands", fit_bands)
      .def("report", write_fit_report);
}

const Feature kKinetics(bind_kinetics);

}  // namespace
}  // namespace schuss::python
