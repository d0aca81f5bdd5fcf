#include "schuss/pipeline/large/metrics_sum.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>

#include "schuss/pipeline/decision.h"
#include "schuss/pipeline/evaluate.h"
#include "schuss/train/trainer.h"

namespace schuss {
namespace {

constexpr int kScoreBits = 18;

// The leading bits of a float, in rising order of its value.
std::size_t score_bin(float score) {
  const auto bits = std::bit_cast<std::uint32_t>(score + 0.0F);
  return (bits >> 31 != 0 ? ~bits : bits | 1U << 31) >> (32 - kScoreBits);
}

// A finite score in the middle of that bin.
float score_in_bin(std::size_t bin) {
  const auto bits = static_cast<std::uint32_t>((2 * bin + 1) << (31 - kScoreBits));
  const auto score = std::bit_cast<float>(bits >> 31 != 0 ? bits & ~(1U << 31) : ~bits);
  return std::isnan(score) ? std::copysign(std::numeric_limits<float>::max(), score) : score;
}

Ranking::Side side_of_bins(std::span<const double> bins, std::size_t side) {
  Ranking::Side rows;
  for (std::size_t i = side; i < bins.size(); i += 2) {
    if (bins[i] == 0) continue;
    rows.margins.push_back(score_in_bin(i / 2));
    rows.counts.push_back(bins[i]);
  }
  return rows;
}

// A row has none if the model does not know its class, or one of its tags.
bool has_loss(const Examples& examples, RowIndex row, std::size_t classes) {
  if (const auto* sequences = std::get_if<Sequences>(&examples.features)) {
    const auto tags =
        std::span(sequences->tags).subspan(sequences->starts[row], sequences->length(row));
    return static_cast<std::size_t>(std::ranges::max(tags)) < classes;
  }
  return examples.classes.empty() || examples.classes[row] != kUnknownClass;
}

void add_to(ClassMetrics& total, const ClassMetrics& part) {
  total = {part.name, total.rows + part.rows, total.predicted + part.predicted,
           total.correct + part.correct, total.weight + part.weight};
}

// Parts need not list the same names.
void add_by_name(std::vector<ClassMetrics>& totals, const std::vector<ClassMetrics>& parts) {
  for (const ClassMetrics& part : parts) {
    const auto place = std::ranges::lower_bound(totals, part.name, {}, &ClassMetrics::name);
    add_to(place != totals.end() && place->name == part.name ? *place : *totals.emplace(place),
           part);
  }
}

Json counts_to_json(const Metrics& metrics) {
  const auto list = [](const std::vector<ClassMetrics>& classes) {
    Json json = Json::array();
    for (const ClassMetrics& c : classes)
      json.push_back({c.name, c.rows, c.predicted, c.correct, c.weight});
    return json;
  };
  return {metrics.rows,      metrics.tokens,  list(metrics.classes), list(metrics.chunk_types),
          metrics.confusion, metrics.targets, metrics.labels,        metrics.labels_by_rank};
}

Metrics counts_from_json(const Json& json) {
  const auto list = [](const Json& classes) {
    std::vector<ClassMetrics> all;
    for (const Json& c : classes) all.push_back({c[0], c[1], c[2], c[3], c[4]});
    return all;
  };
  Metrics metrics;
  json[0].get_to(metrics.rows);
  json[1].get_to(metrics.tokens);
  metrics.classes = list(json[2]);
  metrics.chunk_types = list(json[3]);
  json[4].get_to(metrics.confusion);
  json[5].get_to(metrics.targets);
  json[6].get_to(metrics.labels);
  json[7].get_to(metrics.labels_by_rank);
  return metrics;
}

}  // namespace

MetricsSum::MetricsSum(const TrainedModel& trained, std::span<const float> weights)
    : trained_(trained),
      weights_(weights),
      bins_(trained.preprocessor.classes().size() == 2 ? 2 << kScoreBits : 0) {}

void MetricsSum::add(const Examples& examples, std::span<const RowIndex> rows, ThreadPool& pool) {
  if (rows.empty()) return;
  const Metrics part = evaluate(trained_, weights_, examples, rows, pool,
                                [this](std::size_t actual, float margin, double weight) {
                                  const std::size_t bin = 2 * score_bin(margin) + actual;
                                  ++bins_[bin];
                                  weighted_bins_[bin] += weight;
                                });
  add_counts(part);
  const Decider decider(trained_);
  double weight = 0;
  double own_weight = 0;
  for (const RowIndex row : rows) {
    if (!has_loss(examples, row, trained_.preprocessor.classes().size())) continue;
    weight += examples.weight(row);
    if (part.log_loss) own_weight += decider.own_weight(examples, row);
  }
  if (weight == 0) return;
  sums_[kWeight] += weight;
  sums_[kLoss] += weight * part.loss;
  sums_[kLogLoss] += own_weight * part.log_loss.value_or(0);
  sums_[kLogLossWeight] += own_weight;
}

void MetricsSum::add(const Dataset& data, ThreadPool& pool, std::vector<std::string>& notices) {
  if (!data.labels && trained_.preprocessor.task() != Task::kClustering) {
    return notices.push_back(data.source +
                             ": the label is missing in all rows, which do not count");
  }
  const Examples examples = trained_.preprocessor.apply(data, pool, notices);
  add(examples, weighted_rows(examples, all_rows(examples.rows())), pool);
}

void MetricsSum::add_counts(const Metrics& part) {
  counts_.rows += part.rows;
  counts_.tokens += part.tokens;
  counts_.labels += part.labels;
  std::vector<std::size_t>& by_rank = counts_.labels_by_rank;
  by_rank.resize(std::max(by_rank.size(), part.labels_by_rank.size()));
  for (std::size_t i = 0; i < part.labels_by_rank.size(); ++i) by_rank[i] += part.labels_by_rank[i];
  counts_.classes.resize(std::max(counts_.classes.size(), part.classes.size()));
  for (std::size_t c = 0; c < part.classes.size(); ++c) add_to(counts_.classes[c], part.classes[c]);
  add_by_name(counts_.chunk_types, part.chunk_types);
  for (const auto& [cell, count] : part.confusion) counts_.confusion[cell] += count;
  counts_.targets.resize(std::max(counts_.targets.size(), part.targets.size()));
  for (std::size_t t = 0; t < part.targets.size(); ++t) counts_.targets[t].merge(part.targets[t]);
}

void MetricsSum::add_other_ranks(Communicator& ranks) {
  ranks.sum(sums_);
  ranks.sum(bins_);
  ranks.sum(weighted_bins_);
  const std::vector<std::uint8_t> own = Json::to_cbor(counts_to_json(std::exchange(counts_, {})));
  for (const Array<std::byte>& theirs : ranks.gather(std::as_bytes(std::span(own)))) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(theirs.data());
    add_counts(counts_from_json(Json::from_cbor(bytes, bytes + theirs.size())));
  }
}

