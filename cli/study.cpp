#include "schuss/study/study.h"

#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "console.h"
#include "data_arguments.h"
#include "schuss/base/text.h"
#include "schuss/study/files.h"
#include "schuss/study/summary.h"

namespace schuss::cli {
namespace {

class StudyCommand final : public Command {
 public:
  Description describe() override {
    return arguments_.with(
        {.name = "study",
         .summary = "Train with each of several settings, and compare the runs",
         .arguments =
             {{"--vary",
               "An option of train and the values to try. Repeat it to try every combination",
               &variations_, "OPTION=A,B,C"}},
         .groups = {{"Study",
                     {{"seeds", seeds_, syntax::integer(1, 1000), "Runs for each combination"},
                      {"output", folder_, syntax::text("FOLDER"),
                       "Where to write the report and the CSV files; by default a new folder"},
                      json_option(json_)}}},
         .examples = {"schuss study mnist --model cnn --optimizer sgd --lr 0.01 --epochs 3 --vary "
                      "batch-size=1,64,full",
                      "schuss study fashion-mnist --epochs 2 --vary optimizer=nesterov,adam --vary "
                      "lr=0.001,0.01 --seeds 3"}});
  }

  int run() override {
    namespace fs = std::filesystem;
    study::Design design = {.base = arguments_.options, .seeds = seeds_};
    for (const std::string& text : variations_)
      design.variations.push_back(study::parse_variation(text));
    runs_ = study::arms_of(design).size() * seeds_;

    ThreadPool pool(arguments_.machine.apply());
    const TrainingData data = arguments_.read_data(pool);
    study::check_arms(data, design, pool);
    const fs::path folder = folder_.value_or(unused_path("schuss-study", ""));
    if (std::error_code error; !fs::create_directories(folder, error) && error) {
      throw Error("cannot make the folder {}: {}", printable(folder.string()), error.message());
    }
    const std::string report = folder / "report.html";
    check_output(report, {});

    const study::Study result =
        run_study(data, design, pool, std::bind_front(&StudyCommand::next_run, this));
    display_.reset();
    if (result.arms.empty()) return kInterrupted;
    // The results are shown first, so that they outlive a failure to write the files.
    json_ ? print_json(to_json(result)) : print(to_plain_text(summary_table(result)));
    write_files(result, folder);
    json_ ? notify("report: " + printable(report)) : print("\nreport: " + printable(report) + "\n");
    return result.interrupted ? kInterrupted : kDone;
  }

 private:
  RunSettings next_run(const study::Arm& arm, std::uint64_t seed) {
    const std::string label = fmt::format("run {}/{}", ++started_, runs_);
    notify(fmt::format("{}: {}, seed {}", label, printable(arm.name()), seed));
    RunSettings settings = {.on_notice = [this](const std::string& notice) {
      if (notices_.insert(notice).second) notify(notice);
    }};
    display_.emplace(label + " ", false).attach(settings);
    return settings;
  }

  TrainingArguments arguments_;
  std::vector<std::string> variations_;
  std::uint64_t seeds_ = 1;
  std::optional<std::string> folder_;
  bool json_ = false;

  std::size_t runs_ = 0;
  std::size_t started_ = 0;
  std::set<std::string> notices_;
  std::optional<ProgressDisplay> display_;
};

}  // namespace

std::unique_ptr<Command> make_study_command() { return std::make_unique<StudyCommand>(); }

}  // namespace schuss::cli
