#include "schuss/study/audit.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "schuss/metrics/scoring.h"
#include "schuss/pipeline/validation/splitter.h"

namespace schuss::study {
namespace {

float given_label(const Examples& examples, RowIndex row) {
  return examples.classes.empty() ? examples.targets[row]
                                  : static_cast<float>(examples.classes[row]);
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
  if ((clean.classes.size() != clean.rows() && clean.targets.size() != clean.rows()) ||
      prepared.preprocessor.is_multi_label()) {
    throw UsageError("an audit needs a model that learns from a label for each row");
  }
  if (options.split_by) throw UsageError("an audit judges every row, so it has no --split-by");
  const std::vector<Fold> parts =
      Splitter(data, options, pool).folds(prepared.rows, folds, options.trainer.seed);
  for (const std::string& notice : prepared.notices) {
    if (settings.on_notice) settings.on_notice(notice);
  }

  Audit audit = {prepared.preprocessor.classes(), {}, prepared.preprocessor.target_origin()};
  TrainOptions each = options;
  prepared.examples =
      spoil(clean, prepared.rows, audit.classes.size(), std::exchange(each.spoil, {}),
            options.trainer.seed, prepared.preprocessor.fields());
  RunSettings quick = settings;
  quick.skip_evaluation = true;
  for (const auto& [others, held] : parts) {
    prepared.rows = others;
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
