// Reaction networks in text, and the counts that they are fitted to. libSBML parses SBML.
#include "schuss/kinetics/files.h"

#include <cmath>

#include "case.h"
#include "schuss/kinetics/network/text_format.h"

namespace schuss::fuzz {

// The part is a network, which is simulated, and then written with other values.
void reactions(Case& input, ThreadPool& pool) {
  const kinetics::Network network = kinetics::parse_network("network", input.part(0));
  std::vector<kinetics::NamedValue> values;
  for (const std::size_t slot : network.rate_parameters) {
    // A fit writes only finite values.
    if (std::isfinite(network.values[slot]))
      values.push_back({network.names[slot], network.values[slot]});
  }
  read_back([&] { return kinetics::parse_network("rewritten", network.rewrite(values)); });
  kinetics::SimulateOptions options = {.until = 2, .steps = 3, .max_firings = 200};
  if (input.part(0).size() % 2 == 1) options.leap = 0.1;
  plan_simulation(network, options);
  simulate_to_csv(network, options, false, pool, [](std::string_view /*text*/) {});
}

// A table, and a network. The fit goes as far as its first update.
void observations(Case& input, ThreadPool& pool) {
  constexpr double kMostCount = 500;
  const kinetics::Network network = kinetics::parse_network("network", input.part(1));
  kinetics::ObservationOptions options;
  input.set(describe(options));
  const kinetics::Observations data =
      read_observations(input.file(input.part(0)), network, options, pool);
  const auto is_large = [](double count) { return count > kMostCount; };
  for (const kinetics::Trajectory& trajectory : data.trajectories) {
    if (std::ranges::any_of(trajectory.start, is_large)) return;
    for (const kinetics::Observation& seen : trajectory.observations) {
      if (std::ranges::any_of(seen.counts, is_large)) return;
    }
  }
  fit(network, data, {.starts = 1, .effort = 1e-3}, pool,
      {.on_progress = [](const std::string& /*place*/) { return false; }});
}

}  // namespace schuss::fuzz
