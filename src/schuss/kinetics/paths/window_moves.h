// The sampler's main move: draw anew all the firings in a window of time.
//
// Adding or deleting a few firings at a time makes a random walk, which needs n^2 work to forget a
// path of n firings. A window's firings are instead proposed all at once, from a Poisson process
// whose intensities run in straight lines between the hazards at its ends (as in the block update
// of Boys, Wilkinson and Kirkwood 2008). The numbers of firings move along null vectors, by steps
// that are reversible under that process. So the proposal is accepted with the ratio of
//
//     weight(path) = prod_j h_{r_j}(x_{j-1}) / intensity_{r_j}(t_j) * exp(-integral of all
//     hazards).
//
// A window may span an incomplete observation, so that the hidden counts there can move.
#pragma once

#include <vector>

#include "schuss/base/random.h"
#include "schuss/kinetics/paths/walker.h"

namespace schuss::kinetics {

class WindowMoves {
 public:
  /// Of a window, as a share of its interval.
  static constexpr double kLeastLogWidth = -14;

  WindowMoves(const Problem& problem, Walker& walker);

  /// Cuts the stretch into windows at random, and offers each a new path. Each interval's width of
  /// window adapts, ever more slowly, to the share of offers that are accepted.
  void sweep(const Stretch& stretch, Path& path, Random& random);

 private:
  /// What a window has of one interval.
  struct Part {
    std::size_t interval;
    double from;
    double to;
    std::span<const Firing> firings;
  };

  bool offer(const Stretch& stretch, std::span<Part> parts, Random& random);
  void set_proposal(const Interval& interval, std::span<const Part> parts, bool open);
  void set_intensities(std::span<const double> state, std::size_t knot, double duration);
  void move_numbers(const Moves& moves, std::size_t size, Random& random);
  void move_along(std::span<const Moves::Step> steps, Random& random);
  void draw_firings(const Part& part, std::size_t index, Random& random);
  double log_weight(std::span<const Part> parts);

  const Problem& problem_;
  Walker& walker_;
  std::size_t reactions_;
  std::vector<double> state_;  ///< At the window's start.
  std::vector<double> end_;
  std::vector<double> anchor_;
  std::vector<double> shifted_;
  std::vector<double> intensities_;    ///< [knot][reaction], at the ends of the parts.
  std::vector<double> means_;          ///< [part][reaction]
  std::vector<std::int64_t> numbers_;  ///< [part][reaction]
  std::vector<double> odds_[2];
  std::vector<Firing> old_[2];
  std::vector<Firing> drawn_[2];
  std::vector<Firing> unsorted_;
  std::vector<std::uint32_t> buckets_;
};

}  // namespace schuss::kinetics
