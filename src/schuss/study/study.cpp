#include "schuss/study/study.h"

#include <set>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"

namespace schuss::study {
namespace {

TrainOptions options_of(const Design& design, const Arm& arm) {
  TrainOptions options = design.base;
  set_options(options, {arm.options.begin(), arm.options.end()});
  return options;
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
    depth += c == '(' ? 1 : c == ')' ? -1 : 0;
    if (c == ',' && depth == 0) {
      variation.values.emplace_back();
    } else {
      variation.values.back() += c;
    }
  }
  for (std::string& value : variation.values) value = std::string(trim(value));
  return variation;
}

std::string Arm::name() const {
  std::vector<std::string> parts;
  for (const auto& [option, value] : options) parts.push_back(fmt::format("{}={}", option, value));
  return parts.empty() ? "as given" : join(parts, ", ");
}

std::vector<Arm> arms_of(const Design& design) {
  std::vector<Arm> arms(1);
  std::set<std::string> varied;
  for (const auto& [option, values] : design.variations) {
    if (!varied.insert(option).second)
      throw UsageError("--vary names {} twice; give all its values at once", quote(option));
    if (arms.size() * values.size() > limits::kStudyArms) {
      throw UsageError("the study would have more than the limit of {} arms", limits::kStudyArms);
    }
    std::vector<Arm> product;
    for (const Arm& arm : arms) {
      for (const std::string& value : values) {
        product.push_back({arm.options});
        product.back().options.emplace_back(option, value);
      }
    }
    arms = std::move(product);
  }
  for (const Arm& arm : arms) options_of(design, arm);
  return arms;
}

void check_arms(const TrainingData& data, const Design& design, ThreadPool& pool) {
  for (const Arm& arm : arms_of(design)) {
    const TrainOptions options = options_of(design, arm);
    check_fit(prepare_data(data, options, pool), options, pool);
  }
}

Study run_study(const TrainingData& data, const Design& design, ThreadPool& pool,
                const std::function<RunSettings(const Arm&, std::uint64_t)>& settings_for) {
  Study study = {data.train.source, arms_of(design)};
  for (std::uint64_t index = 0; index < design.seeds && !study.interrupted; ++index) {
    for (Arm& arm : study.arms) {
      TrainOptions options = options_of(design, arm);
      options.trainer.seed += index;
      RunSettings settings = settings_for(arm, options.trainer.seed);
      settings.follow_test = true;
      TrainResult run = train(data, options, pool, settings);
      study.interrupted = run.summary.stop_reason == StopReason::kInterrupted;
      if (study.interrupted) break;
      run.trained.weights = {};
      arm.runs.push_back(std::move(run));
    }
  }
  std::erase_if(study.arms, [](const Arm& arm) { return arm.runs.empty(); });
  return study;
}

}  // namespace schuss::study
