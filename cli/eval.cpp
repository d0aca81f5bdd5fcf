#include <nlohmann/json.hpp>

#include "console.h"
#include "data_arguments.h"
#include "outputs.h"
#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/io/file/atomic_file.h"
#include "schuss/pipeline/evaluate.h"
#include "schuss/pipeline/large/metrics_sum.h"
#include "schuss/report/decisions.h"
#include "schuss/report/run_page.h"
#include "schuss/report/run_text.h"
#include "schuss/stream/notices.h"

namespace schuss::cli {
namespace {

class EvalCommand final : public Command {
 public:
  Description describe() override {
    return arguments_.with(
        {.name = "eval",
         .summary = "Measure a model on labelled data",
         .groups = {{"Output",
                     {{"report", report_, syntax::text("FILE"),
                       "Write an HTML page with ROC and calibration plots, the effects of columns "
                       "and the worst mistakes"},
                      {"output", output_, syntax::text("MODEL"),
                       "Save the model here, with the --threshold and --positive that are given"},
                      {"top", top_, syntax::integer(1, limits::kClasses),
                       "Give the precision and recall of the N likeliest classes, with micro and "
                       "macro F1. Default: 5, where rows have several labels"},
                      json_option(json_)}},
                    schuss::describe(decision_)},
         .examples = {"schuss eval model.safetensors fashion-mnist",
                      "schuss eval model.safetensors held-out.csv --json",
                      "schuss eval model.safetensors held-out.csv --threshold recall=0.8 -o "
                      "tuned.safetensors"}});
  }

  int run() override {
    check_outputs();
    ThreadPool pool(arguments_.machine.apply());
    TrainedModel trained = load_model(arguments_.model);
    adopt_decision(trained, decision_);
    if (top_ && trained.preprocessor.task() != Task::kClassification)
      throw UsageError("--top needs a classifier");
    Metrics metrics = measure(trained, pool);
    if (decision_.needs_rows()) metrics = tune_threshold(trained, metrics, pool);
    metrics.top = top_;
    if (!decision_.positive && !trained.decision.threshold) doubt_positive_class(metrics);
    deliver({[&] {
               if (!output_) return;
               write_or_rescue(*output_, encode_model(trained));
               notify("saved " + printable(*output_));
             },
             [&] {
               if (report_) write_file(*report_, report::evaluation_page(trained, metrics, data_));
             },
             [&] { json_ ? print_json(to_json(metrics)) : show(metrics); }});
    return kDone;
  }

 private:
  void check_outputs() const {
    if (output_ && !decision_.threshold && !decision_.positive)
      throw UsageError("-o saves the model with a new --threshold or --positive; give one of them");
    std::vector<std::string> taken = arguments_.inputs();
    if (output_) check_output(*output_, taken);
    taken.push_back(output_.value_or(""));
    if (report_) check_output(*report_, taken);
  }

  // The class of interest is nearly always the rarer.
  static void doubt_positive_class(const Metrics& metrics) {
    if (!metrics.ranking || metrics.ranking->scale().positive != Decision().positive) return;
    if (metrics.classes[1].rows < 2 * metrics.classes[0].rows) return;
    notify(fmt::format(
        "the average precision and the thresholds are for {}; for the rarer class, give --positive "
        "{}",
        quote(metrics.classes[1].name), printable(shell_word(metrics.classes[0].name))));
  }

  // Returns the metrics at the new threshold.
  Metrics tune_threshold(TrainedModel& trained, Metrics metrics, ThreadPool& pool) const {
    notify(choose_threshold(trained, *decision_.threshold, metrics, "these rows").notice);
    if (!output_) notify("not saved; -o MODEL keeps the threshold");
    if (data_.rows() == 0) return at_new_threshold(std::move(metrics), trained);
    std::vector<std::string> told_before;
    return evaluate(trained, data_, pool, told_before);
  }

  void show(const Metrics& metrics) const {
    constexpr std::size_t kMostClassesInList = 100;
    constexpr std::size_t kMostClassesInMatrix = 12;
    const std::size_t classes = metrics.classes.size();
    print(to_plain_text(report::metrics_table({{data_.source, &metrics}})));
    if (metrics.chunks) {
      print(fmt::format("\n{}", to_plain_text(report::chunk_table(metrics))));
      return;
    }
    if (classes > 0 && classes <= kMostClassesInList)
      print(fmt::format("\n{}", to_plain_text(report::class_table(metrics))));
    if (classes > 0 && classes <= kMostClassesInMatrix && !metrics.multi_label)
      print(fmt::format("\n{}", to_plain_text(report::confusion_table(metrics))));
    if (metrics.ranking) print("\n" + to_plain_text(report::threshold_table(metrics)));
  }

  Metrics measure(const TrainedModel& trained, ThreadPool& pool) {
    std::optional<Metrics> whole;
    MetricsSum parts(trained, trained.weights);
    Notices all_notices;
    arguments_.read_parts(trained, pool, [&](const Dataset& data, bool is_whole) {
      std::vector<std::string> notices;
      data_ = is_whole ? data : Dataset{printable(join(arguments_.data, ", "))};
      if (is_whole) whole = evaluate(trained, data, pool, notices);
      if (!is_whole) parts.add(data, pool, notices);
      is_whole ? notify_all(notices) : all_notices.add(notices);
    });
    notify_all(all_notices.lines());
    return whole ? *whole : std::move(parts).finish(one_process());
  }

  Dataset data_;  // All the rows, or else only their name.
  ApplyingArguments arguments_;
  DecisionOptions decision_;
  std::optional<std::string> output_;
  std::optional<std::string> report_;
  std::optional<std::uint64_t> top_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_eval_command() { return std::make_unique<EvalCommand>(); }

}  // namespace schuss::cli
