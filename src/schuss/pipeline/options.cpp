#include "schuss/pipeline/options.h"

#include "schuss/base/option_values.h"

namespace schuss {

std::vector<OptionGroup> describe(TrainOptions& options) {
  OptionGroup model = describe(options.model);
  model.options.emplace_back("init", options.init, syntax::text("FILE"),
                             "Start from the weights in a safetensors file, schuss's or PyTorch's");
  OptionGroup stopping = describe_stopping(options.trainer);
  stopping.options.emplace_back(
      "validation", options.validation, syntax::fraction(),
      "Hold out this share of the rows, and keep the weights of the epoch that does best on them");
  stopping.options.emplace_back(
      "stratify", options.stratify, syntax::flag(),
      "Hold out that share of each class, or of each range of the target");
  OptionGroup method = describe_method(options.trainer);
  method.options.emplace_back(
      "precondition", options.precondition, syntax::flag(),
      "Under --scale none, descend on centred and scaled features, with the weights and penalties "
      "still in the data's own units");
  OptionGroup data = describe(options.preprocess);
  data.options.emplace_back("train-rows", options.train_rows, syntax::count_or("all"),
                            "Train on at most this many rows, chosen at random");
  std::vector<OptionGroup> groups;
  for (OptionGroup* group : {&model, &method, &stopping, &data})
    groups.push_back(std::move(*group));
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
