#include "schuss/kinetics/network/network.h"

#include <fmt/core.h>

#include "schuss/base/text.h"

namespace schuss::kinetics {

std::vector<std::string> Network::columns() const {
  std::vector<std::string> all;
  all.reserve(outputs.size() + views.size());
  for (const Output& output : outputs) all.push_back(output.name);
  for (const View& view : views) all.push_back(view.name);
  return all;
}

std::optional<std::size_t> draw_start(const Network& network, std::span<double> values,
                                      Random& random) {
  const auto set = [&](std::size_t species, double amount) {
    values[species] = as_count(amount).value_or(0);
    return as_count(amount).has_value();
  };
  for (const auto& [species, distribution] : network.random_starts) {
    const double drawn = distribution.draw(values.data(), random);
    if (!set(species, drawn < 0 ? 0 : std::round(drawn))) return species;
  }
  for (const auto& [species, value] : network.following_starts) {
    if (!set(species, value(values.data()))) return species;
  }
  return std::nullopt;
}

std::vector<std::string> rate_notices(const Network& network) {
  std::vector<std::string> notices;
  if (!network.split.empty()) {
    const std::size_t more = network.split.size() - 1;
    notices.push_back(fmt::format(
        "{}: the net rate of {}{} was split into one reaction for each direction", network.source,
        quote(network.split[0]), more > 0 ? fmt::format(", and of {} more,", more) : ""));
  }
  for (const Reaction& reaction : network.reactions) {
    const auto used_up =
        std::ranges::find_if(reaction.changes, [](Term term) { return term.count < 0; });
    const bool is_constant = !network.uses_counts(reaction.rate);
    if (network.is_sbml || used_up == reaction.changes.end() || !is_constant) continue;
    notices.push_back(fmt::format(
        "{}: a reaction uses up {}, but its rate depends on no count; for mass action, multiply "
        "the rate by its reactants",
        network.source, printable(network.names[used_up->species])));
    break;
  }
  return notices;
}

std::string describe_counts(const Network& network, std::span<const std::size_t> species,
                            std::span<const double> counts) {
  std::string text;
  for (const std::size_t s : species) {
    text += fmt::format("{} {} = {}", text.empty() ? ", with" : ",", network.names[s], counts[s]);
  }
  return printable(text);
}

}  // namespace schuss::kinetics
