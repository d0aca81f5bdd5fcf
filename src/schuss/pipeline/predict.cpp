#include "schuss/pipeline/predict.h"

#include <fmt/compile.h>

#include "schuss/io/table/csv_writer.h"
#include "schuss/metrics/scoring.h"
#include "schuss/pipeline/decision.h"
#include "schuss/pipeline/explain/reasons.h"
#include "schuss/pipeline/tagging.h"
#include "schuss/train/trainer.h"

namespace schuss {
namespace {

class PredictionFormat {
 public:
  PredictionFormat(const TrainedModel& trained, const Dataset& data, bool probabilities,
                   const DataCells& cell)
      : trained_(trained),
        decider_(trained),
        id_(data.id),
        cell_(cell),
        probabilities_(probabilities) {
    if (probabilities && !decider_.has_probabilities()) {
      throw UsageError(
          "this model gives no probabilities; a network or a logistic classifier does");
    }
    for (const std::string& name : trained.preprocessor.classes())
      class_cells_.push_back(cell_(name));
  }

  std::string header() const {
    std::string line = "prediction";
    if (id_) line += "," + cell_(id_->name);
    const std::vector<std::string> scores = trained_.preprocessor.regression().score_names();
    for (const std::string& name : std::span(scores).subspan(1)) line += "," + cell_(name);
    for (const std::string& name : trained_.preprocessor.classes()) {
      if (probabilities_) line += "," + cell_("p(" + name + ")");
    }
    return line;
  }

  void append_cells(RowIndex row, std::span<float> scores, std::string& out) const {
    const Task task = trained_.preprocessor.task();
    if (task == Task::kClassification) out += class_cells_[decider_.choose(scores)];
    if (task == Task::kRegression) append_target(scores[0], out);
    if (task == Task::kClustering) append_number(best_output(scores), out);
    if (id_) out.append(",").append(cell_(id_->texts[row]));
    if (task == Task::kRegression) {
      for (const float score : scores.subspan(1)) append_target(score, out += ',');
    }
    if (probabilities_) {
      decider_.to_probabilities(scores);
      for (const float probability : scores) append_number(probability, out += ',');
    }
  }

 private:
  template <class Number>
  static void append_number(Number number, std::string& out) {
    char digits[32];
    out.append(digits, fmt::format_to(digits, FMT_COMPILE("{}"), number));
  }

  void append_target(float score, std::string& out) const {
    const double origin = trained_.preprocessor.target_origin();
    origin == 0 ? append_number(score, out) : append_number(origin + score, out);
  }

  const TrainedModel& trained_;
  Decider decider_;
  const std::optional<Column>& id_;
  const DataCells& cell_;
  bool probabilities_;
  std::vector<std::string> class_cells_;
};

}  // namespace

void write_predictions(const TrainedModel& trained, const Dataset& data,
                       const PredictionOptions& options, ThreadPool& pool,
                       std::vector<std::string>& notices,
                       const std::function<void(std::string_view)>& write) {
  if (options.reasons) require_explainable(trained);
  if (trained.preprocessor.task() == Task::kTagging) {
    return write_tags(trained, data, options.probabilities, pool, notices, write);
  }
  const DataCells cells(options.raw_cells);
  const PredictionFormat format(trained, data, options.probabilities, cells);
  Dataset unweighted = data;  // A row of weight 0 gets a prediction, and so its notices too.
  unweighted.weights = {};
  const Examples examples = trained.preprocessor.apply(unweighted, pool, notices);
  const std::size_t outputs = trained.model->outputs();
  std::optional<Reasons> reasons;
  if (options.reasons)
    reasons.emplace(trained, data, examples, *options.reasons, options.explain, cells, pool,
                    notices);
  if (options.header) write(format.header() + (reasons ? reasons->header() : "") + "\n");
  for_each_scored_block(*trained.model, trained.weights, examples, all_rows(examples.rows()), pool,
                        [&](std::span<const RowIndex> block, std::span<float> scores) {
                          std::vector<std::string> why;
                          if (reasons) why = reasons->cells(block, scores);
                          std::vector<std::string> pieces(divide_up(block.size(), 4096));
                          pool.run(pieces.size(), [&](std::size_t piece, int /*thread*/) {
                            const Share share(block.size(), pieces.size(), piece);
                            std::string text;
                            for (std::size_t i = share.first; i < share.end(); ++i) {
                              format.append_cells(block[i], scores.subspan(i * outputs, outputs),
                                                  text);
                              if (reasons) text += why[i];
                              text += '\n';
                            }
                            pieces[piece] = std::move(text);
                          });
                          for (const std::string& piece : pieces) write(piece);
                        });
  cells.tell(notices);
}

}  // namespace schuss
