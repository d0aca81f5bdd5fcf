#include "schuss/pipeline/options.h"

#include "schuss/base/limits.h"
#include "schuss/base/option_values.h"
#include "schuss/base/text.h"
#include "schuss/metrics/choice.h"
#include "schuss/pipeline/pretrained/hub.h"

namespace schuss {
namespace {

OptionGroup describe_validation(TrainOptions& options) {
  return {"Validation",
          {{"validation", options.validation, syntax::fraction(),
            "Hold out this share of the rows, and keep the weights of the epoch that does best on "
            "them"},
           {"stratify", options.stratify, syntax::flag(),
            "Hold out the same share of each class, or of each range of the target"},
           {"folds", options.folds, syntax::integer(2, limits::kStudySeeds),
            "Also cross-validate in N folds, preprocessing included"},
           {"group", options.group, syntax::text("COLUMN"),
            "Keep rows with the same value here, such as one customer's, on one side of each "
            "split. The column is no feature"},
           {"split-by", options.split_by, syntax::text("COLUMN"),
            "Hold out the latest rows by this date or number, instead of random ones"},
           {"metric", options.metric, metric_syntax(),
            "The figure that validation and a study's verdict go by, such as auc or log_loss"}}};
}

}  // namespace

std::vector<OptionGroup> describe(TrainOptions& options) {
  OptionGroup model = describe(options.model);
  model.options.emplace_back("init", options.init, syntax::text("FILE"),
                             "Start from the weights in a safetensors file, schuss's or PyTorch's");
  Syntax<std::string> network = syntax::text("NAME|FILE");
  network.rule = join(published_networks(), ", ") + ", a safetensors file of a ResNet, or none";
  model.options.emplace_back(
      "pretrained", options.pretrained, network,
      "Start from a pretrained network: " + network.rule + ". --model is then the head");
  model.options.emplace_back(
      "fine-tune", options.fine_tune, syntax::integer(0, limits::kLayers),
      "Also train the last N residual blocks of --pretrained. Default: none, or with "
      "--effort above 1 its last stage");
  OptionGroup stopping = describe_stopping(options.trainer);
  OptionGroup validation = describe_validation(options);
  OptionGroup method = describe_method(options.trainer);
  method.options.emplace_back(
      "precondition", options.precondition, syntax::flag(),
      "Under --scale none, descend on centred and scaled features, with the weights and penalties "
      "still in the data's own units");
  OptionGroup data = describe(options.preprocess);
  data.options.emplace_back("train-rows", options.train_rows, syntax::count_or("all"),
                            "Train on at most this many rows, chosen at random");
  std::vector<OptionGroup> groups;
  for (OptionGroup* group : {&model, &method, &stopping, &validation, &data})
    groups.push_back(std::move(*group));
  groups.push_back(describe(options.decision));
  groups.push_back(describe(options.spoil));
  return groups;
}

OptionValues values_of(TrainOptions options) {
  OptionValues values;
  for (const OptionGroup& group : describe(options)) {
    for (const Option& option : group.options) {
      if (const std::optional<std::string> value = option.get()) values[option.name()] = *value;
    }
  }
  return values;
}

void set_options(TrainOptions& options, const OptionValues& values) {
  set_by_name(describe(options), values);
}

}  // namespace schuss
