#include "schuss/preprocess/table/knots.h"

#include <algorithm>
#include <cmath>

#include "schuss/data/stored.h"

namespace schuss {
namespace {

// Between closer knots, the rounding of a float would show.
constexpr float kLeastGap = 1e-4F;

// A value counts as the root of its rows, so that one common value cannot use up the knots.
struct Distribution {
  explicit Distribution(std::vector<float> values) {
    std::ranges::sort(values);
    for (auto run = values.begin(); run != values.end();) {
      const auto end = std::upper_bound(run, values.end(), *run + kLeastGap);
      distinct.push_back(*run);
      mass.push_back((mass.empty() ? 0 : mass.back()) + std::sqrt(end - std::exchange(run, end)));
    }
  }

  std::size_t nearest(float value) const {
    const auto above = std::lower_bound(distinct.begin() + 1, distinct.end() - 1, value);
    return above - distinct.begin() - (value - above[-1] < *above - value ? 1 : 0);
  }

  std::vector<float> distinct;
  std::vector<double> mass;  // Of each distinct value and those below it.
};

}  // namespace

Knots place_knots(std::vector<float> values, std::span<const Bin> bins) {
  constexpr std::size_t kQuantiles = 32;
  // A tie falls by a factor of e over this share of the quantiles, and this many times across a
  // bin.
  constexpr double kReach = 0.1;
  constexpr double kFallsAcrossBin = 3;
  const Distribution all(std::move(values));
  const std::size_t last = all.distinct.size() - 1;
  if (last == 0) return {{all.distinct[0], all.distinct[0] + 1}, {0}};

  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < std::min(kQuantiles, last + 1); ++i) {
    const double wanted = all.mass.back() * static_cast<double>(i) / (kQuantiles - 1);
    chosen.push_back(last < kQuantiles
                         ? i
                         : std::lower_bound(all.mass.begin(), all.mass.end() - 1, wanted) -
                               all.mass.begin());
  }
  chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
  const std::size_t quantiles = chosen.size();
  for (const Bin& bin : bins)
    chosen.insert(chosen.end(), {all.nearest(bin.low), all.nearest(bin.high)});
  const std::vector<std::size_t> even(chosen.begin(),
                                      chosen.begin() + static_cast<std::ptrdiff_t>(quantiles));
  std::ranges::sort(chosen);
  chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());

  Knots knots = {{all.distinct[chosen[0]]}};
  for (std::size_t k = 1; k < chosen.size(); ++k) {
    const auto share_of = [&](std::size_t low, std::size_t high) {
      const bool inside = low <= chosen[k - 1] && chosen[k] <= high;
      return inside
                 ? static_cast<double>(chosen[k] - chosen[k - 1]) / static_cast<double>(high - low)
                 : 0;
    };
    const auto above = std::ranges::lower_bound(even, chosen[k]);
    double falls = share_of(above[-1], *above) / (kReach * static_cast<double>(quantiles - 1));
    for (const Bin& bin : bins)
      falls += kFallsAcrossBin * share_of(all.nearest(bin.low), all.nearest(bin.high));
    knots.places.push_back(all.distinct[chosen[k]]);
    knots.ties.push_back(static_cast<float>(std::exp(-falls)));
  }
  return knots;
}

Knots load_knots(const Json& json) {
  const std::size_t count = stored::list(json, "places").size();
  stored::require(count >= 2, "knots");
  Knots knots = {stored::numbers<float>(json, "places", count),
                 stored::numbers<float>(json, "ties", count - 1)};
  const auto is_close = [](float a, float b) { return !(b - a >= kLeastGap / 2); };
  stored::require(
      std::ranges::adjacent_find(knots.places, is_close) == knots.places.end() &&
          std::ranges::all_of(knots.ties, [](float tie) { return tie >= 0 && tie <= 1; }),
      "knots");
  return knots;
}

Json to_json(const Knots& knots) { return {{"places", knots.places}, {"ties", knots.ties}}; }

}  // namespace schuss
