#include "schuss/train/lbfgs.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <optional>

namespace schuss {
namespace {

// What the rule tells the run.
struct LbfgsReport {
  bool converged = false;
  std::uint64_t rows_searched = 0;
};

template <class A, class B>
double inner(const A& a, const B& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += static_cast<double>(a[i]) * b[i];
  return sum;
}

class Lbfgs final : public UpdateRule {
 public:
  Lbfgs(const Layout& layout, const LbfgsOptions& options, LbfgsReport& report)
      : options_(options), report_(report), trained_(layout.size()), penalised_(layout.size()) {
    for (const Piece& piece : layout.pieces()) {
      for (std::size_t i = piece.first; i < piece.first + piece.count; ++i) {
        trained_[i] = true;
        penalised_[i] = piece.penalised;
      }
    }
  }

  void apply(const Update& update) override {
    constexpr int kStallsToStop = 3;
    if (update.index == 0) value_ = value_at(update, update.weights);
    slopes_ = slopes_at(update.penalty, update.weights, update.gradient);
    choose_direction(update);
    const std::optional<Point> next = search_line(update);
    if (next) {
      const double least =
          options_.absolute_tolerance + options_.relative_tolerance * std::abs(next->value);
      // A step that ends at a kink of L1 says nothing of what is left to gain.
      if (value_ - next->value > least) {
        stalls_ = 0;
      } else if (!next->met_kink) {
        ++stalls_;
      }
      remember(update, *next);
      std::ranges::copy(next->weights, update.weights.begin());
      value_ = next->value;
    } else {
      stalls_ = pairs_.empty() ? kStallsToStop : stalls_ + 1;
      pairs_.clear();
      scale_ = 1;
    }
    report_.converged = stalls_ >= kStallsToStop;
    std::ranges::fill(update.gradient, 0.0F);
  }

 private:
  struct Point {
    Buffer<float> weights;
    Buffer<float> gradient;  // Of the loss alone.
    double value = 0;
    bool met_kink = false;  // Whether some weight stopped at 0.
  };

  // A step, and the change that it made to the gradient of all but L1.
  struct Pair {
    std::vector<float> step;
    std::vector<float> change;
    double curvature = 0;  // Their inner product.
  };

  double value_at(const Update& update, std::span<const float> weights) {
    report_.rows_searched += update.batch.rows.size();
    return update.objective.loss(weights, update.batch) +
           update.penalty.value(update.objective.layout(), weights);
  }

  std::vector<double> slopes_at(const Penalty& penalty, std::span<const float> weights,
                                std::span<const float> gradient) const {
    std::vector<double> slopes(weights.size());
    for (std::size_t i = 0; i < slopes.size(); ++i) {
      if (!trained_[i]) continue;
      slopes[i] = penalised_[i] ? penalty.slope(i, weights[i], gradient[i]) : gradient[i];
    }
    return slopes;
  }

  bool has_kink(const Update& update, std::size_t i) const {
    return penalised_[i] && update.penalty.l1 > 0;
  }

  // A weight at L1's kink may leave it only downhill. If it would not, it is held there, and the
  // others must make up for that.
  void choose_direction(const Update& update) {
    constexpr int kMostRounds = 4;
    const auto is_at_kink = [&](std::size_t i) {
      return has_kink(update, i) && update.weights[i] == 0;
    };
    free_ = trained_;
    for (std::size_t i = 0; i < free_.size(); ++i) {
      if (is_at_kink(i) && slopes_[i] == 0) free_[i] = false;
    }
    bool held = true;
    for (int round = 0; held && round < kMostRounds; ++round) {
      direction_ = newton_direction();
      held = false;
      for (std::size_t i = 0; i < free_.size(); ++i) {
        if (!is_at_kink(i) || direction_[i] * slopes_[i] <= 0) continue;
        direction_[i] = 0;
        free_[i] = false;
        held = true;
      }
    }
  }

  // The two-loop recursion, on the free weights.
  std::vector<double> newton_direction() const {
    std::vector<double> values(slopes_.size());
    const auto add = [&](double factor, const auto& terms) {
      for (std::size_t i = 0; i < values.size(); ++i) values[i] += free_[i] ? factor * terms[i] : 0;
    };
    add(-1, slopes_);
    std::vector<double> shares(pairs_.size());
    for (std::size_t k = pairs_.size(); k-- > 0;) {
      shares[k] = inner(pairs_[k].step, values) / pairs_[k].curvature;
      add(-shares[k], pairs_[k].change);
    }
    if (options_.precondition) options_.precondition(values, free_);
    for (double& value : values) value *= scale_;
    for (std::size_t k = 0; k < pairs_.size(); ++k) {
      add(shares[k] - inner(pairs_[k].change, values) / pairs_[k].curvature, pairs_[k].step);
    }
    return values;
  }

  // The length of step at which a weight reaches L1's kink, if it ever does.
  double length_to_kink(const Update& update, std::size_t i) const {
    const bool reaches = has_kink(update, i) && update.weights[i] * direction_[i] < 0;
    return reaches ? -update.weights[i] / direction_[i] : HUGE_VAL;
  }

