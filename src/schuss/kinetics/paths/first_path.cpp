// The fewest firings that give the observed change may have no possible order, as when a catalyst
// must be made first, and they may leave hidden species in a state from which later observations
// are out of reach. So this is a best-first search over states. From each it tries the fewest
// firings, half of them, and every single firing, and it goes back to earlier intervals if it must.
#include "schuss/kinetics/paths/first_path.h"

#include <bit>
#include <numeric>
#include <queue>
#include <set>

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/kinetics/paths/feasibility.h"
#include "schuss/kinetics/paths/walker.h"

namespace schuss::kinetics {
namespace {

[[noreturn]] void refuse_interval(const Problem& problem, const Trajectory& trajectory,
                                  std::size_t from, std::size_t to, const std::string& reason) {
  throw Error("{}{}: no path of the network leads from time {} to time {}: {}", problem.data.source,
              trajectory.name.empty() ? "" : ", trajectory " + quote(trajectory.name),
              trajectory.observations[from].time, trajectory.observations[to].time,
              printable(reason));
}

// Holds each observation against the one before, and against the last that had all its species.
void refuse_plain_obstacles(const Problem& problem, Feasibility& feasibility,
                            const Trajectory& trajectory) {
  const std::vector<Observation>& seen = trajectory.observations;
  const auto counts = [&](std::size_t i) { return i == 0 ? trajectory.start : seen[i].counts; };
  std::vector<std::size_t> last_seen(problem.network.species);
  for (std::size_t i = 1; i < seen.size(); ++i) {
    std::set<std::size_t, std::greater<>> earlier = {i - 1};
    for (std::size_t s = 0; s < last_seen.size(); ++s) {
      earlier.insert(is_seen(seen[i].counts[s]) ? std::exchange(last_seen[s], i) : 0);
    }
    for (const std::size_t from : earlier) {
      if (const auto reason = feasibility.obstacle(counts(from), seen[i].counts)) {
        refuse_interval(problem, trajectory, from, i, *reason);
      }
    }
  }
}

class PathSearch {
 public:
  PathSearch(const Problem& problem, const Feasibility& feasibility, Walker& walker,
             const Stretch& stretch)
      : problem_(problem),
        feasibility_(feasibility),
        walker_(walker),
        stretch_(stretch),
        stages_(stretch.intervals.size()) {}

  /// Leaves the walker at the path's end.
  Path find(const std::vector<double>& start) {
    visit({kNoParent, kArrive, 0}, 0, start);
    for (std::size_t turn = 1; !goal_; ++turn) {
      const std::size_t stage = choose_stage(turn);
      const Option option = stages_[stage].options.top();
      stages_[stage].options.pop();
      follow(option.parent, option.action, nullptr);
      visit(option, stage, std::vector(walker_.x));
    }
    return retrace(start);
  }

 private:
  // An action is a reaction to fire once, or one of these.
  static constexpr int kArrive = -1;
  static constexpr int kPlan = -2;
  static constexpr int kHalfPlan = -3;
  static constexpr std::size_t kNoParent = -1;

  struct Option {
    std::size_t parent;
    int action;
    double detours;
    double firings_left = 0;

    double cost() const { return detours + std::log2(1 + firings_left); }
    bool operator<(const Option& other) const {
      return std::tuple(cost(), parent, action) >
             std::tuple(other.cost(), other.parent, other.action);
    }
  };
  struct Node {
    Option origin;
    std::size_t stage;
    const std::vector<double>* state;
    std::vector<double> plan;
  };
  // The search within one interval.
  struct Stage {
    std::priority_queue<Option> options;
    std::set<std::vector<double>> visited;
  };

  // The furthest stage with options left. When that gets nowhere, it has every second turn, the
  // one before it every fourth, and so on.
  std::size_t choose_stage(std::size_t turn) {
    constexpr double kPatience = 1e6;
    constexpr double kMostWork = 4e8;
    if (work_ > kMostWork) refuse("none was found before the search reached its limit");
    std::size_t skips = work_ > kPatience ? std::countr_zero(turn) : 0;
    std::optional<std::size_t> chosen;
    for (std::size_t stage = furthest_ + 1; stage-- > 0;) {
      if (stages_[stage].options.empty()) continue;
      chosen = stage;
      if (skips-- == 0) break;
    }
    if (!chosen) refuse("in every order of firings, one lacks its reactants or has a rate of 0");
    return *chosen;
  }

  [[noreturn]] void refuse(const std::string& reason) const {
    refuse_interval(problem_, *stretch_.trajectory, stretch_.first + furthest_,
                    stretch_.first + furthest_ + 1,
                    furthest_ > 0 ? reason + ", given the counts before" : reason);
  }

  // The stage's own observation, and those up to where the species that it lacks are seen again.
  std::vector<std::vector<double>> targets(std::size_t stage) const {
    constexpr std::size_t kMostAhead = 6;
    const auto counts = [&](std::size_t k) -> auto& { return stretch_.intervals[k].end->counts; };
    std::size_t last = stage;
    for (std::size_t s = 0; s < problem_.network.species; ++s) {
      for (std::size_t k = stage; k < std::min(stage + kMostAhead, stages_.size()); ++k) {
        if (!is_seen(counts(k)[s])) continue;
        last = std::max(last, k);
        break;
      }
    }
    std::vector<std::vector<double>> all;
    for (std::size_t k = stage; k <= last; ++k) all.push_back(counts(k));
    return all;
  }