Metrics MetricsSum::finish(Communicator& ranks) && {
  if (ranks.size() > 1) add_other_ranks(ranks);
  if (counts_.rows == 0) {
    throw Error(
        "no row has a label and a weight above 0; for predictions alone, use schuss predict");
  }
  Metrics metrics = std::move(counts_);
  const double weight = sums_[kWeight];
  metrics.loss = sums_[kLoss] / weight;
  metrics.objective = metrics.loss + trained_.penalty.value(trained_.model->layout(), weights_);
  if (sums_[kLogLossWeight] > 0) metrics.log_loss = sums_[kLogLoss] / sums_[kLogLossWeight];
  Ranking::Side negatives = side_of_bins(bins_, 0);
  Ranking::Side positives = side_of_bins(bins_, 1);
  metrics.weighted_sides = {side_of_bins(weighted_bins_, 0), side_of_bins(weighted_bins_, 1)};
  if (!negatives.margins.empty() && !positives.margins.empty())
    metrics.set_ranking({std::move(negatives), std::move(positives), Decider(trained_).scale()});
  const Task task = trained_.preprocessor.task();
  if (task == Task::kClustering) metrics.inertia = 2 * metrics.loss;
  if (task == Task::kRegression)
    set_regression_figures(trained_.preprocessor.regression(), metrics);
  ClassMetrics all;
  for (const ClassMetrics& one : metrics.classes) add_to(all, one);
  metrics.multi_label = trained_.preprocessor.is_multi_label();
  if (!metrics.classes.empty() && !metrics.multi_label) {
    metrics.accuracy = 1.0 * all.correct / (metrics.tokens > 0 ? metrics.tokens : metrics.rows);
  }
  if (!metrics.chunk_types.empty()) metrics.chunks.emplace();
  for (const ClassMetrics& type : metrics.chunk_types)
    add_to(*metrics.chunks, {"all", type.rows, type.predicted, type.correct});
  return metrics;
}

}  // namespace schuss
