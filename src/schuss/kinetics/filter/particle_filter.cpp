#include "schuss/kinetics/filter/particle_filter.h"

#include <numeric>

namespace schuss::kinetics {
namespace {

constexpr auto kBlock = static_cast<Index>(kBlockParticles);
constexpr double kMostParticles = 1 << 20;

// Systematic resampling: one uniform number sets a comb on the cumulative weights.
void resample(const VectorXd& weights, Index count, Random& random, std::vector<Index>& parents) {
  const double scale = static_cast<double>(count) / weights.sum();
  parents.assign(count + 1, 0);
  double reached = random.uniform();
  Index last = 0;
  // Each particle marks the place of its first child, and a later one takes it over if it has none.
  for (Index i = 0; i < weights.size(); ++i) {
    parents[std::min(static_cast<Index>(reached), count)] = i;
    reached += scale * weights[i];
    last = weights[i] > 0 ? i : last;
  }
  parents.pop_back();
  Index parent = 0;
  for (Index& each : parents) each = parent = std::min(std::max(parent, each), last);
}

}  // namespace

// One run through the data. A particle carries its counts, and then its scores or its own weights.
class ParticleFilter::Pass {
 public:
  struct Generation {
    Particles counts;
    std::vector<Index> parents;  // Of the next.
  };

  Pass(ParticleFilter& filter, const FilterSettings& settings, Random& random)
      : parameters_(filter.parameters_),
        network_(parameters_.network()),
        species_(static_cast<Index>(network_.species)),
        block_(filter.block_),
        exact_(filter.exact_),
        settings_(settings),
        guide_(settings.guide),
        random_(random),
        carried_(network_.species) {
    std::iota(carried_.begin(), carried_.end(), 0);
    const std::span<const std::uint32_t> scores = filter.model_.score_rows();
    carried_.insert(carried_.end(), scores.begin(), scores.end());
    result_.score = VectorXd::Zero(std::ssize(scores));
    block_.seed(random);
  }

  void use(const VectorXd& weights) {
    values_ = parameters_.values_at(weights);
    for (Index i = 0; i < weights.size(); ++i) block_.fill(parameters_.slots()[i], weights[i]);
  }

  // The model must not be scored.
  void use(Particles& swarm, double deviation) {
    use(swarm.rowwise().mean());
    swarm_ = &swarm;
    deviation_ = deviation;
    carried_.insert(carried_.end(), parameters_.slots().begin(), parameters_.slots().end());
  }

  void keep_history(std::vector<Generation>& history) { history_ = &history; }

  Filtered run(std::span<const Trajectory> data) && {
    Index rows = 0;
    for (const Trajectory& each : data) rows += std::ssize(each.observations);
    result_.spreads.setZero(rows);
    if (settings_.learns) result_.lesson = guide_->blank_lesson();
    step_deviation_ = deviation_ / std::sqrt(rows);
    for (std::size_t i = 0; i < data.size(); ++i) follow(data[i], i);
    const kernels::Advanced& tally = result_.tally;
    const auto reactions = static_cast<double>(network_.reactions.size());
    result_.work += (tally.steps + 4 * tally.leaps) * (30 + 12 * reactions);
    return std::move(result_);
  }

 private:
  void follow(const Trajectory& trajectory, std::size_t index) {
    const std::vector<Observation>& seen = trajectory.observations;
    const Forcing forcing(network_, values_, {seen.front().time, seen.back().time});
    start(trajectory, index);
    for (std::size_t k = 0; k < seen.size(); ++k) {
      if (k > 0) advance(forcing.windows(values_, {seen[k - 1].time, seen[k].time}));
      const bool is_met = weigh(seen[k]);
      const bool is_last = k + 1 == seen.size();
      if (result_.score.size() > 0 && (is_last || seen[k].is_complete)) gather_score();
      if (guide_ != nullptr && is_met && guide_->looks_ahead(row_)) look_ahead();
      if (settings_.learns && is_met && k > 0) {
        guide_->study(row_, earlier_, parents_, firings_, weights_, result_.lesson);
      }
      const auto count = static_cast<double>(weights_.size());
      result_.spreads[row_++] =
          is_met ? count * weights_.squaredNorm() / std::pow(weights_.sum(), 2) - 1 : 4 * count;
      if (is_met) result_.least_variance += result_.spreads[row_ - 1] / count;
      resample(weights_, is_last ? particles_.cols() : count_for_next_row(), random_, parents_);
      if (history_ != nullptr) history_->push_back({particles_.topRows(species_), parents_});
    }
    if (swarm_ != nullptr) *swarm_ = particles_.bottomRows(swarm_->rows())(Eigen::all, parents_);
  }

