#include <nlohmann/json.hpp>

#include "console.h"
#include "data_arguments.h"
#include "outputs.h"
#include "schuss/base/text.h"
#include "schuss/io/file/atomic_file.h"
#include "schuss/pipeline/evaluate.h"
#include "schuss/pipeline/large/metrics_sum.h"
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
                       "Write an HTML page with the confusion matrix and the worst mistakes"},
                      json_option(json_)}}},
         .examples = {"schuss eval model.safetensors fashion-mnist",
                      "schuss eval model.safetensors held-out.csv --json"}});
  }

  int run() override {
    if (report_) check_output(*report_, arguments_.inputs());
    ThreadPool pool(arguments_.machine.apply());
    const TrainedModel trained = load_model(arguments_.model);
    const Metrics metrics = measure(trained, pool);
    deliver({[&] {
               if (report_) write_file(*report_, report::evaluation_page(trained, metrics, data_));
             },
             [&] { json_ ? print_json(to_json(metrics)) : show(metrics); }});
    return kDone;
  }

 private:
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
    if (classes > 0 && classes <= kMostClassesInMatrix)
      print(fmt::format("\n{}", to_plain_text(report::confusion_table(metrics))));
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
  std::optional<std::string> report_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_eval_command() { return std::make_unique<EvalCommand>(); }

}  // namespace schuss::cli
