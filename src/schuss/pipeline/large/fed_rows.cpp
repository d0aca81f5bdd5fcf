#include "schuss/pipeline/large/fed_rows.h"

#include <algorithm>

#include "schuss/base/memory.h"
#include "schuss/base/text.h"
#include "schuss/pipeline/evaluate.h"
#include "schuss/pipeline/large/metrics_sum.h"

namespace schuss {

FedRows::FedRows(const LargeData& data, const Preprocessor& preprocessor, ThreadPool& pool)
    : data_(data), preprocessor_(preprocessor), pool_(pool) {
  std::vector<std::string> notices;
  for (const auto& [set, shared] : {std::pair(RowSet::kTrain, data.train),
                                    {RowSet::kValidation, data.held_out},
                                    {RowSet::kTest, data.test}}) {
    if (!shared.own) continue;
    sets_[static_cast<std::size_t>(set)].emplace(shared.own, shared.rows, preparation(set), pool,
                                                 notices);
  }
  if (const auto& own = data.train.own; own && own->whole() == nullptr) {
    notices.push_back(fmt::format(
        "the data does not fit in {} of memory, so it streams from {} of temporary blocks",
        memory_size_text(data.memory.total), memory_size_text(own->bytes_on_disk())));
  }
  notices_.add(notices);
}

// Rows have left their places in the file, so messages must not be taken to count from its start.
Preparation FedRows::preparation(RowSet set) const {
  return [this, set](Dataset part, ThreadPool& pool, std::vector<std::string>& notices) {
    if (set != RowSet::kTrain || !is_pipe()) part.source = "a part of " + part.source;
    Examples examples = preprocessor_.apply(part, pool, notices);
    if (set != RowSet::kTrain) return examples;
    const auto* sequences = std::get_if<Sequences>(&examples.features);
    if (std::ranges::count(examples.classes, kUnknownClass) == 0 &&
        (sequences == nullptr || sequences->unknown_tags.empty())) {
      return examples;
    }
    throw Error("{} has a class that {}", part.source,
                is_pipe() ? "the first rows lack; shuffle the input, or leave out --one-pass"
                          : "the model does not know");
  };
}

std::unique_ptr<Feed> FedRows::make_feed(const Model& model, const Examples& examples,
                                         std::span<const RowIndex> rows) {
  const auto make = [&model, this](const Examples& window) {
    return model.objective(window, pool_);
  };
  if (is_pipe()) {
    return std::make_unique<PipeFeed>(*data_.pipe, preprocessor_.task() != Task::kClustering,
                                      preparation(RowSet::kTrain), make, pool_, notices_);
  }
  Communicator& ranks = data_.ranks;
  if (has(RowSet::kTrain)) return std::make_unique<WindowFeed>(*sets_.front(), make, ranks, pool_);
  if (ranks.size() == 1) return nullptr;
  std::vector<RowIndex> own;
  for (std::size_t i = ranks.rank(); i < rows.size(); i += ranks.size()) own.push_back(rows[i]);
  return std::make_unique<WindowFeed>(turns_.emplace(examples, std::move(own), rows.size()), make,
                                      ranks, pool_);
}

void FedRows::for_each_window(RowSet set, const PartVisitor& visit) {
  const OwnRows& own = *sets_[static_cast<std::size_t>(set)];
  WindowReader reader(own, {own.window_rows()}, pool_);
  for (std::size_t place = 0; place < own.count();) {
    Window window = reader.read(0, place);
    place += window.rows.size();
    visit(window.examples, weighted_rows(window.examples, std::move(window.rows)));
    if (set != RowSet::kValidation) notices_.add(window.notices);
  }
}

std::function<void(const PartVisitor&)> FedRows::training_parts() {
  if (!has(RowSet::kTrain) || data_.ranks.size() > 1) return nullptr;
  return [this](const PartVisitor& visit) {
    const Notices before = notices_;  // The evaluation will meet the same rows.
    for_each_window(RowSet::kTrain, visit);
    notices_ = before;
  };
}

Metrics FedRows::evaluate(RowSet set, const TrainedModel& trained, std::span<const float> weights) {
  MetricsSum sum(trained, weights);
  for_each_window(set,
                  [&](const Examples& examples, auto rows) { sum.add(examples, rows, pool_); });
  return std::move(sum).finish(data_.ranks);
}

}  // namespace schuss
