#include "schuss/pipeline/predict.h"

#include "console.h"
#include "data_arguments.h"
#include "outputs.h"
#include "schuss/base/limits.h"
#include "schuss/io/file/atomic_file.h"
#include "schuss/io/table/csv_writer.h"
#include "schuss/stream/notices.h"

namespace schuss::cli {
namespace {

constexpr std::uint64_t kMostReasons = 10'000;

class PredictCommand final : public Command {
 public:
  Description describe() override {
    return arguments_.with(
        {.name = "predict",
         .summary = "Print a prediction for each row, as CSV",
         .groups = {{"Output",
                     {{"output", output_, syntax::text("FILE"),
                       "Write to this file, and not to standard output"},
                      {"probabilities", format_.probabilities, syntax::flag(),
                       "Add a column with each class's probability"},
                      {"top", format_.top, syntax::integer(1, limits::kClasses),
                       "Add the N likeliest classes with their probabilities, or those of them "
                       "that reach --threshold"},
                      {"reasons", format_.reasons, syntax::integer(1, kMostReasons),
                       "Add the N input columns that moved each prediction most, with their values "
                       "and contributions"},
                      {"spans", format_.spans, syntax::flag(),
                       "For a tagger: print JSON lines of entities, with offsets and confidence"},
                      permutations_option(format_.explain),
                      raw_cells_option(format_.raw_cells)}},
                    schuss::describe(decision_)},
         .examples = {"schuss predict model.safetensors new-rows.csv > predictions.csv",
                      "schuss predict model.safetensors fashion-mnist --probabilities",
                      "schuss predict model.safetensors customers.csv --reasons 3",
                      "echo 'Where is my card?' | schuss predict model.safetensors - --top 3"}});
  }

  int run() override {
    if (decision_.needs_rows()) {
      throw UsageError(
          "--threshold {0} is chosen on labelled rows, with: schuss eval MODEL DATA --threshold "
          "{0} -o MODEL2",
          decision_.threshold->text());
    }
    if (format_.explain.permutations && !format_.reasons)
      throw UsageError("--permutations needs --reasons");
    if (format_.spans && format_.probabilities)
      throw UsageError("--spans gives each span's probability; leave out --probabilities");
    std::optional<AtomicFile> file;
    if (output_) {
      check_output(*output_, arguments_.inputs());
      file.emplace(*output_);
    }
    const auto write = [&](std::string_view text) { file ? file->write(text) : print(text); };
    ThreadPool pool(arguments_.machine.apply());
    TrainedModel trained = load_model(arguments_.model);
    adopt_threshold(trained);
    if (format_.probabilities) {
      std::vector<std::string> notices;
      tell_of_calibration(trained, notices);
      notify_all(notices);
    }
    Notices all_notices;
    const auto predict = [&](const Dataset& data, bool is_whole) {
      std::vector<std::string> notices;
      write_predictions(trained, data, format_, pool, notices, write);
      format_.header = false;
      is_whole ? notify_all(notices) : all_notices.add(notices);
    };
    arguments_.read_parts(trained, pool, predict, /*prompt=*/true);
    notify_all(all_notices.lines());
    if (file) deliver({[&] { file->commit(); }});
    return kDone;
  }

 private:
  // One class of many is predicted whatever its probability, so there it only cuts the list short.
  void adopt_threshold(TrainedModel& trained) {
    const Preprocessor& preprocessor = trained.preprocessor;
    const bool is_binary = preprocessor.classes().size() == 2 && !preprocessor.is_multi_label();
    if (!format_.top && decision_.threshold && preprocessor.task() == Task::kClassification &&
        !is_binary && !preprocessor.is_multi_label()) {
      throw UsageError(
          "--threshold needs a classifier of two classes, and this has {}; to list the classes "
          "that reach it, add --top N",
          preprocessor.classes().size());
    }
    if (format_.top && decision_.threshold && !is_binary) {
      format_.least_listed = decision_.threshold->value;
      if (format_.least_listed < 0 || format_.least_listed > 1)
        throw UsageError("--threshold must be a probability from 0 to 1, not {}",
                         format_.least_listed);
      if (!preprocessor.is_multi_label()) decision_.threshold.reset();
    }
    adopt_decision(trained, decision_);
  }

  ApplyingArguments arguments_;
  std::optional<std::string> output_;
  PredictionOptions format_;
  DecisionOptions decision_;
};

}  // namespace

std::unique_ptr<Command> make_predict_command() { return std::make_unique<PredictCommand>(); }

}  // namespace schuss::cli
