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
  OptionGroup data = describe(options.preprocess);
  data.options.emplace_back("train-rows", options.train_rows, syntax::count_or("all"),
                            "Train on at most this many rows, chosen at random");
  return {model, describe_method(options.trainer), stopping, data, describe(options.spoil)};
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
