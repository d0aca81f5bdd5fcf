#include "schuss/models/linear/refinement.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "schuss/models/linear/cholesky.h"
#include "schuss/optim/sample.h"

namespace schuss::linear {
namespace {

constexpr std::size_t kTrialRows = 1024;
constexpr std::size_t kGramRows = 16384;
// The share of the objective that the trial step must remove.
constexpr double kWorthwhileGain = 0.01;
// On a sample of m rows, chance alone lets a step remove about 1 / m of it. This is three
// deviations.
constexpr double kMostLuckyGain = 9;
constexpr double kSureGain = 0.3;  // Enough on however few rows.
constexpr double kRefinedTolerance = 1e-5;

// About how much the loss curves in a score. Where it is straight, that of the parabola which
// touches it at a typical error.
double typical_curvature(const Loss& loss, double mean_loss) {
  if (loss.head) return loss.head->usual_curvature();
  if (loss.kind == LossKind::kLogistic) return 0.25;
  if (loss.kind == LossKind::kInsensitive) return 0.5 / mean_loss;
  if (loss.kind == LossKind::kHuber) return std::min(1.0, loss.delta * loss.delta / 2 / mean_loss);
  return 1;
}

// Stands in for the Hessian, and is the same for each output. It has a full block for the bias and
// the collinear features, and a diagonal for the rest.
class BlockHessian {
 public:
  BlockHessian(const LinearRun& run, std::span<const RowIndex> rows, double mean_loss)
      : width_(run.model.loss_function().width()), penalty_(run.method.penalty()) {
    const Tensor& biases = run.model.layout().tensors()[1];
    has_biases_ = biases.role == Role::kBias;
    places_.push_back(biases.offset);
    for (const std::uint32_t feature : run.collinear) places_.push_back(feature * width_);
    const double curvature = typical_curvature(run.model.loss_function(), mean_loss);
    add_rows(run.examples, rows, run.collinear, curvature / static_cast<double>(rows.size()));
  }

  // The part of Newton's step that lies where the block hardly curves. Adding a little to the
  // diagonal changes the step only there.
  std::vector<double> weak_part_of_step(const std::vector<double>& slopes) const {
    std::vector<bool> trained(places_.size(), true);
    trained[0] = has_biases_;
    const Cholesky plain = factor(trained, 0);
    const Cholesky damped = factor(trained, 1 / kMostInflation);
    std::vector<double> step(slopes.size());
    for (std::size_t k = 0; k < width_; ++k) {
      std::vector<double> whole = block_of(slopes, k);
      std::vector<double> strong = whole;
      plain.solve(whole);
      damped.solve(strong);
      for (std::size_t a = 0; a < places_.size(); ++a) step[places_[a] + k] = strong[a] - whole[a];
    }
    return step;
  }

  // See LbfgsOptions::precondition.
  void solve(std::span<double> values, const std::vector<bool>& free) {
    for (std::size_t k = 0; k < width_; ++k) {
      std::vector<bool> wanted(places_.size());
      for (std::size_t a = 0; a < places_.size(); ++a) wanted[a] = free[places_[a] + k];
      if (!factor_ || wanted != factored_) factor_ = factor(wanted, 0);
      factored_ = std::move(wanted);
      std::vector<double> block = block_of(values, k);
      factor_->solve(block);
      for (std::size_t j = 0; j < diagonal_.size(); ++j)
        values[j * width_ + k] /= diagonal_[j] + l2_at(j * width_);
      for (std::size_t a = 0; a < places_.size(); ++a) {
        if (factor_->has(a)) values[places_[a] + k] = block[a];
      }
    }
  }

 private:
  void add_rows(const Examples& examples, std::span<const RowIndex> rows,
                const std::vector<std::uint32_t>& features, double share) {
    const std::size_t size = places_.size();
    const RowReader reader(examples);
    RowReader::Scratch scratch(reader);
    block_.resize(size * size);
    diagonal_.resize(reader.columns());
    std::vector<float> values(size, 1);
    double squares = 0;
    double non_zeros = 1;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      reader.prefetch(rows, i);
      const kernels::FeatureRow x = reader.read(rows[i], scratch);
      const double weight = share * examples.weight(rows[i]);
      for (std::size_t at = 0; at < x.count; ++at) {
        const double square = weight * x.values[at] * x.values[at];
        diagonal_[x.index(at)] += square;
        squares += square;
        non_zeros += square > 0 ? 1 : 0;
      }
      gather_features(x, features, values.data() + 1);
      for (std::size_t a = 0; a < size; ++a) {
        if (values[a] == 0) continue;
        const double own = weight * values[a];
        for (std::size_t b = 0; b <= a; ++b) block_[a * size + b] += own * values[b];
      }
    }
    // A feature that the sample lacks may yet be in other rows.
    for (double& sum : diagonal_) sum = sum > 0 ? sum : squares / non_zeros;
  }

