#include <nlohmann/json.hpp>

#include "console.h"
#include "data_arguments.h"
#include "schuss/api/evaluate.h"
#include "schuss/io/atomic_file.h"
#include "schuss/report/run_page.h"
#include "schuss/report/run_text.h"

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
    std::vector<std::string> taken = arguments_.data;
    taken.insert(taken.end(), {arguments_.model, arguments_.read.labels.value_or("")});
    if (report_) check_output(*report_, taken);
    ThreadPool pool(arguments_.machine.apply());
    const TrainedModel trained = load_model(arguments_.model);
    const Dataset data = arguments_.read_data(trained, pool);
    std::vector<std::string> notices;
    const Metrics metrics = evaluate(trained, data, pool, notices);
    notify_all(notices);
    if (report_) write_file(*report_, report::evaluation_page(trained, metrics, data));
    if (json_) {
      print_json(to_json(metrics));
      return kDone;
    }
    constexpr std::size_t kMostClassesInList = 100;
    constexpr std::size_t kMostClassesInMatrix = 12;
    const std::size_t classes = metrics.classes.size();
    print(to_plain_text(report::metrics_table({{data.source, &metrics}})));
    if (metrics.chunks) {
      print(fmt::format("\n{}", to_plain_text(report::chunk_table(metrics))));
      return kDone;
    }
    if (classes > 0 && classes <= kMostClassesInList)
      print(fmt::format("\n{}", to_plain_text(report::class_table(metrics))));
    if (classes > 0 && classes <= kMostClassesInMatrix)
      print(fmt::format("\n{}", to_plain_text(report::confusion_table(metrics))));
    return kDone;
  }

 private:
  ApplyingArguments arguments_;
  std::optional<std::string> report_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_eval_command() { return std::make_unique<EvalCommand>(); }

}  // namespace schuss::cli
