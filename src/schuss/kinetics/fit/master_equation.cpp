#include "schuss/kinetics/fit/master_equation.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "schuss/base/denormals.h"
#include "schuss/kernels/arrays.h"
#include "schuss/kernels/multiply.h"

namespace schuss::kinetics {
namespace {

// A squaring costs the cube of this.
constexpr std::size_t kMostStates = 256;
constexpr std::uint32_t kUnlisted = kMostStates;

// The shortest time has at most this many ticks on average. The series for it stops after so many
// that the rest is lost in rounding.
constexpr double kMostMeanTicks = 0.25;
constexpr int kSeriesTerms = 7;
// The squarings also make up the paths with more firings than the series has terms.
constexpr int kLeastSquarings = 6;
constexpr int kMostSquarings = 48;

// Multiply-adds that take as long as a unit of work, in a matrix product and in a row's.
constexpr double kProductsInWork = 1000;
constexpr double kRowProductsInWork = 100;

float sum_of(std::span<const float> values) {
  return static_cast<float>(std::reduce(values.begin(), values.end(), 0.0));
}

// Squaring would otherwise double the rounding error of the sum each time.
void normalise(std::span<float> chances) {
  kernels::blend(1 / sum_of(chances), chances.data(), 0, chances.data(), chances.size());
}

}  // namespace

std::optional<MasterEquation> MasterEquation::of(const Problem& problem,
                                                 const std::vector<Path>& paths,
                                                 const VectorXd& weights) {
  MasterEquation master(problem);
  std::map<std::vector<double>, std::uint32_t> places;
  const auto place_of = [&](const std::vector<double>& state) {
    const auto [entry, is_new] = places.try_emplace(state, places.size());
    if (is_new) master.states_.push_back(state);
    return entry->second;
  };
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const Stretch& stretch = problem.stretches[i];
    if (stretch.start_pattern != nullptr) return std::nullopt;
    master.starts_.push_back(place_of(paths[i].start));
    for (const Interval& interval : stretch.intervals)
      master.longest_ = std::max(master.longest_, interval.duration);
  }
  Walker& walker = master.walker_;
  walker.hazards.set_parameters(problem.parameters.values_at(weights));
  for (std::size_t from = 0; from < places.size(); ++from) {
    if (places.size() > kMostStates) return std::nullopt;
    walker.start(master.states_[from]);
    for (std::size_t r = 0; r < walker.h.size(); ++r) {
      std::vector<double> next = walker.x;
      problem.effects[r].apply(next.data());
      master.targets_.push_back(walker.h[r] > 0 ? place_of(next) : kUnlisted);
    }
  }
  if (master.log_likelihood(weights) == kImpossible) return std::nullopt;
  return master;
}

double MasterEquation::log_likelihood(const VectorXd& weights) {
  const FlushDenormals flush;
  if (!find_jumps(weights)) return kImpossible;
  const double needed = std::ceil(std::log2(fastest_ * longest_ / kMostMeanTicks));
  if (!(needed <= kMostSquarings)) return kImpossible;
  const int squarings = static_cast<int>(std::max<double>(needed, kLeastSquarings));
  const double ticks_in_unit = std::ldexp(fastest_ * longest_, -squarings);
  find_transitions(ticks_in_unit, squarings);

  double total = 0;
  for (std::size_t i = 0; i < starts_.size(); ++i) {
    std::vector<float> chances(states_.size());
    chances[starts_[i]] = 1;
    for (const Interval& interval : problem_.stretches[i].intervals) {
      const double units = std::ldexp(interval.duration / longest_, squarings);
      chances = after_units(std::move(chances), units, ticks_in_unit);
      for (std::size_t s = 0; s < chances.size(); ++s) {
        if (!interval.end->allows(states_[s])) chances[s] = 0;
      }
      const float seen = sum_of(chances);
      if (!(seen > 0)) return kImpossible;
      total += std::log(double{seen});
      normalise(chances);
    }
  }
  return total;
}

