// MLPClassifier and MLPRegressor: scikit-learn's penalty, schedules and stop test.
// The features are conditioned, and a fit ends on a short running mean of the weights.
#include <algorithm>
#include <cmath>
#include <map>

#include "schuss/base/random.h"
#include "schuss/models/row_reader.h"
#include "schuss/sklearn/conditioning.h"
#include "schuss/sklearn/recipe.h"

namespace schuss::estimator {
namespace {

double loss_unit(const Job& job) {
  const double deviation = job.learnt.trained.preprocessor.target_moments().deviation;
  return deviation * deviation;
}

// scikit-learn's loss is over a batch's summed weights, and its penalty is alpha over that sum.
// Returns the factor of alpha, once the weights have a mean of 1.
double normalise_weights(Job& job) {
  double total = 0;
  for (const RowIndex row : job.rows) total += job.examples.weight(row);
  const double mean = total / static_cast<double>(job.rows.size());
  scale_row_weights(job.examples, 1 / mean);
  return 1 / (mean * std::min<double>(*job.options.trainer.batch_size, job.rows.size()));
}

// Two classes have two outputs, where scikit-learn has one. So the first one's weights and bias
// stay at zero: were they trained too, the difference that counts would move at twice the rate.
std::vector<std::size_t> idle_weights(const Model& model) {
  if (model.outputs() != 2) return {};
  const auto last = std::span(model.layout().tensors()).last(2);
  std::vector<std::size_t> idle = {last[1].offset};
  for (std::size_t j = 0; j < last[0].shape[1]; ++j) {
    idle.push_back(last[0].offset + (last[0].channels_last ? 2 * j : j));
  }
  return idle;
}

// The penalty `l2` on the weights that users see, less an `even` one that the trainer applies.
// The network's output is in deviations of the target.
std::shared_ptr<const UnevenPenalty> penalty_for(const Job& job, double l2, double even) {
  const std::vector<Tensor>& tensors = job.model().layout().tensors();
  UnevenPenalty penalty = {.pinned = idle_weights(job.model())};
  for (std::size_t i = 0; i < tensors.size(); i += 2) {
    const bool last = i + 2 == tensors.size();
    const double own = last ? l2 : l2 / loss_unit(job);
    const Scaling none;
    const Scaling& scaling = i == 0 ? job.learnt.conditioning : none;
    if (own == even && (own == 0 || scaling.scale.empty())) continue;
    UnevenPenalty::Part part = {tensors[i].offset, weight_scales(scaling, tensors[i])};
    for (float& entry : part.l2) entry = static_cast<float>(own * entry * entry - even);
    penalty.parts.push_back(std::move(part));
  }
  if (penalty.parts.empty() && penalty.pinned.empty()) return nullptr;
  return std::make_shared<UnevenPenalty>(std::move(penalty));
}

// Where one batch holds all the rows, neither their order nor a weight in place of copies changes
// the mathematics. Adam would magnify the differences in rounding, so a small batch is put into one
// form: distinct rows, in the order of their contents.
void merge_twins(Job& job) {
  constexpr std::uint64_t kSmallBatch = 256;
  if (job.rows.size() > std::min(*job.options.trainer.batch_size, kSmallBatch)) return;
  const Examples& examples = job.examples;
  const RowReader reader(examples);
  RowReader::Scratch scratch(reader);
  Buffer<float> weights(examples.rows());
  for (const RowIndex row : job.held_rows) weights[row] = examples.weight(row);
  std::map<std::vector<double>, RowIndex> distinct;
  for (const RowIndex row : job.rows) {
    std::vector<double> key = {examples.classes.empty()
                                   ? examples.targets[row]
                                   : static_cast<double>(examples.classes[row])};
    const kernels::FeatureRow x = reader.read(row, scratch);
    for (std::size_t i = 0; i < x.count; ++i) {
      if (x.values[i] == 0) continue;
      key.push_back(static_cast<double>(x.indices != nullptr ? x.indices[i] : i));
      key.push_back(x.values[i]);
    }
    weights[distinct.try_emplace(std::move(key), row).first->second] += examples.weight(row);
  }
  job.merged_rows = job.rows.size() - distinct.size();
  job.rows.clear();
  for (const auto& entry : distinct) job.rows.push_back(entry.second);
  job.examples.weights = std::move(weights);
}

double inverse_scaling(const Options& options, const Epoch& last) {
  if (options.gain != "invscaling") return 1;
  return std::pow(static_cast<double>(last.samples_seen + 1), -options.power);
}

class PerceptronRecipe final : public Recipe {
 public:
  void condition(Job& job) const override {
    merge_twins(job);
    job.condition(0);
  }

  // Uniform, with the variance of Glorot and Bengio (2010). The first layer's are half that size:
  // the random function that a network starts as is noise, which few rows do not train away.
  void initialize(Job& job) const override {
    const std::vector<Tensor>& tensors = job.model().layout().tensors();
    const bool sigmoid = job.model().spec().find("sigmoid") != std::string::npos;
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      const std::vector<std::size_t>& shape = tensors[i - i % 2].shape;
      const bool binary = i + 2 >= tensors.size() && shape[0] == 2;
      const double fans = static_cast<double>((binary ? 1 : shape[0]) + shape[1]);
      const double bound = std::sqrt((sigmoid ? 2 : 6) / fans) / (i < 2 ? 2 : 1);
      const std::span<float> values = job.weights().subspan(tensors[i].offset, tensors[i].size());
      Random random(job.options.trainer.seed, Purpose::kInitialWeights, i);
      for (float& value : values) value = static_cast<float>(random.uniform(-bound, bound));
    }
    for (const std::size_t i : idle_weights(job.model())) job.weights()[i] = 0;
  }

  void fit(Job& job) const override {
    const Options& options = job.options;
    Method method = {options.trainer, nullptr, loss_unit(job)};
    TrainerOptions& trainer = method.trainer;
    const double l2 = options.trainer.penalty().l2 * normalise_weights(job);
    job.learnt.trained.penalty = {l2, 0};
    trainer.l2 = l2 / method.loss_unit;
    method.uneven = penalty_for(job, l2, *trainer.l2);
    // Over a quarter of an epoch, it takes out the noise of the last steps and hardly lags.
    const std::size_t window =
        std::min<std::size_t>(job.rows.size() / *trainer.batch_size / 4, 100);
    if (window > 1) trainer.average_decay = 1 - 1 / static_cast<double>(window);

    double level = 1;
    trainer.gain_factor = [&level](std::uint64_t /*update*/) { return level; };
    Plateau plateau(options);
    const auto stop = [&](const Epoch& epoch, std::span<const float> /*weights*/) {
      if (options.gain != "adaptive") level = inverse_scaling(options, epoch);
      if (!plateau.reached(epoch)) return false;
      if (options.gain != "adaptive" || level * *trainer.lr <= 1e-6) return true;
      level /= 5;
      return false;
    };
    job.descend(method, stop, true);
  }

  Method endless_method(const Job& job) const override {
    Method method = {job.options.trainer, penalty_for(job, job.options.trainer.penalty().l2, 0),
                     loss_unit(job)};
    method.trainer.l2.reset();
    method.trainer.gain_factor = [&options = job.options, &last = job.learnt.last](std::uint64_t) {
      return inverse_scaling(options, last);
    };
    return method;
  }

  double weigh_part(Job& job) const override { return normalise_weights(job); }
};

}  // namespace

const Recipe& perceptron_recipe() {
  static const PerceptronRecipe recipe;
  return recipe;
}

}  // namespace schuss::estimator
