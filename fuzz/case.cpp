#include "case.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "schuss/base/text.h"
#include "schuss/io/read.h"
#include "schuss/onnx/export.h"
#include "schuss/pipeline/evaluate.h"
#include "schuss/pipeline/explain/background.h"
#include "schuss/pipeline/explain/column_importance.h"
#include "schuss/pipeline/largest_weights.h"
#include "schuss/pipeline/predict.h"
#include "schuss/report/run_text.h"

namespace schuss::fuzz {

Case::Case(std::string_view bytes) {
  const auto take = [&](std::string_view end) {
    const std::string_view taken = bytes.substr(0, bytes.find(end));
    bytes.remove_prefix(std::min(bytes.size(), taken.size() + end.size()));
    return taken;
  };
  for (const std::string& pair : split(take("\n"), '&')) {
    const std::size_t sign = pair.find('=');
    if (sign != std::string::npos) options_[pair.substr(0, sign)] = pair.substr(sign + 1);
  }
  while (!bytes.empty()) parts_.emplace_back(take("\n~~\n"));
}

Case::~Case() {
  for (const int descriptor : descriptors_) close(descriptor);
}

void Case::set(const OptionGroup& group) const {
  for (const Option& known : group.options) {
    const std::optional<std::string> value = option(known.name());
    if (value && known.placeholder() != "FILE") known.set(*value);
  }
}

std::optional<std::string> Case::option(const std::string& name) const {
  return options_.contains(name) ? std::optional(options_.at(name)) : std::nullopt;
}

std::size_t Case::count(const std::string& name, std::size_t most) const {
  return (to_unsigned(option(name).value_or("")).value_or(1) - 1) % most + 1;
}

std::string Case::file(std::string_view contents) {
  const int descriptor = descriptors_.emplace_back(memfd_create("case", 0));
  if (write(descriptor, contents.data(), contents.size()) != std::ssize(contents)) {
    fail("cannot make a file in memory");
  }
  return fmt::format("/proc/self/fd/{}", descriptor);
}

void fail(std::string_view claim) {
  fmt::print(stderr, "finding: {}\n", claim);
  std::abort();
}

Dataset read_file(const std::string& path, const ReadOptions& options, ThreadPool& pool,
                  const FileLayout* trained) {
  return read_dataset({&path, 1}, options, pool, trained);
}

std::optional<TrainedModel> train_briefly(Dataset data, TrainOptions options, ThreadPool& pool) {
  constexpr std::size_t kMostWeights = 1 << 15;
  const PreparedData prepared = prepare_data({std::move(data)}, options, pool);
  const Preprocessor& learnt = prepared.preprocessor;
  if (learnt.input_shape().size() * (learnt.classes().size() + 1) > kMostWeights) return {};
  if (!options.model.model) {
    options.model.model = learnt.task() == Task::kTagging      ? "crf"
                          : learnt.task() == Task::kRegression ? "least-squares"
                                                               : "logistic";
  }
  options.trainer.optimizer = "sgd";
  options.trainer.lr = 1e-3;
  options.trainer.epochs = 1;
  const TrainResult result = train(prepared, options, pool, {.skip_evaluation = true});
  const std::string file = encode_model(result.trained);
  return read_back([&] { return decode_model(Safetensors("the saved model", file)); });
}

void use_model(const TrainedModel& trained, const Dataset& data, ThreadPool& pool) {
  to_plain_text(report::model_facts(trained));
  largest_weights(trained, 3);
  std::vector<std::string> notices;
  write_predictions(trained, data, {}, pool, notices, [](std::string_view /*text*/) {});
  if (data.labels) figures_of(evaluate(trained, data, pool, notices));
  if (Background::suits(trained) && data.rows() > 1)
    column_importance(trained, data, 2, {.permutations = 1}, pool, notices);
  encode_onnx(trained);
}

}  // namespace schuss::fuzz