  double l2_at(std::size_t place) const {
    const double scale = place < penalty_.scales.size() ? penalty_.scales[place] : 1;
    return penalty_.l2 * scale * scale;
  }

  // With the penalty, and `damping` times each feature's variance, on the diagonal.
  Cholesky factor(const std::vector<bool>& wanted, double damping) const {
    const std::size_t size = places_.size();
    std::vector<double> square = block_;
    for (std::size_t a = 1; a < size; ++a) {
      const double of_mean = has_biases_ ? block_[a * size] * block_[a * size] / block_[0] : 0;
      square[a * size + a] += l2_at(places_[a]) + damping * (block_[a * size + a] - of_mean);
    }
    return {std::move(square), wanted};
  }

  std::vector<double> block_of(std::span<const double> values, std::size_t output) const {
    std::vector<double> block(places_.size());
    for (std::size_t a = 0; a < block.size(); ++a) block[a] = values[places_[a] + output];
    return block;
  }

  std::size_t width_;
  Penalty penalty_;
  bool has_biases_ = false;
  std::vector<std::size_t> places_;  // Of the first output's bias and weights in the block.
  std::vector<double> block_;
  std::vector<double> diagonal_;  // For each feature.
  std::optional<Cholesky> factor_;
  std::vector<bool> factored_;
};

// Whether a step, or some multiple of it, lowers the objective on these rows by this share.
bool step_pays(const LinearRun& run, std::span<const float> weights,
               const std::vector<double>& step, std::span<const RowIndex> rows, double share) {
  constexpr int kMostDoublings = 8;
  Buffer<float> moved(weights.size());
  const auto value_at = [&](double length) {
    for (std::size_t i = 0; i < step.size(); ++i)
      moved[i] = static_cast<float>(weights[i] + length * step[i]);
    return run.objective.loss(moved, {rows}) +
           run.method.penalty().value(run.model.layout(), moved);
  };
  const double start = value_at(0);
  double least = start;
  for (int doublings = -2; doublings <= kMostDoublings; ++doublings) {
    const double value = value_at(std::ldexp(1.0, doublings));
    if (!(value < least)) break;
    least = value;
    if (least < (1 - share) * start) return true;
  }
  return false;
}

// The step comes from one sample and is judged on another. A step that only fits the noise of a few
// rows would lower the objective too, but SGD's result then predicts better than the optimum.
bool trial_step_pays(const LinearRun& run, std::span<const float> weights) {
  if (run.collinear.empty()) return false;
  Random random(0, Purpose::kHoldOut);
  const std::vector<RowIndex> sample = sample_of(run.rows, 2 * kTrialRows, random);
  const std::size_t count = sample.size() / 2;
  const std::span<const RowIndex> first = std::span(sample).first(count);

  Buffer<float> gradient(weights.size());
  const double mean_loss = run.objective.add_gradient(weights, {first}, 1, gradient);
  std::vector<double> slopes(gradient.begin(), gradient.end());
  const Penalty penalty = run.method.penalty();
  const std::size_t penalised = run.model.layout().tensors()[0].size();
  for (std::size_t i = 0; i < penalised; ++i) slopes[i] = penalty.slope(i, weights[i], slopes[i]);
  const std::vector<double> step = BlockHessian(run, first, mean_loss).weak_part_of_step(slopes);
  const double by_luck = std::min(kMostLuckyGain / static_cast<double>(count), kSureGain);
  return step_pays(run, weights, step, std::span(sample).last(count),
                   std::max(kWorthwhileGain, by_luck));
}

}  // namespace

bool is_held_back(const LinearRun& run, std::span<const float> weights) {
  // The perceptron's optimum is no weights at all.
  if (run.model.loss_function().kind == LossKind::kPerceptron) return false;
  const bool pays = trial_step_pays(run, weights);
  return run.feed != nullptr ? run.feed->ranks().any(pays) : pays;
}

void stop_if_held_back(const LinearRun& run, Observers& observers) {
  constexpr std::uint64_t kFirstLook = 16;
  observers.converged = [&run, other = std::move(observers.converged)](
                            const Progress& progress, std::span<const float> weights) {
    const bool due =
        progress.epochs_done >= kFirstLook && std::has_single_bit(progress.epochs_done);
    return (other && other(progress, weights)) || (due && is_held_back(run, weights));
  };
}

TrainerSummary refine(const LinearRun& run, std::span<float> weights, LbfgsOptions options,
                      ThreadPool& pool) {
  Random random(0, Purpose::kHoldOut);
  const std::vector<RowIndex> sample = sample_of(run.rows, kGramRows, random);
  BlockHessian hessian(run, sample, run.objective.loss(weights, {sample}));
  options.precondition = std::bind_front(&BlockHessian::solve, &hessian);
  options.relative_tolerance = kRefinedTolerance;
  return minimize_by_lbfgs(run.objective, weights, run.rows, run.method, options, pool, run.feed);
}

}  // namespace schuss::linear
