#include "schuss/preprocess/target_loss.h"

#include <fmt/core.h>

#include "schuss/base/text.h"

namespace schuss {

std::optional<TargetLoss> TargetLoss::parse(std::string_view text) {
  constexpr std::string_view kOpening = "tweedie(";
  const std::string name = lower_case(trim(text));
  if (name == "squared") return TargetLoss{kSquared};
  if (name == "absolute") return TargetLoss{kAbsolute};
  if (name == "poisson") return TargetLoss{kTweedie, 1};
  if (name == "tweedie") return TargetLoss{kTweedie, 1.5};
  if (name == "gamma") return TargetLoss{kTweedie, 2};
  if (!name.starts_with(kOpening) || !name.ends_with(')')) return std::nullopt;
  const std::string argument = name.substr(kOpening.size(), name.size() - kOpening.size() - 1);
  const double power = to_number(trim(argument)).value_or(0);
  return power >= 1 && power <= 2 ? std::optional(TargetLoss{kTweedie, power}) : std::nullopt;
}

std::string TargetLoss::text() const {
  if (kind != kTweedie) return kind == kSquared ? "squared" : "absolute";
  return power == 1 ? "poisson" : power == 2 ? "gamma" : fmt::format("tweedie({})", power);
}

// With r = log(y / f) and g(a) = (exp(a r) - 1) / a, which tends to r as a does to 0, the loss is
// y f^(1-p) g(1-p) - f^(2-p) g(2-p). That form holds at both ends of the range of p.
LossPoint<double> TargetLoss::tweedie_at(double score, double y) const {
  score = std::clamp(score, -kLargestLog, kLargestLog);
  const double expected = std::exp((2 - power) * score);
  if (y <= 0) return {expected / (2 - power), expected, (2 - power) * expected};
  const double observed = power == 1 ? y : y * std::exp((1 - power) * score);
  const double r = std::log(y) - score;
  const auto g = [r](double a) { return a == 0 ? r : std::expm1(a * r) / a; };
  return {observed * g(1 - power) - expected * g(2 - power), expected - observed,
          (2 - power) * expected + (power - 1) * observed};
}

}  // namespace schuss
