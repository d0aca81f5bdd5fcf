// Files in and results out for reaction networks.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "schuss/base/json.h"
#include "schuss/io/read_options.h"
#include "schuss/kinetics/fit/fit.h"
#include "schuss/kinetics/simulate/simulate.h"

namespace schuss::kinetics {

/// SBML or the text form, whichever `text` is. `source` names it in messages.
Network network_from_text(const std::string& source, const std::string& text);
/// From a file, gzipped or not, or from standard input for "-".
Network read_network(const std::string& path);
/// Settles whether to leap, and returns what to tell before simulating.
std::vector<std::string> plan_simulation(const Network& network, SimulateOptions& options);

/// The text that the network came from, with the fitted values in it.
std::string fitted_text(const Fit& fit);
/// Throws UsageError if the name of a file to write suggests the other format than the network's.
void check_network_name(const Network& network, const std::string& path);

struct ObservationOptions {
  ReadOptions table;
  TableLayout layout;
};

OptionGroup describe(ObservationOptions& options);

Observations read_observations(const std::string& path, const Network& network,
                               const ObservationOptions& options, ThreadPool& pool);

/// Simulates, and gives `write` the CSV in pieces: a row for each run and time or, with `summary`,
/// each time's means and standard deviations.
void simulate_to_csv(const Network& network, const SimulateOptions& options, bool summary,
                     ThreadPool& pool, const std::function<void(std::string_view)>& write);

/// The smoothed bands of all the trajectories.
std::string bands_csv(const Fit& fit, const Observations& data, std::optional<double> forecast,
                      ThreadPool& pool);

Json to_json(const Fit& fit);

}  // namespace schuss::kinetics
