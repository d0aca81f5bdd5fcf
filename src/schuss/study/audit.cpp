#include "schuss/study/audit.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "schuss/base/random.h"
#include "schuss/metrics/scoring.h"

namespace schuss::study {
namespace {

float given_label(const Examples& examples, RowIndex row) {
  return examples.classes.empty() ? examples.targets[row]
                                  : static_cast<float>(examples.classes[row]);
}

// Dealt out in the order of their labels, so that every fold has its share of a rare class.
std::vector<std::uint32_t> fold_of_each_row(const PreparedData& data, std::uint64_t folds,
                                            std::uint64_t seed) {
  std::vector<RowIndex> order = data.rows;
  Random(seed, Purpose::kHoldOut, 1).shuffle(std::span(order));
  std::stable_sort(order.begin(), order.end(), [&](RowIndex a, RowIndex b) {
    return given_label(data.examples, a) < given_label(data.examples, b);
  });
  std::vector<std::uint32_t> fold(data.examples.rows());
  for (std::size_t i = 0; i < order.size(); ++i) fold[order[i]] = i % folds;
  return fold;
}

void add_suspects(const TrainedModel& trained, const Examples& examples, const Examples& clean,
                  std::span<const RowIndex> rows, ThreadPool& pool, Audit& audit) {
  const Model& model = *trained.model;
  for_each_scored_block(
      model, trained.weights, examples, rows, pool,
      [&](std::span<const RowIndex> block, std::span<const float> all_scores) {
        for (std::size_t i = 0; i < block.size(); ++i) {
          const auto scores = all_scores.subspan(i * model.outputs(), model.outputs());
          const float label = given_label(examples, block[i]);
          audit.suspects.push_back(
              {block[i], label,
               audit.classes.empty() ? scores[0] : static_cast<float>(best_output(scores)),
               static_cast<float>(model.loss(scores, examples, block[i])),
               label != given_label(clean, block[i])});
        }
      });
}

}  // namespace

Audit audit_labels(const Dataset& data, const TrainOptions& options, std::uint64_t folds,
                   ThreadPool& pool, const RunSettings& settings) {
  PreparedData prepared = prepare_data({data}, options, pool);
  const Examples clean = prepared.examples;
  if (clean.classes.size() != clean.rows() && clean.targets.size() != clean.rows()) {
    throw UsageError("an audit needs a model that learns from a label for each row");
  }
  if (prepared.rows.size() < folds) {
    throw Error("{} has {} rows, too few for {} folds", data.source, prepared.rows.size(), folds);
  }
  for (const std::string& notice : prepared.notices) {
    if (settings.on_notice) settings.on_notice(notice);
  }

  Audit audit = {prepared.preprocessor.classes(), {}, prepared.preprocessor.target_origin()};
  TrainOptions each = options;
  prepared.examples =
      spoil(clean, prepared.rows, audit.classes.size(), std::exchange(each.spoil, {}),
            options.trainer.seed, prepared.preprocessor.fields());
  const std::vector<RowIndex> rows = prepared.rows;
  const std::vector<std::uint32_t> fold_of =
      fold_of_each_row(prepared, folds, options.trainer.seed);
  RunSettings quick = settings;
  quick.skip_evaluation = true;
  for (std::uint32_t fold = 0; fold < folds; ++fold) {
    std::vector<RowIndex> held;
    prepared.rows.clear();
    for (const RowIndex row : rows) (fold_of[row] == fold ? held : prepared.rows).push_back(row);
    const TrainResult result = train(prepared, each, pool, quick);
    if (result.summary.stop_reason == StopReason::kInterrupted) return {.interrupted = true};
    const bool diverged = result.summary.stop_reason == StopReason::kDiverged;
    if (!diverged) add_suspects(result.trained, prepared.examples, clean, held, pool, audit);
    const auto is_nan = [](const Suspect& suspect) { return std::isnan(suspect.loss); };
    if (diverged || std::any_of(audit.suspects.begin(), audit.suspects.end(), is_nan)) {
      throw Error("{}", explain_divergence(result));
    }
  }
  std::sort(audit.suspects.begin(), audit.suspects.end(), [](const Suspect& a, const Suspect& b) {
    return std::pair(b.loss, a.row) < std::pair(a.loss, b.row);
  });
  return audit;
}

std::string to_csv(const Audit& audit, const Dataset& data, std::size_t count,
                   const DataCells& cell) {
  const bool marks = std::any_of(audit.suspects.begin(), audit.suspects.end(),
                                 [](const Suspect& suspect) { return suspect.corrupted; });
  const auto label_cell = [&](float label) {
    if (audit.origin != 0) return fmt::format("{}", audit.origin + label);
    return audit.classes.empty() ? fmt::format("{}", label)
                                 : cell(audit.classes[static_cast<std::size_t>(label)]);
  };
  std::string csv = "row,label,prediction,loss";
  if (data.id) csv += "," + cell(data.id->name);
  csv += marks ? ",corrupted\n" : "\n";
  for (const Suspect& one :
       std::span(audit.suspects).first(std::min(count, audit.suspects.size()))) {
    csv += fmt::format("{},{},{},{:.4g}", one.row + 1, label_cell(one.label),
                       label_cell(one.predicted), one.loss);
    if (data.id) csv += "," + cell(data.id->texts[one.row]);
    csv += !marks ? "\n" : one.corrupted ? ",1\n" : ",0\n";
  }
  return csv;
}

}  // namespace schuss::study
