#include "schuss/study/study.h"
#include "schuss/study/preparations.h"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "console.h"
#include "data_arguments.h"
#include "outputs.h"
#include "ranks.h"
#include "schuss/base/text.h"
#include "schuss/io/file/input.h"
#include "schuss/study/journal.h"
#include "schuss/study/results/files.h"
#include "schuss/study/results/summary.h"
#include "schuss/study/sharing.h"

namespace schuss::cli {
namespace {

class StudyCommand final : public Command {
 public:
  Description describe() override {
    OptionGroup group = study::describe(design_);
    group.options.emplace_back("output", output_, syntax::text("FOLDER"),
                               "Where to write the report and the CSV files, or to carry on an "
                               "interrupted study; by default a new folder");
    group.options.push_back(json_option(json_));
    return arguments_.with(
        {.name = "study",
         .summary = "Train with each of several settings, and compare the runs",
         .arguments =
             {{"--vary",
               "An option of train and the values to try. Repeat it to try every combination",
               &variations_, "OPTION=A,B,C"}},
         .groups = {group},
         .examples = {"schuss study mnist --model cnn --optimizer sgd --lr 0.01 --epochs 3 --vary "
                      "batch-size=1,64,full",
                      "schuss study mnist --model mlp --vary optimizer=sgd,adam --fair "
                      "--time-limit 1 --target-accuracy 0.97",
                      "schuss study people.csv --label income --vary model=logistic,svm,mlp --vary "
                      "corrupt-labels=0,0.2 --seeds 3"}});
  }

  int run() override {
    arguments_.settle_validation();
    design_.base = arguments_.options;
    design_.data_words = data_words();
    for (const std::string& text : variations_) {
      design_.variations.push_back(study::parse_variation(text));
    }
    runs_ = study::choices_of(design_).size() * design_.seeds;

    ThreadPool pool(arguments_.machine.apply());
    const TrainingData data = arguments_.read_data(pool, study::shares_features(design_));
    study::Study result = conduct(data, pool);
    display_.reset();
    study::gather_runs(result, ranks());
    if (!ranks().is_first()) return result.interrupted ? kInterrupted : kDone;
    if (result.finished_runs() > 0) show_and_save(result);
    if (result.interrupted) {
      notify(
          fmt::format("interrupted after {} of {} runs; to carry on, repeat the command with -o {}",
                      result.finished_runs(), runs_, printable(shell_word(folder_.string()))));
      return kInterrupted;
    }
    journal_->forget(result);
    return kDone;
  }

 private:
  study::Study conduct(const TrainingData& data, ThreadPool& pool) try {
    return run_study(data, design_, pool, hooks());
  } catch (const std::exception&) {
    if (has_kept_runs_) {
      notify("the finished runs are kept; to use them, repeat the command with -o " +
             printable(shell_word(folder_.string())));
    }
    throw;
  }

  std::string data_words() const {
    const auto file_word = [](const std::string& path) { return shell_word(original_path(path)); };
    std::vector<std::string> words;
    for (const std::string& source : arguments_.data) words.push_back(file_word(source));
    for (const std::string& source : arguments_.test)
      words.push_back("--test " + file_word(source));
    if (arguments_.validation) words.push_back("--validation " + file_word(*arguments_.validation));
    ReadOptions read = arguments_.read;
    for (const Option& option : schuss::describe(read).options) {
      const std::optional<std::string> value = option.get();
      if (!value || (option.is_flag() && value == "false")) continue;
      words.push_back("--" + option.name() + (option.is_flag() ? "" : " " + file_word(*value)));
    }
    return join(words, " ");
  }

  study::Hooks hooks() {
    return {
        .takes = [this](const study::Job& job) { return study::falls_to(job, design_, ranks()); },
        .recall = [this](const std::string& key) { return journal_->recall(key); },
        .on_notice = notify,
        .on_checked = [this] { open_folder(); },
        .on_start = std::bind_front(&StudyCommand::start_run, this),
        // Of several runs at once, the bar shows the latest.
        .on_progress =
            [this](const study::Job& job, const Progress& progress) {
              return job.number == shown_ ? shown_run_.on_progress(progress) : !stop_is_asked();
            },
        .on_finish =
            [this](const study::Run& run) {
              journal_->keep(run);
              has_kept_runs_ = true;
            }};
  }

  void open_folder() {
    folder_ = ranks().agree_on(output_.value_or(unused_path("schuss-study", "")));
    if (std::error_code error; !create_directories(folder_, error) && error) {
      throw Error("cannot make the folder {}: {}", printable(folder_.string()), error.message());
    }
    for (const char* name : {"report.html", "runs.csv", "history.csv", "curves.csv"}) {
      check_output(folder_ / name, arguments_.inputs());
    }
    journal_.emplace(folder_, ranks().rank());
    gentle_stop_.emplace();
  }

  void start_run(const study::Job& job, const std::string& description) {
    const std::string label = fmt::format("run {}/{}", job.number + 1, runs_);
    notify(label + ": " + printable(description));
    shown_ = job.number;
    display_.emplace(label + " ", false).attach(shown_run_);
  }

  void show_and_save(const study::Study& result) const {
    deliver({[&] { write_files(result, folder_); },
             [&] { json_ ? print_json(to_json(result)) : print(to_plain_text(result)); }});
    const std::string line = "report: " + printable((folder_ / "report.html").string());
    json_ ? notify(line) : print("\n" + line + "\n");
  }

  TrainingArguments arguments_;
  study::Design design_;
  std::vector<std::string> variations_;
  std::optional<std::string> output_;
  bool json_ = false;

  std::size_t runs_ = 0;
  std::filesystem::path folder_;
  std::optional<study::Journal> journal_;
  bool has_kept_runs_ = false;
  std::optional<GentleStop> gentle_stop_;  // Also between the runs.
  std::optional<ProgressDisplay> display_;
  std::size_t shown_ = 0;
  RunSettings shown_run_;
};

}  // namespace

std::unique_ptr<Command> make_study_command() { return std::make_unique<StudyCommand>(); }

}  // namespace schuss::cli