bool MasterEquation::find_jumps(const VectorXd& weights) {
  walker_.hazards.set_parameters(problem_.parameters.values_at(weights));
  const std::size_t reactions = walker_.h.size();
  totals_.assign(states_.size(), 0);
  jumps_.clear();
  for (std::uint32_t from = 0; from < states_.size(); ++from) {
    for (std::size_t r = 0; r < reactions; ++r) {
      const double rate = walker_.hazards(r, states_[from].data());
      if (rate == 0) continue;
      const std::uint32_t to = targets_[from * reactions + r];
      if (!(rate > 0 && std::isfinite(rate)) || to == kUnlisted) return false;
      jumps_.push_back({from, to, rate});
      totals_[from] += rate;
    }
  }
  fastest_ = std::ranges::max(totals_);
  for (std::uint32_t s = 0; s < states_.size(); ++s)
    jumps_.push_back({s, s, fastest_ - totals_[s]});
  for (Jump& jump : jumps_) jump.chance /= fastest_;
  return fastest_ > 0;
}

// Carries on `count` distributions, as [state][distribution], by a Poisson number of ticks.
std::vector<float> MasterEquation::after_ticks(std::vector<float> chances, double ticks,
                                               std::size_t count) {
  kernels::blend(static_cast<float>(std::exp(-ticks)), chances.data(), 0, chances.data(),
                 chances.size());
  std::vector<float> term = chances;
  for (int k = 1; k <= kSeriesTerms; ++k) {
    std::vector<float> next(term.size());
    for (const auto& [from, to, chance] : jumps_) {
      kernels::add_scaled(static_cast<float>(chance * ticks / k), &term[from * count],
                          &next[to * count], count);
    }
    term = std::move(next);
    kernels::add_scaled(1, term.data(), chances.data(), term.size());
  }
  work_ += static_cast<double>(kSeriesTerms * jumps_.size() * (count + 32)) / kRowProductsInWork;
  return chances;
}

void MasterEquation::find_transitions(double ticks, int squarings) {
  const std::size_t size = states_.size();
  std::vector<float> identity(size * size);
  for (std::size_t s = 0; s < size; ++s) identity[s * size + s] = 1;
  transitions_.clear();
  for (int level = 0; level <= squarings; ++level) {
    Buffer<float> matrix(size * size);
    if (level == 0) {
      kernels::transpose(size, size, after_ticks(identity, ticks, size).data(), size, matrix.data(),
                         size);
    } else {
      const float* half = transitions_.back().data();
      kernels::multiply({size, size, size, {half, size}, {half, size}, {matrix.data(), size}});
    }
    for (std::size_t s = 0; s < size; ++s) normalise({&matrix[s * size], size});
    transitions_.emplace_back(std::move(matrix));
  }
  work_ += static_cast<double>(squarings * size * size * (size + 32)) / kProductsInWork;
}

// A unit is the time of the first transition matrix. The others make up the whole units, as the
// binary digits of their number do.
std::vector<float> MasterEquation::after_units(std::vector<float> chances, double units,
                                               double ticks_in_unit) {
  const std::size_t size = states_.size();
  const auto whole = static_cast<std::uint64_t>(units);
  for (std::size_t level = 0; level < transitions_.size(); ++level) {
    if ((whole >> level & 1) == 0) continue;
    std::vector<float> next(size);
    kernels::multiply({1,
                       size,
                       size,
                       {chances.data(), size},
                       {transitions_[level].data(), size},
                       {next.data(), size}});
    chances = std::move(next);
    work_ += static_cast<double>(size * (size + 32)) / kRowProductsInWork;
  }
  const double rest = units - static_cast<double>(whole);
  return rest > 0 ? after_ticks(std::move(chances), rest * ticks_in_unit, 1) : chances;
}

}  // namespace schuss::kinetics
