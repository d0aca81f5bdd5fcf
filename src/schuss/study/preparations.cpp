#include "schuss/study/preparations.h"

#include <algorithm>

#include "schuss/base/fingerprint.h"
#include "schuss/base/stopwatch.h"
#include "schuss/base/text.h"
#include "schuss/pipeline/cautions.h"
#include "schuss/pipeline/pretrained/transfer.h"
#include "schuss/pipeline/resume.h"
#include "schuss/pipeline/validation/splitter.h"
#include "schuss/train/trainer.h"

namespace schuss::study {
namespace {

constexpr double kUsualHoldOut = 0.2;
constexpr std::size_t kKeptPreparations = 8;

std::string fingerprint_of(const PreparedData& data) {
  Fingerprint sum;
  const auto add = [&](const Examples& examples) {
    for (const auto& entry : data_identity(examples)) sum.add(entry.second);
  };
  add(data.examples);
  if (data.held_examples) add(*data.held_examples);
  if (data.test_examples) add(*data.test_examples);
  for (const auto* rows : {&data.rows, &data.held_rows, &data.test_rows}) {
    sum.add(std::as_bytes(std::span(*rows)));
  }
  if (data.start) {
    for (const StoredTensor& tensor : data.start->tensors()) sum.add(tensor.bytes);
  }
  return sum.hex();
}

}  // namespace

bool shares_features(const Design& design) {
  return std::ranges::all_of(choices_of(design), [&](const Choices& choices) {
    return backbone_origin(options_of(design, choices)) == backbone_origin(design.base);
  });
}

Preparations::Preparations(const TrainingData& data, const Design& design, ThreadPool& pool)
    : data_(data) {
  if (data.test && design.hold_out) throw UsageError("--hold-out is for data with no test set");
  if (data.test || design.base.folds || (data.validation && !design.hold_out)) return;
  std::vector<RowIndex> rows = all_rows(data.train.rows());
  set_aside_ =
      Splitter(data.train, design.base, pool)
          .hold_out(rows, design.hold_out.value_or(kUsualHoldOut), design.base.trainer.seed);
  if (rows.empty()) {
    throw Error("{} has too few rows to set some aside as a test set; give --test, or --hold-out 0",
                data.train.source);
  }
}

std::shared_ptr<const Preparation> Preparations::get(const TrainOptions& options,
                                                     ThreadPool& pool) {
  OptionValues key = preparation_key(options);
  for (const auto& known : recent_) {
    if (known->key == key) return known;
  }
  const Stopwatch clock;
  if (recent_.size() == kKeptPreparations) recent_.pop_front();
  const auto alike = std::ranges::find_if(recent_, [&](const auto& known) {
    return known->data.extracted && known->key.at("backbone") == key.at("backbone");
  });
  PreparedData data = prepare_data(alike != recent_.end() ? *(*alike)->data.extracted : data_,
                                   options, pool, set_aside_);
  if (!set_aside_.empty()) {
    data.notices.push_back(fmt::format("there is no test set, so {} rows are set aside as one",
                                       with_commas(data.test_rows.size())));
  }
  for (std::string& notice : cautions_for(data, options, !set_aside_.empty()))
    data.notices.push_back(std::move(notice));
  std::string fingerprint = fingerprint_of(data);
  recent_.push_back(std::make_shared<const Preparation>(
      Preparation{std::move(key), std::move(data), std::move(fingerprint)}));
  seconds_ += clock.seconds();
  return recent_.back();
}

}  // namespace schuss::study
