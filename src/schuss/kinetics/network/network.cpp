#include "schuss/kinetics/network/network.h"

#include <fmt/core.h>

#include "schuss/base/text.h"

namespace schuss::kinetics {

std::vector<std::string> rate_notices(const Network& network) {
  for (const Reaction& reaction : network.reactions) {
    const auto used_up =
        std::ranges::find_if(reaction.changes, [](Term term) { return term.count < 0; });
    const std::vector<std::size_t> slots = reaction.rate.slots();
    const bool is_constant = slots.empty() || slots.front() >= network.species;
    if (network.is_sbml || used_up == reaction.changes.end() || !is_constant) continue;
    return {fmt::format(
        "{}: a reaction uses up {}, but its rate depends on no count; for mass action, multiply "
        "the rate by its reactants",
        network.source, printable(network.names[used_up->species]))};
  }
  return {};
}

}  // namespace schuss::kinetics
