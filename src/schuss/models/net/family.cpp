#include "schuss/models/net/family.h"

#include "schuss/base/text.h"
#include "schuss/models/net/image_recipe.h"
#include "schuss/models/net/mirror_trial.h"
#include "schuss/models/net/network.h"
#include "schuss/models/net/table_recipe.h"
#include "schuss/models/net/transfer_recipe.h"
#include "schuss/models/spec.h"

namespace schuss::net {
namespace {

// The paper's network is known by name. Any other spec stays as it is.
std::string written_out(const std::string& spec, const Problem& problem) {
  const std::string name = lower_case(spec);
  if (name != "cnn" && name != "cnn-dropout") return spec;
  const bool drops = name != "cnn";
  return fmt::format(
      "conv(10,5) maxpool(2) relu conv(20,5) {}maxpool(2) relu flatten dense(50) relu {}dense({})",
      drops ? "dropout2d(0.5) " : "", drops ? "dropout(0.5) " : "", problem.scores());
}

class NetworkFamily final : public Family {
 public:
  bool knows(std::string_view spec) const override {
    const std::string name = lower_case(spec);
    return name == "cnn" || name == "cnn-dropout" || name == "mlp" || starts_with_layer(spec) ||
           spec.find('(') != std::string_view::npos;
  }

  // A last layer of several units scores classes, and one of a single unit gives an amount.
  std::optional<Task> task(std::string_view spec) const override {
    if (spec.find('(') == std::string_view::npos) return std::nullopt;
    const LayerSpec last = parse_layers(spec).back();
    if (last.kind != LayerKind::kDense) return std::nullopt;
    return last.outputs > 1 ? Task::kClassification : Task::kRegression;
  }

  void run_trials(const Problem& problem, const Examples& examples, std::span<const RowIndex> rows,
                  ModelOptions& model, const TrainerOptions& trainer,
                  ThreadPool& pool) const override {
    if (!problem.is_transfer &&
        could_gain_by_mirroring(problem, problem.row_count(rows), model, trainer) &&
        is_mirroring_harmless(problem, examples, rows, pool)) {
      model.flip = 0.5;
    }
  }

  void recommend(const Problem& problem, const Examples& examples, std::span<const RowIndex> rows,
                 ModelOptions& model, TrainerOptions& trainer) const override {
    if (model.model) model.model = written_out(*model.model, problem);
    if (problem.is_transfer) return recommend_for_transfer(problem, examples, rows, model, trainer);
    if (problem.input.pixels() == 1) {
      return recommend_for_table(problem, examples, rows, model, trainer);
    }
    recommend_for_images(problem, problem.row_count(rows), model, trainer);
  }

  // A part of a stream may be a single row, and may be followed by predictions at once. Batch
  // normalisation suits neither, so images get the layers that batches of one would. Without it,
  // only the shallow network bears a high rate. Each row may be seen just once, which shifts would
  // not repay.
  void recommend_online(const Problem& problem, const Examples& examples,
                        std::span<const RowIndex> rows, const StreamProfile& stream,
                        ModelOptions& model, TrainerOptions& trainer) const override {
    if (!problem.is_transfer && problem.input.pixels() > 1) {
      suggest(model.shift, 0U);
      TrainerOptions single_rows = trainer;
      single_rows.batch_size = 1;
      if (trainer.lr > kMostDeepAdamRate && trainer.optimizer.value_or("adam").starts_with("adam"))
        suggest(single_rows.effort, kShallowEffort);
      recommend(problem, examples, rows, model, single_rows);
    }
    Family::recommend_online(problem, examples, rows, stream, model, trainer);
  }

  std::unique_ptr<Model> make(const Problem& problem, const ModelOptions& options) const override {
    const Augmentation augmentation = {options.shift.value_or(0), options.flip.value_or(0),
                                       options.epoch_rows};
    if (problem.is_transfer && augmentation.flip > 0) {
      throw UsageError("--flip is not for a pretrained network, which sees each picture once");
    }
    if (problem.input.pixels() == 1 && (augmentation.shift > 0 || augmentation.flip > 0)) {
      throw UsageError("--shift and --flip need images");
    }
    if (problem.task != Task::kClassification && options.label_smoothing.value_or(0) > 0) {
      throw UsageError("--label-smoothing needs classes, and the labels are numbers to predict");
    }
    return std::make_unique<Network>(
        parse_layers(options.model.value()), problem, options.label_smoothing.value_or(0),
        augmentation,
        options.precision == "bf16" ? kernels::Precision::kBfloat16 : kernels::Precision::kFloat32);
  }

  std::vector<std::string_view> options(std::string_view /*spec*/) const override {
    return {"label-smoothing", "shift", "flip", "precision"};
  }
};

}  // namespace

const Family& family() {
  static const NetworkFamily instance;
  return instance;
}

}  // namespace schuss::net