  void visit(const Option& origin, std::size_t stage, const std::vector<double>& state) {
    const auto [place, is_new] = stages_[stage].visited.insert(state);
    work_ += 500;
    if (!is_new) return;
    const std::vector<std::vector<double>> ahead = targets(stage);
    std::optional<std::vector<double>> plan = feasibility_.plan(state, ahead);
    work_ += 2000 + 10.0 * ahead.size() * ahead.size() * state.size() * walker_.h.size();
    if (!plan) return;
    const double left = std::accumulate(plan->begin(), plan->end(), 0.0);
    if (left > limits::kPathFirings) {
      refuse(fmt::format("it needs more than the limit of {} firings",
                         with_commas(limits::kPathFirings)));
    }
    const std::size_t id = nodes_.size();
    nodes_.push_back({origin, stage, &*place, *plan});

    std::priority_queue<Option>& options = stages_[stage].options;
    const double detours = origin.detours;
    options.push({id, kPlan, detours});
    if (left >= 4) options.push({id, kHalfPlan, detours + 0.25, left / 2});
    walker_.start(state);
    for (int r = 0; r < std::ssize(*plan); ++r) {
      if (walker_.h[r] > 0) options.push({id, r, detours + ((*plan)[r] > 0 ? 0.25 : 1), left});
    }
    if (stretch_.intervals[stage].end->allows(state)) arrive(id);
  }

  void arrive(std::size_t id) {
    const std::size_t next = nodes_[id].stage + 1;
    if (next == stages_.size()) {
      goal_ = id;
      return;
    }
    if (next > furthest_) work_ = 0;
    furthest_ = std::max(furthest_, next);
    stages_[next].options.push({id, kArrive, 0});
  }

  // Leaves the walker where the action leads. A plan's reactions take turns evenly while they can.
  void follow(std::size_t id, int action, std::vector<Firing>* fired) {
    const auto fire = [&](std::size_t r) {
      walker_.fire(r);
      work_ += 4.0 * walker_.h.size();
      if (fired != nullptr) fired->push_back({0, static_cast<std::uint32_t>(r)});
    };
    walker_.start(*nodes_[id].state);
    if (action >= 0) return fire(action);
    if (action == kArrive) return;
    std::vector<double> quota = nodes_[id].plan;
    for (double& count : quota) count = std::floor((action == kPlan ? count : count / 2) + 1e-5);
    std::vector<double> done(quota.size());
    const auto progress = [&](std::size_t r) { return (done[r] + 0.5) / quota[r]; };
    while (true) {
      std::optional<std::size_t> next;
      for (std::size_t r = 0; r < quota.size(); ++r) {
        if (done[r] < quota[r] && walker_.h[r] > 0 && (!next || progress(r) < progress(*next))) {
          next = r;
        }
      }
      if (!next) return;
      ++done[*next];
      fire(*next);
    }
  }

  Path retrace(const std::vector<double>& start) {
    std::vector<const Node*> steps;
    for (const Node* node = &nodes_[*goal_]; node->origin.parent != kNoParent;
         node = &nodes_[node->origin.parent]) {
      steps.push_back(node);
    }
    Path path = {start, std::vector<std::vector<Firing>>(stages_.size()),
                 std::vector<double>(stages_.size())};
    std::reverse(steps.begin(), steps.end());
    for (const auto* step : steps) {
      follow(step->origin.parent, step->origin.action, &path.firings[step->stage]);
    }
    for (std::size_t k = 0; k < stages_.size(); ++k) {
      const auto count = static_cast<double>(path.firings[k].size());
      double place = 0;
      for (Firing& firing : path.firings[k]) {
        firing.time = stretch_.intervals[k].duration * (place++ + 0.5) / count;
      }
      path.widths[k] = std::log(20 / (count + 10));
    }
    walker_.start(*nodes_[*goal_].state);
    return path;
  }

  const Problem& problem_;
  const Feasibility& feasibility_;
  Walker& walker_;
  const Stretch& stretch_;
  std::vector<Stage> stages_;
  std::vector<Node> nodes_;
  std::size_t furthest_ = 0;
  std::optional<std::size_t> goal_;
  double work_ = 0;  // Roughly in nanoseconds, since the search last got further.
};

}  // namespace

std::vector<Path> first_paths(const Problem& problem) {
  Feasibility feasibility(problem);
  for (const Trajectory& trajectory : problem.data.trajectories) {
    refuse_plain_obstacles(problem, feasibility, trajectory);
  }
  Walker walker(problem);
  std::vector<Path> paths;
  std::size_t firings = 0;
  for (const Stretch& stretch : problem.stretches) {
    const std::vector<double> start =
        stretch.first > 0 ? walker.x : state_of(stretch.trajectory->start, problem.network.species);
    paths.push_back(PathSearch(problem, feasibility, walker, stretch).find(start));
    for (const std::vector<Firing>& interval : paths.back().firings) firings += interval.size();
    refuse_long_paths(problem, firings);
  }
  return paths;
}

}  // namespace schuss::kinetics
