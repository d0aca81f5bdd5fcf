#include "schuss/study/design.h"

#include <set>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"

namespace schuss::study {
namespace {

void check_variations(const Design& design) {
  std::set<std::string> varied;
  std::size_t configurations = 1;
  for (const auto& [option, values] : design.variations) {
    if (!varied.insert(option).second) {
      throw UsageError("--vary names {} twice; give all its values at once", quote(option));
    }
    if (std::set<std::string>{"folds", "group", "split-by", "metric"}.contains(option)) {
      throw UsageError("--{} says how all runs are judged, so it cannot be varied", option);
    }
    if (values.empty() || std::set(values.begin(), values.end()).size() < values.size()) {
      throw UsageError("--vary needs each value of {} once; to repeat runs, use --seeds",
                       quote(option));
    }
    if ((configurations *= values.size()) > limits::kStudyConfigurations) {
      throw UsageError("the study would have more than the limit of {} configurations",
                       limits::kStudyConfigurations);
    }
  }
  if (design.fair && varied.contains("lr")) {
    throw UsageError("--fair chooses each configuration's rate, so it cannot go with --vary lr");
  }
}

}  // namespace

Variation parse_variation(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) {
    throw UsageError("--vary takes OPTION=A,B,C, such as batch-size=1,64,full, not {}",
                     quote(text));
  }
  std::string_view name = trim(text.substr(0, equals));
  if (name.starts_with("--")) name.remove_prefix(2);
  Variation variation = {std::string(name), {""}};
  int depth = 0;
  for (const char c : text.substr(equals + 1)) {
    depth += static_cast<int>(c == '(' || c == '[') - static_cast<int>(c == ')' || c == ']');
    if (c == ',' && depth == 0) {
      variation.values.emplace_back();
    } else {
      variation.values.back() += c;
    }
  }
  for (std::string& value : variation.values) {
    value = std::string(trim(value));
    if (value.starts_with('[') && value.ends_with(']')) value = value.substr(1, value.size() - 2);
  }
  return variation;
}

OptionGroup describe(Design& design) {
  using namespace syntax;
  return {
      "Study",
      {{"seeds", design.seeds, integer(1, limits::kStudySeeds), "Runs for each combination"},
       {"fair", design.fair, flag(), "Tune each configuration's rate on held-out training rows"},
       {"target-loss", design.target_loss, non_negative(),
        "Measure the time until the test loss is X or less"},
       {"target-accuracy", design.target_accuracy, fraction(),
        "Measure the time until the test accuracy is P or more, such as 0.97"},
       {"noise-scale", design.noise_scale, flag(),
        "Measure the gradient's noise along each run, and the largest useful batch"},
       {"hold-out", design.hold_out, fraction(),
        "Without a test set, set this share of the rows aside as one; 0.2 if not given"},
       {"baseline", design.baseline, choice({"auto", "always", "never"}),
        "Whether to compare with the defaults of train; auto does unless they take longer than the "
        "study"},
       {"jobs", design.jobs, integer(1, limits::kThreads),
        "Make N runs at once, each on its own share of the threads"}}};
}

std::vector<Choices> choices_of(const Design& design) {
  check_variations(design);
  if (design.target_loss && design.target_accuracy) {
    throw UsageError("give --target-loss or --target-accuracy, not both");
  }
  if (design.has_target() && design.base.folds)
    throw UsageError("a target is timed on one set of rows, so it cannot go with --folds");
  if (const auto& metric = design.base.metric;
      design.target_accuracy && metric && metric != "accuracy")
    throw UsageError("--target-accuracy cannot go with --metric {}; use --target-loss", *metric);
  if (design.hold_out && design.base.folds)
    throw UsageError("--folds judges on all the rows, so it cannot go with --hold-out");
  std::vector<Choices> configurations(1);
  for (const auto& [option, values] : design.variations) {
    std::vector<Choices> product;
    for (const Choices& configuration : configurations) {
      for (const std::string& value : values)
        product.emplace_back(configuration).emplace_back(option, value);
    }
    configurations = std::move(product);
  }
  for (const Choices& configuration : configurations) options_of(design, configuration);
  return configurations;
}

std::string configuration_name(const Choices& choices) {
  std::vector<std::string> parts;
  for (const auto& [option, value] : choices) parts.push_back(fmt::format("{}={}", option, value));
  return parts.empty() ? "as given" : join(parts, ", ");
}

TrainOptions options_of(const Design& design, const Choices& choices, std::uint64_t seed_index) {
  OptionValues values = values_of(design.base);
  for (const auto& [option, value] : choices) {
    values[option] = value;
    // Each loss leads with a figure of its own, and all have this one.
    if (option == "loss" || option == "quantiles") values.try_emplace("metric", "rmse");
    if (value != "default") continue;
    TrainOptions unused;
    bool known = false;
    for (const OptionGroup& group : describe(unused)) {
      for (const Option& other : group.options) known |= other.name() == option;
    }
    if (known) values.erase(option);
  }
  TrainOptions options;
  set_options(options, values);
  options.trainer.seed += seed_index;
  return options;
}

}  // namespace schuss::study
