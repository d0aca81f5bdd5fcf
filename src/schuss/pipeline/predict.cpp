#include "schuss/pipeline/predict.h"

#include <fmt/compile.h>

#include "schuss/data/sparse_rows.h"
#include "schuss/io/table/csv_writer.h"
#include "schuss/metrics/scoring.h"
#include "schuss/pipeline/decision.h"
#include "schuss/pipeline/explain/reasons.h"
#include "schuss/pipeline/tagging.h"
#include "schuss/train/trainer.h"

namespace schuss {
namespace {

// As in the training file, or else one that no class has in its name.
std::string label_separator_for(const Preprocessor& preprocessor) {
  if (!preprocessor.layout().label_separator.empty()) return preprocessor.layout().label_separator;
  const auto has_space = [](const std::string& name) { return name.find(' ') != name.npos; };
  return std::ranges::any_of(preprocessor.classes(), has_space) ? "|" : " ";
}

class PredictionFormat {
 public:
  PredictionFormat(const TrainedModel& trained, const Dataset& data,
                   const PredictionOptions& options, const DataCells& cell)
      : trained_(trained),
        decider_(trained),
        id_(data.id),
        cell_(cell),
        probabilities_(options.probabilities),
        top_(std::min<std::size_t>(options.top.value_or(0), trained.model->outputs())),
        least_listed_(options.least_listed),
        separator_(label_separator_for(trained.preprocessor)) {
    if (probabilities_ || options.top) decider_.require_probabilities();
    for (const std::string& name : trained.preprocessor.classes())
      class_cells_.push_back(cell_(name));
  }

  std::string header() const {
    std::string line = "prediction";
    if (id_) line += "," + cell_(id_->name);
    const std::vector<std::string> scores = trained_.preprocessor.regression().score_names();
    for (const std::string& name : std::span(scores).subspan(1)) line += "," + cell_(name);
    for (std::size_t i = 1; i <= top_; ++i) line += fmt::format(",label_{0},probability_{0}", i);
    for (const std::string& name : trained_.preprocessor.classes()) {
      if (probabilities_) line += "," + cell_("p(" + name + ")");
    }
    return line;
  }

  // `classes` is scratch memory.
  void append_cells(RowIndex row, std::span<float> scores, std::vector<std::uint32_t>& classes,
                    std::string& out) const {
    const Task task = trained_.preprocessor.task();
    if (decider_.is_multi_label()) {
      decider_.choose_several(scores, classes);
      append_label_set(classes, out);
    } else if (task == Task::kClassification) {
      out += class_cells_[decider_.choose(scores)];
    }
    if (task == Task::kRegression) append_target(scores[0], out);
    if (task == Task::kClustering) append_number(best_output(scores), out);
    if (id_) out.append(",").append(cell_(id_->texts[row]));
    if (task == Task::kRegression) {
      for (const float score : scores.subspan(1)) append_target(score, out += ',');
    }
    // Scores still tell classes apart whose probabilities round to 0, but class weights tilt them.
    const bool are_tilted = !decider_.corrections().empty();
    if (top_ > 0 && !are_tilted) best_outputs(scores, top_, classes);
    if (probabilities_ || top_ > 0) decider_.to_probabilities(scores);
    if (top_ > 0 && are_tilted) best_outputs(scores, top_, classes);
    for (const std::uint32_t k : std::span(classes).first(top_)) {
      out += ',';
      if (scores[k] >= least_listed_) out += class_cells_[k];
      out += ',';
      if (scores[k] >= least_listed_) append_number(scores[k], out);
    }
    if (!probabilities_) return;
    for (const float probability : scores) append_number(probability, out += ',');
  }

 private:
  // An empty set is in quotes, since readers of CSV skip an empty line.
  void append_label_set(std::span<const std::uint32_t> classes, std::string& out) const {
    std::string names;
    for (const std::uint32_t k : classes)
      names.append(names.empty() ? "" : separator_).append(trained_.preprocessor.classes()[k]);
    out += names.empty() ? R"("")" : cell_(names);
  }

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
  std::size_t top_;
  double least_listed_;
  std::string separator_;
  std::vector<std::string> class_cells_;
};

}  // namespace

void write_predictions(const TrainedModel& trained, const Dataset& data,
                       const PredictionOptions& options, ThreadPool& pool,
                       std::vector<std::string>& notices,
                       const std::function<void(std::string_view)>& write) {
  if (options.reasons) require_explainable(trained);
  if (options.top && trained.preprocessor.task() != Task::kClassification)
    throw UsageError("--top needs a classifier");
  if (trained.preprocessor.task() == Task::kTagging) {
    return write_tags(trained, data, options, pool, notices, write);
  }
  if (options.spans) throw UsageError("--spans is for a tagger, which --model crf trains");
  const DataCells cells(options.raw_cells);
  const PredictionFormat format(trained, data, options, cells);
  Dataset inputs = data;  // Every row gets a prediction, whatever its weight and its label.
  inputs.weights = {};
  inputs.labels.reset();
  const Examples examples = trained.preprocessor.apply(inputs, pool, notices);
  const std::size_t outputs = trained.model->outputs();
  std::optional<Reasons> reasons;
  if (options.reasons)
    reasons.emplace(trained, data, examples, *options.reasons, options.explain, cells, pool,
                    notices);
  if (options.header) write(format.header() + (reasons ? reasons->header() : "") + "\n");
  for_each_scored_block(
      *trained.model, trained.weights, examples, all_rows(examples.rows()), pool,
      [&](std::span<const RowIndex> block, std::span<float> scores) {
        std::vector<std::string> why;
        if (reasons) why = reasons->cells(block, scores);
        std::vector<std::string> pieces(divide_up(block.size(), rows_for_a_task(outputs)));
        pool.run(pieces.size(), [&](std::size_t piece, int /*thread*/) {
          const Share share(block.size(), pieces.size(), piece);
          std::string text;
          std::vector<std::uint32_t> classes;
          for (std::size_t i = share.first; i < share.end(); ++i) {
            format.append_cells(block[i], scores.subspan(i * outputs, outputs), classes, text);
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
