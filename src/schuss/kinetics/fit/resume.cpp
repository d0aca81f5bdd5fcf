#include "schuss/kinetics/fit/resume.h"

#include "schuss/base/fingerprint.h"
#include "schuss/base/text.h"

namespace schuss::kinetics {
namespace {

constexpr const char* kNetworkKey = "schuss.kinetics.network";
constexpr const char* kCountsKey = "schuss.kinetics.counts";

std::string key_of(const Option& option) { return "schuss.kinetics.option." + option.name(); }

std::optional<std::string> value_of(const Metadata& metadata, const std::string& key) {
  const auto found = metadata.find(key);
  return found != metadata.end() ? std::optional(found->second) : std::nullopt;
}

std::string hash_of(const Network& network) {
  Fingerprint hash;
  hash.add(network.rewrite({}));
  return hash.hex();
}

std::string hash_of(const Observations& data) {
  Fingerprint hash;
  for (const Trajectory& trajectory : data.trajectories) {
    std::vector<double> numbers;
    for (const Observation& seen : trajectory.observations) {
      numbers.push_back(seen.time);
      for (const double count : seen.counts) numbers.push_back(is_seen(count) ? count : -1);
      for (const double value : seen.views) numbers.push_back(is_seen(value) ? value : HUGE_VAL);
    }
    hash.add(std::as_bytes(std::span(numbers)));
  }
  return hash.hex();
}

}  // namespace

Metadata fit_identity(const Network& network, const Observations& data, FitOptions options) {
  Metadata identity = {{kNetworkKey, hash_of(network)}, {kCountsKey, hash_of(data)}};
  for (const Option& option : describe(options).options) {
    if (const std::optional<std::string> value = option.get()) identity[key_of(option)] = *value;
  }
  return identity;
}

FitOptions resumed_options(const Safetensors& checkpoint, const Network& network,
                           const Observations& data, const FitOptions& given,
                           std::span<const std::string> named) {
  const Metadata& saved = checkpoint.metadata();
  const Metadata present = fit_identity(network, data, given);
  const auto differs = [&](const std::string& key) {
    return value_of(saved, key) != value_of(present, key);
  };
  if (!saved.contains(kNetworkKey)) {
    throw Error("{} is not the checkpoint of a reaction network's fit", checkpoint.name());
  }
  if (differs(kNetworkKey) || differs(kCountsKey)) {
    throw Error("cannot resume {}: its fit had {}", checkpoint.name(),
                differs(kNetworkKey) ? "another network" : "other counts");
  }
  FitOptions options;
  for (const Option& option : describe(options).options) {
    const std::optional<std::string> value = value_of(saved, key_of(option));
    if (std::ranges::count(named, option.name()) > 0 && differs(key_of(option))) {
      throw Error(
          "cannot resume {} with another --{}: its fit had {}; leave the option out, or start a "
          "new fit",
          checkpoint.name(), option.name(), printable(value.value_or("no such option")));
    }
    if (value) option.set(*value);
  }
  return options;
}

}  // namespace schuss::kinetics
