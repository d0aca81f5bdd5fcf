#include "schuss/kinetics/fit/findings.h"

#include <fmt/core.h>

#include <limits>

#include "schuss/base/text.h"

namespace schuss::kinetics {
namespace {

// Such as "a, b and c".
std::string in_words(std::span<const std::string> names) {
  if (names.size() == 1) return names[0];
  return join(names.first(names.size() - 1), ", ") + " and " + names.back();
}

// Parameters belong together if the projection onto the flat directions links them. Unlike the
// directions themselves, it does not depend on how they happen to be chosen.
std::vector<std::vector<std::size_t>> flat_groups(const MatrixXd& projection) {
  const std::size_t size = projection.rows();
  std::vector<bool> left(size);
  for (std::size_t i = 0; i < size; ++i) left[i] = projection(i, i) > kLeastShareInDirection;
  std::vector<std::vector<std::size_t>> groups;
  for (std::size_t first = 0; first < size; ++first) {
    if (!left[first]) continue;
    left[first] = false;
    std::vector<std::size_t>& group = groups.emplace_back(1, first);
    for (std::size_t next = 0; next < group.size(); ++next) {
      for (std::size_t i = 0; i < size; ++i) {
        if (!left[i] || std::abs(projection(group[next], i)) < 0.1) continue;
        left[i] = false;
        group.push_back(i);
      }
    }
    std::ranges::sort(group);
  }
  return groups;
}

void state_flat_groups(const Estimate& estimate, Fit& fit) {
  for (const std::vector<std::size_t>& group : flat_groups(estimate.flat)) {
    std::vector<std::string>& names = fit.undetermined.emplace_back();
    for (const std::size_t i : group) names.push_back(fit.rates[i].name);
    if (group.size() == 1 && fit.rates[group[0]].is_at_one) continue;
    if (estimate.overlooked >= kWeakInformation) {
      fit.findings.push_back(fmt::format(
          "The sampling was too noisy to show whether the data determine {}.", in_words(names)));
      continue;
    }
    if (group.size() == 1) {
      const bool idle = estimate.fisher[group[0]] < 0.5;
      fit.findings.push_back(
          fmt::format("The data do not determine {}{}.", names[0],
                      idle ? ": it has next to no effect on the paths, and may be 0" : ""));
      continue;
    }
    const char* how = group.size() > 2                        ? "changing them together"
                      : estimate.flat(group[0], group[1]) > 0 ? "raising both together"
                                                              : "trading one for the other";
    fit.findings.push_back(fmt::format(
        "The data cannot tell {} apart: {} makes no measurable difference to the likelihood.",
        in_words(names), how));
  }
}

void state_correlations(const Parameters& parameters, const Estimate& estimate, Fit& fit) {
  constexpr double kStrong = 0.95;
  const std::size_t size = fit.rates.size();
  const MatrixXd& covariance = estimate.covariance;
  const auto is_open = [&](std::size_t i) {
    return std::ranges::any_of(fit.undetermined, [&](const auto& names) {
      return std::ranges::count(names, fit.rates[i].name) > 0;
    });
  };
  for (std::size_t i = 0; i < size; ++i) {
    if (fit.rates[i].is_at_one) {
      fit.findings.push_back(fmt::format(
          "{} is at or near 1, the most that a probability can be.{}", fit.rates[i].name,
          parameters.is_bounded_by_start(static_cast<Index>(i))
              ? " If it is a scale that may be larger, start it at 1 or more."
              : ""));
    }
    if (const double spread = fit.rates[i].standard_error / fit.rates[i].value;
        spread > 1 && !is_open(i)) {
      fit.findings.push_back(fmt::format("The data determine {} only to a factor of {:.0f} or so.",
                                         fit.rates[i].name, std::exp(spread)));
    }
    for (std::size_t j = 0; j < size; ++j) {
      const double r = fit.correlations.emplace_back(
          is_open(i) || is_open(j)
              ? std::numeric_limits<double>::quiet_NaN()
              : covariance(i, j) / std::sqrt(covariance(i, i) * covariance(j, j)));
      if (j <= i || !(std::abs(r) > kStrong)) continue;
      fit.findings.push_back(fmt::format(
          "{} and {} are hard to tell apart (correlation {:.3f}): the data fix their {} better "
          "than either.",
          fit.rates[i].name, fit.rates[j].name, r, r > 0 ? "ratio" : "product"));
    }
  }
  if (fit.findings.empty()) fit.findings.emplace_back(kAllDetermined);
}

void state_agreement(Fit& fit) {
  using enum Start::Verdict;
  if (fit.starts.size() == 1) return;
  constexpr std::pair<Start::Verdict, const char*> kPhrases[] = {
      {kAgrees, "reached these rates"},
      {kAsLikely, "reached other rates that are as likely"},
      {kLessLikely, "stopped at less likely rates"},
      {kMoreLikely, "reached more likely rates, so fit again from there or with more --effort"}};
  std::vector<std::string> parts;
  for (const auto& [verdict, phrase] : kPhrases) {
    const auto count = std::ranges::count(fit.starts, verdict, &Start::verdict);
    if (count > 0) parts.push_back(fmt::format("{} {}", count, phrase));
  }
  fit.findings.push_back(fmt::format("Of {} starts, {}.", fit.starts.size(), in_words(parts)));
}

}  // namespace

void state_findings(const Parameters& parameters, const Estimate& estimate, Fit& fit) {
  state_flat_groups(estimate, fit);
  state_correlations(parameters, estimate, fit);
  state_agreement(fit);
  if (!fit.converged) {
    fit.findings.emplace_back(
        "The fit had not settled when its effort ran out; raise --effort, or --fix parameters.");
  }
}

}  // namespace schuss::kinetics