  Index count_for_next_row() const {
    const double boost = guide_ != nullptr ? guide_->boost(row_) : 1;
    const double count = std::min(boost * static_cast<double>(settings_.particles), kMostParticles);
    return static_cast<Index>(round_up(static_cast<std::size_t>(count), kBlockParticles));
  }

  void start(const Trajectory& trajectory, std::size_t index) {
    particles_.setZero(std::ssize(carried_), count_for_next_row());
    log_weights_.setZero(particles_.cols());
    std::vector<double> values = values_;
    for (Index i = 0; i < particles_.cols(); ++i) {
      for (Index j = 0; swarm_ != nullptr && j < swarm_->rows(); ++j) {
        // What acts only at the start must take its whole step there.
        const std::size_t slot = parameters_.slots()[j];
        const double step = network_.affects_start(slot) ? deviation_ * random_.normal() : 0;
        values[slot] = parameters_.value(j, particles_(species_ + j, i) = (*swarm_)(j, i) + step);
      }
      std::ranges::copy(settings_.starts.empty() ? trajectory.start : pick(settings_.starts[index]),
                        values.begin());
      if (draw_start(network_, values, random_)) log_weights_[i] = kNoWeight;
      std::copy_n(values.begin(), species_, particles_.col(i).begin());
    }
  }

  const std::vector<double>& pick(const std::vector<std::vector<double>>& starts) {
    return starts[random_.below(static_cast<std::uint32_t>(starts.size()))];
  }

  void store(Particles& to, Index first) {
    for (Index c = 0; c < to.rows(); ++c) {
      std::copy_n(block_.row(carried_[c]), kBlock, &to(c, first));
    }
  }

  void advance(std::span<const Window> windows) {
    const Index count = std::ssize(parents_);
    earlier_.resize(particles_.rows(), count);
    log_weights_.resize(count);
    const auto reactions = static_cast<Index>(network_.reactions.size());
    block_.tilt(guide_ != nullptr ? guide_->tilts(row_) : VectorXd::Zero(reactions),
                settings_.learns);
    firings_.resize(settings_.learns ? 2 * reactions : 0, count);
    const auto counts_of = [&](Index i) { return block_.counts(i / 2) + i % 2 * kBlock; };
    bool has_survivors = false;
    for (Index first = 0; first < count; first += kBlock) {
      for (Index c = 0; c < particles_.rows(); ++c) {
        double* row = block_.row(carried_[c]);
        for (Index i = 0; i < kBlock; ++i) row[i] = particles_(c, parents_[first + i]);
        if (swarm_ != nullptr && c >= species_) block_.perturb(carried_[c], step_deviation_);
      }
      for (const std::size_t counter : network_.counters) block_.fill(counter, 0);
      std::fill_n(block_.log_ratios(), kBlock, 0);
      for (Index i = 0; i < firings_.rows(); ++i) std::fill_n(counts_of(i), kBlock, 0);
      // If a whole block is lost, so would the rest be, and slowly.
      std::fill_n(block_.alive(), kBlock, first == 0 || has_survivors ? 1 : 0);
      for (const Window window : windows) {
        block_.advance(window, settings_.tolerance, limits::kParticleSteps, result_.tally);
      }
      store(earlier_, first);
      for (Index i = 0; i < firings_.rows(); ++i) {
        std::copy_n(counts_of(i), kBlock, &firings_(i, first));
      }
      for (Index i = 0; i < kBlock; ++i) {
        has_survivors |= block_.alive()[i] > 0;
        log_weights_[first + i] = block_.alive()[i] > 0
                                      ? handicaps_[parents_[first + i]] + block_.log_ratios()[i]
                                      : kNoWeight;
      }
    }
    particles_.swap(earlier_);
  }

  // Returns whether any particle can have given it.
  bool weigh(const Observation& observation) {
    const auto count = static_cast<double>(particles_.cols());
    bool is_met = log_weights_.maxCoeff() > kNoWeight;
    if (!is_met) log_weights_.setZero();
    if (std::ranges::any_of(observation.counts, is_seen)) {
      is_met &= exact_.weigh(observation, particles_, log_weights_);
    }
    if (std::ranges::any_of(observation.views, is_seen)) is_met &= weigh_views(observation);

    log_total_ = take_weights(log_weights_);
    handicaps_.setZero(particles_.cols());
    result_.log_likelihood += log_total_ - std::log(count);
    if (!is_met) result_.misses.push_back(&observation);
    result_.work += 35 * count;
    return is_met;
  }

  // Returns the log of their sum.
  double take_weights(const VectorXd& logs) {
    const double largest = logs.maxCoeff();
    // Differences come first: far from the data, `largest - 50` would round to `largest`.
    const auto relative = logs.array() - largest;
    weights_ = relative.max(-50).exp();
    weights_ = (relative > -50).select(weights_, 0);
    return largest + std::log(weights_.sum());
  }