  Point point_at(const Update& update, double length) const {
    Point point = {Buffer<float>(direction_.size()), Buffer<float>(direction_.size())};
    for (std::size_t i = 0; i < direction_.size(); ++i) {
      if (length >= length_to_kink(update, i)) {
        point.met_kink = true;
      } else {
        point.weights[i] = static_cast<float>(update.weights[i] + length * direction_[i]);
      }
    }
    return point;
  }

  // A length between the two. Halving alone would only ever creep up on a kink, so one is chosen
  // if there is any: the last before the middle, or else the first after it.
  double length_between(const Update& update, double too_short, double too_long) const {
    const double middle = too_short > 0 ? (too_short + too_long) / 2 : too_long / 4;
    double before = too_short;
    double after = too_long;
    for (std::size_t i = 0; i < direction_.size(); ++i) {
      const double length = length_to_kink(update, i);
      if (length <= middle) before = std::max(before, length);
      if (length > middle) after = std::min(after, length);
    }
    return before > too_short ? before : after < too_long ? after : middle;
  }

  // Returns nothing if no length lowers the objective.
  std::optional<Point> search_line(const Update& update) {
    constexpr int kMostTrials = 20;
    constexpr double kLeastFall = 1e-4;  // Wolfe's two constants.
    constexpr double kMostSlope = 0.9;
    constexpr double kRounding = 1e-7;
    const double first_slope = inner(slopes_, direction_);
    if (!(first_slope < 0)) return std::nullopt;
    double largest = 0;
    for (const double value : direction_) largest = std::max(largest, std::abs(value));
    const double longest = options_.longest_step / largest;

    std::optional<Point> best;
    double too_short = 0;
    double too_long = HUGE_VAL;
    double length = std::min(1.0, longest);
    for (int trial = 0; trial < kMostTrials; ++trial) {
      Point point = point_at(update, length);
      const double rounding = kRounding * std::abs(value_);
      if (!point.met_kink && -length * first_slope < rounding) break;
      point.value = value_at(update, point.weights);
      const double allowed = point.met_kink ? rounding : kLeastFall * length * first_slope;
      if (point.value <= value_ + allowed && (!best || point.value <= best->value)) {
        update.objective.add_gradient(point.weights, update.batch, 1, point.gradient);
        report_.rows_searched += update.batch.rows.size();
        const double slope =
            inner(slopes_at(update.penalty, point.weights, point.gradient), direction_);
        best = std::move(point);
        if (best->met_kink || length == longest || slope >= kMostSlope * first_slope) break;
        too_short = length;
      } else {
        too_long = length;
      }
      length = std::isinf(too_long) ? std::min(4 * length, longest)
                                    : length_between(update, too_short, too_long);
    }
    return best;
  }

  void remember(const Update& update, const Point& next) {
    constexpr std::size_t kMostPairs = 12;
    if (next.met_kink) return pairs_.clear();  // They moved a weight that may now be held.
    const Penalty smooth = {update.penalty.l2, 0, update.penalty.scales};
    const std::vector<double> before = slopes_at(smooth, update.weights, update.gradient);
    std::vector<double> change = slopes_at(smooth, next.weights, next.gradient);
    Pair pair;
    for (std::size_t i = 0; i < change.size(); ++i) {
      pair.step.push_back(next.weights[i] - update.weights[i]);
      pair.change.push_back(static_cast<float>(change[i] - before[i]));
      change[i] = free_[i] ? pair.change[i] : 0;
    }
    pair.curvature = inner(pair.step, pair.change);
    if (!(pair.curvature > 0)) return;
    if (options_.precondition) options_.precondition(change, free_);
    scale_ = pair.curvature / inner(pair.change, change);
    pairs_.push_back(std::move(pair));
    if (pairs_.size() > kMostPairs) pairs_.pop_front();
  }

  const LbfgsOptions& options_;
  LbfgsReport& report_;
  std::vector<bool> trained_;
  std::vector<bool> penalised_;

  std::deque<Pair> pairs_;
  double scale_ = 1;  // Of the preconditioner, as the last pair measured it.
  double value_ = 0;
  int stalls_ = 0;

  // These are of the present step.
  std::vector<double> slopes_;
  std::vector<bool> free_;
  std::vector<double> direction_;
};

}  // namespace

TrainerSummary minimize_by_lbfgs(Objective& objective, std::span<float> weights,
                                 std::span<const RowIndex> rows, const TrainerOptions& method,
                                 const LbfgsOptions& options, ThreadPool& pool, Feed* feed) {
  LbfgsReport report;
  const TrainerOptions full_batch = {
      .lr = 1,
      .batch_size = kFullBatch,
      .l2 = method.l2,
      .l1 = method.l1,
      .no_shuffle = true,
      .epochs = options.most_steps,
      .rule =
          [&](const Layout& layout) { return std::make_unique<Lbfgs>(layout, options, report); },
      .penalty_scales = method.penalty_scales};
  const Observers observers = {
      .on_progress = options.on_progress,
      .converged = [&](const Progress&, std::span<const float>) { return report.converged; },
      .keep_history = false};
  TrainerSummary summary =
      minimize(objective, weights, rows, full_batch, pool, observers, {}, feed);
  summary.progress.samples_seen += report.rows_searched;
  summary.options.rule = nullptr;
  return summary;
}

}  // namespace schuss
