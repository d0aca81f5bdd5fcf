// A network without events, compiled for blocks of particles.
#pragma once

#include <span>
#include <vector>

#include "schuss/base/buffer.h"
#include "schuss/kinetics/filter/compiler.h"
#include "schuss/kinetics/network/forcing.h"
#include "schuss/kinetics/network/parameters.h"

namespace schuss::kinetics {

using kernels::kBlockParticles;

/// The rows of the fitted parameters hold weights. All threads share one model.
class ParticleModel {
 public:
  /// With `scored`, each particle adds up the score of its path and of what is seen of it.
  ParticleModel(const Parameters& parameters, bool scored);
  ParticleModel(const ParticleModel&) = delete;
  ParticleModel& operator=(const ParticleModel&) = delete;

  /// One for each weight, or none.
  std::span<const std::uint32_t> score_rows() const { return score_rows_; }

 private:
  friend class ParticleBlock;

  struct CompiledView {
    Code code;
    std::uint32_t log_density;
    std::uint32_t centre;
    std::vector<std::pair<std::uint32_t, std::uint32_t>>
        scores;  ///< A row, and the one that it adds to.
  };

  /// Each reaction has these rows, for a tilt by the factor c.
  enum TiltRow : std::uint32_t {
    kFactor,
    kMinusLog,
    kInverseLessOne,
    kFirings,
    kExpected,
    kTiltRows
  };
  std::uint32_t tilt_row(std::size_t reaction, TiltRow which) const {
    return ratio_row_ + 1 + static_cast<std::uint32_t>(reaction) * kTiltRows + which;
  }

  void add_reactions(const Parameters& parameters);
  void add_view(const Parameters& parameters, const View& view);

  std::uint32_t time_row_;
  std::uint32_t seen_row_;  ///< For the value of a view.
  std::uint32_t ratio_row_;
  Compiler compiler_;
  std::vector<std::uint32_t> score_rows_;
  Code setup_;
  Code rate_code_;
  Code size_code_;
  std::vector<std::uint32_t> sizes_;
  std::vector<std::vector<kernels::Kinetics::Change>> changes_;
  /// For each reaction: those of the score, one for the likelihood ratio, and two that count.
  std::vector<std::vector<kernels::Kinetics::Link>> links_;
  std::vector<kernels::Kinetics::Reaction> reactions_;
  std::vector<CompiledView> views_;
};

/// Whether the score of paths tells all that a parameter does. It misses the effect of one that
/// sets a starting count, or the place of a step.
bool has_path_score(const Network& network, std::size_t slot);

class ParticleBlock {
 public:
  explicit ParticleBlock(const ParticleModel& model);

  void seed(Random& random);
  double* row(std::size_t number) { return &rows_[number * kBlockParticles]; }
  void fill(std::size_t number, double value) { std::fill_n(row(number), kBlockParticles, value); }
  /// 1 for each particle, or 0 for one that is lost and stays as it is.
  double* alive() { return scratch_.data(); }

  /// From now on, rates are multiplied by the exponentials of these. Unless they are all 0, paths
  /// add the log of their likelihood ratio to `log_ratios`. With `counted` they add to `counts`
  /// too.
  void tilt(const VectorXd& logs, bool counted);
  double* log_ratios() { return row(model_.ratio_row_); }
  /// A row of the reaction's firings, and then one of those expected.
  double* counts(std::size_t reaction) {
    return row(model_.tilt_row(reaction, ParticleModel::kFirings));
  }

  void advance(Window window, double tolerance, std::uint64_t most_steps, kernels::Advanced& tally);
  /// Adds a normal number with this standard deviation to each of a row's.
  void perturb(std::size_t number, double deviation);

  struct Weighed {
    const double* log_densities;
    const double* centres;
  };
  /// For a view's value. It adds to the scores too.
  Weighed weigh(std::size_t view, double value, double time);

 private:
  const ParticleModel& model_;
  std::vector<kernels::Kinetics::Reaction> reactions_;
  kernels::Kinetics kinetics_;
  Buffer<double> rows_;
  Buffer<double> scratch_;
  kernels::Generators generators_{};
};

}  // namespace schuss::kinetics