  // Children make up for the favour that their parents got.
  void look_ahead() {
    const VectorXd favours = guide_->lookahead(row_, particles_);
    handicaps_ = take_weights(log_weights_ + favours) - log_total_ - favours.array();
  }

  // If no particle can have given the values, it weighs them by their distances, and returns false.
  bool weigh_views(const Observation& observation) {
    VectorXd& densities = weights_ = log_weights_;
    distances_.setZero(particles_.cols());
    for (Index first = 0; first < particles_.cols(); first += kBlock) {
      for (Index c = 0; c < particles_.rows(); ++c) {
        std::copy_n(&particles_(c, first), kBlock, block_.row(carried_[c]));
      }
      for (std::size_t v = 0; v < observation.views.size(); ++v) {
        const double value = observation.views[v];
        if (!is_seen(value)) continue;
        const ParticleBlock::Weighed weighed = block_.weigh(v, value, observation.time);
        using Row = Eigen::Map<const Eigen::Array<double, kBlock, 1>>;
        const Row centres(weighed.centres);
        densities.segment<kBlock>(first).array() += Row(weighed.log_densities);
        distances_.segment<kBlock>(first).array() +=
            (centres - value).square() / ((centres.abs() + 1) * (std::abs(value) + 1));
      }
      if (result_.score.size() > 0) store(particles_, first);
    }
    for (double& density : densities) density = std::isfinite(density) ? density : kNoWeight;
    if (densities.maxCoeff() > kNoWeight) {
      log_weights_ = densities;
      return true;
    }
    for (double& distance : distances_) distance = distance < 1e100 ? distance : 1e100;
    log_weights_.array() -= 20 * distances_.array().log1p();
    return false;
  }

  // What follows does not depend on which particle it comes from, so every one can have its say.
  void gather_score() {
    for (Index j = 0; j < result_.score.size(); ++j) {
      auto scores = particles_.row(species_ + j).transpose().array();
      result_.score[j] +=
          (weights_.array() > 0).select(weights_.array() * scores, 0).sum() / weights_.sum();
      scores.setZero();
    }
  }

  const Parameters& parameters_;
  const Network& network_;
  Index species_;
  ParticleBlock& block_;
  ExactCounts& exact_;
  const FilterSettings& settings_;
  const Guide* guide_;
  Random& random_;
  std::vector<std::size_t> carried_;  // The block's row for each row of the particles.
  std::vector<double> values_;
  Particles* swarm_ = nullptr;
  double deviation_ = 0;
  double step_deviation_ = 0;
  std::vector<Generation>* history_ = nullptr;

  Particles particles_;
  Particles earlier_;   // At the row before.
  Particles firings_;   // As Guide::study takes them.
  Index row_ = 0;       // Among those of all the trajectories.
  VectorXd handicaps_;  // For each particle, the log-weight that its children start with.
  VectorXd log_weights_;
  double log_total_ = 0;  // Of the weights that those stand for.
  VectorXd weights_;
  VectorXd distances_;
  std::vector<Index> parents_;
  Filtered result_;
};

ParticleFilter::ParticleFilter(const Parameters& parameters, const ParticleModel& model)
    : parameters_(parameters), model_(model), block_(model), exact_(parameters.network()) {}

Filtered ParticleFilter::run(std::span<const Trajectory> data, const VectorXd& weights,
                             const FilterSettings& settings, Random& random) {
  Pass pass(*this, settings, random);
  pass.use(weights);
  return std::move(pass).run(data);
}

Filtered ParticleFilter::run_swarm(std::span<const Trajectory> data, Particles& swarm,
                                   double deviation, const FilterSettings& settings,
                                   Random& random) {
  Pass pass(*this, settings, random);
  pass.use(swarm, deviation);
  return std::move(pass).run(data);
}

Filtered ParticleFilter::draw_paths(const Trajectory& trajectory, const VectorXd& weights,
                                    const FilterSettings& settings, Random& random, Index count,
                                    std::vector<Particles>& paths) {
  std::vector<Pass::Generation> history;
  Pass pass(*this, settings, random);
  pass.use(weights);
  pass.keep_history(history);
  Filtered result = std::move(pass).run({&trajectory, 1});
  std::vector<Index> chosen;
  resample(VectorXd::Ones(std::ssize(history.back().parents)), count, random, chosen);
  paths.resize(history.size());
  for (std::size_t k = history.size(); k-- > 0;) {
    for (Index& each : chosen) each = history[k].parents[each];
    paths[k] = history[k].counts(Eigen::all, chosen);
  }
  return result;
}

}  // namespace schuss::kinetics
