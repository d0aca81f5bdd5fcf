#include "schuss/kinetics/filter/likelihood.h"

namespace schuss::kinetics {

double pooled_log_likelihood(std::span<const Filtered> runs) {
  double largest = -HUGE_VAL;
  for (const Filtered& run : runs) {
    if (run.misses.empty()) largest = std::max(largest, run.log_likelihood);
  }
  double sum = 0;
  for (const Filtered& run : runs) {
    if (run.misses.empty()) sum += std::exp(run.log_likelihood - largest);
  }
  return largest + std::log(sum / static_cast<double>(runs.size()));
}

namespace {

Measurement summary_of(std::span<const Filtered> runs) {
  const auto count = static_cast<double>(runs.size());
  const double pooled = pooled_log_likelihood(runs);
  Measurement result = {{pooled, HUGE_VAL}};
  if (std::isinf(pooled)) {
    result.miss = std::ranges::min_element(runs, &Filtered::is_better_than)->misses[0];
    return result;
  }
  double firings = 0;
  double in_logs = 0;
  double in_ratios = 0;
  double least = 0;
  for (const Filtered& run : runs) {
    const double gap = run.log_likelihood - pooled;
    in_logs += run.misses.empty() ? gap * gap : count;
    in_ratios += run.misses.empty() ? std::expm1(gap) * std::expm1(gap) : 1;
    least += run.least_variance / count;
    result.leaped += run.tally.leaped;
    firings += run.tally.leaped + run.tally.exact;
    if (run.tally.invalid) result.invalid = run.tally.invalid;
  }
  // The ratios' variance is the right one, but it cannot show a large error.
  const double variance = std::max(std::max(in_logs, in_ratios) / (count - 1), least);
  result.log_likelihood.error = std::sqrt(variance / count);
  result.leaped /= std::max(firings, 1.0);
  return result;
}

}  // namespace

Likelihood::Likelihood(const Parameters& parameters, const Observations& data, std::uint64_t seed,
                       ThreadPool& pool)
    : parameters_(parameters),
      data_(data),
      seed_(seed),
      pool_(pool),
      plain_(parameters, false),
      filters_(std::size_t{2} * pool.threads()),
      guide_(parameters.network(), data) {}

ParticleFilter& Likelihood::filter_for(int thread, bool scored) {
  std::unique_ptr<ParticleFilter>& filter = filters_[2 * thread + (scored ? 1 : 0)];
  if (!filter) filter = std::make_unique<ParticleFilter>(parameters_, scored ? *scored_ : plain_);
  return *filter;
}

std::vector<Filtered> Likelihood::run_at(std::span<const VectorXd> points, std::size_t repeats,
                                         std::size_t particles, bool scored) {
  const FilterSettings settings = {particles, tolerance, &guide_, starts};
  return run(points.size() * repeats, scored,
             [&](std::size_t i, ParticleFilter& filter, Random& random) {
               return filter.run(data_.trajectories, points[i / repeats], settings, random);
             });
}

void Likelihood::adapt_to(const VectorXd& weights) {
  constexpr int kLessons = 10;
  constexpr std::size_t kTrials = 8;
  constexpr std::size_t kParticles = 256;
  const auto is_complete = [](const Trajectory& each) {
    return std::ranges::all_of(each.observations, &Observation::is_complete);
  };
  if (std::ranges::all_of(data_.trajectories, is_complete)) return;
  const auto noise = [&] {
    return summary_of(run_at({&weights, 1}, kTrials, kParticles)).log_likelihood;
  };
  const Measured before = noise();
  if (before.error * before.error * kTrials < 0.3) return;
  const Guide guide = guide_;
  const FilterSettings settings = {kParticles, tolerance, &guide_, starts, true};
  for (int i = 0; i < kLessons; ++i) {
    const std::vector<Filtered> runs =
        run(2, false, [&](std::size_t /*index*/, ParticleFilter& filter, Random& random) {
          return filter.run(data_.trajectories, weights, settings, random);
        });
    guide_.learn_lessons(runs);
    guide_.learn_boosts(runs);
  }
  // Noise makes a log-likelihood too low, so a rise shows that there is less of it too.
  const Measured after = noise();
  if (!(after.error < before.error || after.value > before.value + 2 * before.error)) {
    guide_ = guide;
  }
}

Measurement Likelihood::measure(const VectorXd& weights, double error, double most_work,
                                double floor) {
  constexpr std::size_t kFirstRuns = 4;
  constexpr std::size_t kRuns = 12;
  constexpr double kMostParticles = 1 << 18;
  const double work_before = work_;
  const Guide guide = guide_;
  Measurement result;
  for (std::size_t count = kFirstRuns, particles = 256;; count = kRuns) {
    const double round_began = work_;
    const std::vector<Filtered> runs = run_at({&weights, 1}, count, particles);
    result = summary_of(runs);
    const auto [value, found] = result.log_likelihood;
    if (count == kRuns && found < 1.3 * error) break;
    // Few particles make a log-likelihood too low, by about half its variance.
    if (value + found * std::min(3 + found * static_cast<double>(count), 15.0) < floor) break;
    if (floor > -HUGE_VAL && count == kRuns && result.miss != nullptr) break;
    const double share = static_cast<double>(count) / kRuns;
    const double wanted = std::clamp(1.2 * share * std::pow(found / error, 2), 2.0, 16.0);
    const double affordable = share * (most_work - (work_ - work_before)) / (work_ - round_began);
    const double growth =
        std::min({wanted, affordable, kMostParticles / static_cast<double>(particles)});
    if (growth < (count == kRuns ? 1.5 : 0.5)) break;
    particles = static_cast<std::size_t>(growth * static_cast<double>(particles));
    guide_.learn_boosts(runs);
    if (count == kFirstRuns && wanted > 8 && affordable > 16) adapt_to(weights);
  }
  guide_ = guide;
  return result;
}

void Likelihood::transfer(Archive& archive) {
  archive(position_, work_, tolerance);
  archive.require(tolerance >= 0 && tolerance <= 1);
  guide_.transfer(archive);
}

}  // namespace schuss::kinetics
