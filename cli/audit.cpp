#include "schuss/study/audit.h"

#include <algorithm>

#include "console.h"
#include "data_arguments.h"
#include "schuss/base/limits.h"
#include "schuss/base/text.h"

namespace schuss::cli {
namespace {

class AuditCommand final : public Command {
 public:
  Description describe() override {
    Description description = arguments_.with(
        {.name = "audit",
         .summary = "Rank the training rows by how likely their labels are wrong, as CSV",
         .groups = {{"Audit",
                     {{"folds", folds_, syntax::integer(2, limits::kStudySeeds),
                       "Cut the rows into N parts, and judge each by a model of the others"},
                      {"top", top_, syntax::count_or("all"), "Print the N most suspect rows"},
                      raw_cells_option(raw_cells_)}}},
         .examples = {"schuss audit people.csv --label income --id name --top 50",
                      "schuss audit mnist --corrupt-labels 0.1 > ranking.csv"}});
    std::erase_if(description.arguments, [](const Argument& one) { return one.name == "--test"; });
    // Its folds are its own, and hold out every row.
    for (OptionGroup& group : std::span(description.groups).subspan(1)) {
      std::erase_if(group.options, [](const Option& option) {
        return option.name() == "folds" || option.name() == "split-by";
      });
    }
    return description;
  }

  int run() override {
    arguments_.settle_validation();
    if (arguments_.validation)
      throw UsageError("an audit takes a share for --validation, not a file");
    ThreadPool pool(arguments_.machine.apply());
    const TrainingData data = arguments_.read_data(pool);
    std::optional<ProgressDisplay> display(std::in_place, "", false);
    std::uint64_t fold = 0;
    RunSettings settings = {.on_notice = notify, .on_start = [&](const auto&...) {
                              notify(fmt::format("fold {}/{}", ++fold, folds_));
                            }};
    display->attach(settings);
    const study::Audit audit =
        study::audit_labels(data.train, arguments_.options, folds_, pool, settings);
    display.reset();
    if (audit.interrupted) return kInterrupted;
    const DataCells cells(raw_cells_);
    print(to_csv(audit, data.train, top_, cells));
    std::vector<std::string> notices;
    cells.tell(notices);
    notify_all(notices);
    tell_hits(audit.suspects);
    return kDone;
  }

 private:
  static void tell_hits(const std::vector<study::Suspect>& suspects) {
    const auto corrupted = [](const study::Suspect& suspect) { return suspect.corrupted; };
    const auto count = std::count_if(suspects.begin(), suspects.end(), corrupted);
    if (count == 0) return;
    const auto hits = std::count_if(suspects.begin(), suspects.begin() + count, corrupted);
    notify(fmt::format("{0} labels were corrupted, and they make up {1:.2f}% of the top {0} rows",
                       with_commas(count), 100.0 * hits / count));
  }

  TrainingArguments arguments_;
  std::uint64_t folds_ = 3;
  std::uint64_t top_ = kAllRows;
  bool raw_cells_ = false;
};

}  // namespace

std::unique_ptr<Command> make_audit_command() { return std::make_unique<AuditCommand>(); }

}  // namespace schuss::cli
