#include "schuss/pipeline/train.h"

#include <nlohmann/json.hpp>

#include "console.h"
#include "data_arguments.h"
#include "outputs.h"
#include "ranks.h"
#include "schuss/base/text.h"
#include "schuss/io/file/atomic_file.h"
#include "schuss/pipeline/large/large_data.h"
#include "schuss/pipeline/resume.h"
#include "schuss/report/run_page.h"
#include "schuss/report/run_text.h"
#include "schuss/train/checkpoint.h"

namespace schuss::cli {
namespace {

class TrainCommand final : public Command {
 public:
  Description describe() override {
    return arguments_.with(
        {.name = "train",
         .summary = "Train a model, and evaluate it",
         .groups =
             {{"Output",
               {{"output", output_, syntax::text("MODEL"),
                 "Save the model to this safetensors file"},
                {"checkpoint", checkpoint_, syntax::text("FILE"),
                 "Save the run's whole state here as it goes"},
                {"resume", resume_, syntax::text("FILE"),
                 "Carry on from a checkpoint, with its options, and keep saving to it"},
                {"report", report_, syntax::text("FILE"),
                 "Write an HTML page with curves, the effects of columns and the worst mistakes"},
                json_option(json_)}},
              {"Large data",
               {memory_option(memory_),
                {"one-pass", one_pass_, syntax::flag(),
                 "Learn from each row as it arrives and keep none, reporting the loss on "
                 "rows before they are learnt"}}}},
         .examples =
             {"schuss train fashion-mnist -o model.safetensors",
              "schuss train mnist --model cnn --optimizer sgd --lr 0.01 --batch-size 64 --epochs 3",
              "schuss train mnist --model 'conv(16,3) relu maxpool(2) dense(10)' --validation 0.1",
              "schuss train visits.csv --label readmitted --folds 5 --group patient",
              "schuss train people.csv --label income --test held-out.csv -o model.safetensors"},
         .most_used = {"--output", "--label", "--ignore", "--test", "--validation", "--folds",
                       "--model", "--effort", "--pretrained", "--report"}});
  }

  int run() override {
    arguments_.settle_validation();
    RunSettings settings = checked_settings();

    // The run's model decides how its data is read.
    if (resume_) {
      const Safetensors checkpoint = open_checkpoint(*resume_);
      arguments_.options = resumed_options(checkpoint, arguments_.options, named_options);
      arguments_.read = read_as_before(arguments_.read, checkpoint);
    }

    ThreadPool pool(arguments_.machine.apply());
    TrainingData data = read_large_training_data(arguments_.data, arguments_.test,
                                                 arguments_.reading(), arguments_.options,
                                                 one_pass_, plan_memory(memory_), ranks(), pool);
    arguments_.read_validation(data, pool);
    const GentleStop until_saved;
    const TrainResult result = [&] {
      ProgressDisplay display("");
      display.attach(settings);
      settings.on_fold = [this](std::size_t fold) {
        notify(fmt::format("fold {}/{}", fold + 1, arguments_.options.folds.value()));
      };
      settings.on_late_failure = [this](const TrainedModel& trained) {
        if (save(trained)) notify("saved " + printable(*output_) + " in spite of what follows");
      };
      return train(data, arguments_.options, pool, settings);
    }();

    const bool interrupted = result.summary.stop_reason == StopReason::kInterrupted;
    if (interrupted && !one_pass_) {
      notify("interrupted; to carry on, repeat the command with --resume " +
             printable(shell_word(settings.checkpoint + settings.checkpoint_if_interrupted)));
      return kInterrupted;
    }
    const bool diverged = result.summary.stop_reason == StopReason::kDiverged;
    if (result.options.folds && !result.cross_validation && !diverged)
      notify("interrupted in the folds; the model itself is finished");
    // The model goes first, as printing may wait on a full pipe.
    bool saved = false;
    deliver({[&] {
               if (diverged) throw Error("{}", explain_divergence(result));
               saved = save(result.trained);
             },
             [&] {
               if (json_) print_json(to_json(result));
               if (!json_ && !diverged) show(result, saved);
             },
             [&] {
               if (report_ && ranks().is_first())
                 write_file(*report_, report::training_page(result, data));
             }});
    return interrupted ? kInterrupted : kDone;
  }

 private:
  RunSettings checked_settings() const {
    RunSettings settings = {.checkpoint = checkpoint_.value_or(resume_.value_or("")),
                            .resume = resume_.value_or(""),
                            .follow_test = report_.has_value(),
                            .on_notice = notify};
    check_outputs(settings);
    if (one_pass_ && arguments_.validation)
      throw UsageError("--one-pass has no epochs for --validation to choose from; use --test");
    if (settings.checkpoint.empty()) {
      settings.checkpoint_if_interrupted = unused_path(output_.value_or("schuss"), ".checkpoint");
    } else if (one_pass_) {
      throw UsageError("--one-pass has no checkpoints; to go on from its model, use --init");
    }
    return settings;
  }

  void show(const TrainResult& result, bool saved) const {
    print(to_plain_text(report::run_facts(result)));
    const NamedMetrics sets = named_metrics(result);
    if (!sets.empty()) print("\n" + to_plain_text(report::metrics_table(sets)));
    if (const std::string note = report::metrics_note(result); !note.empty())
      print("\n" + report::wrapped(note) + "\n");
    if (saved) notify("saved " + printable(*output_));
    if (!output_) notify("not saved; -o MODEL keeps the model");
  }

  bool save(const TrainedModel& trained) const {
    if (!output_ || !ranks().is_first()) return false;
    write_or_rescue(*output_, encode_model(trained));
    return true;
  }

  // Before the work, so that none is lost.
  void check_outputs(const RunSettings& settings) const {
    if (output_ && output_->ends_with(".onnx")) {
      throw UsageError(
          "-o writes a safetensors file; make ONNX of that with: schuss export MODEL {}",
          printable(shell_word(*output_)));
    }
    std::vector<std::string> taken = arguments_.inputs();
    if (output_) check_output(*output_, taken);
    taken.insert(taken.end(), {output_.value_or(""), arguments_.options.init.value_or("")});
    if (!settings.checkpoint.empty()) check_output(settings.checkpoint, taken);
    taken.push_back(settings.checkpoint);
    taken.push_back(settings.resume);
    if (report_) check_output(*report_, taken);
  }

  TrainingArguments arguments_;
  std::optional<std::string> output_;
  std::optional<std::string> checkpoint_;
  std::optional<std::string> resume_;
  std::optional<std::string> report_;
  std::optional<std::uint64_t> memory_;
  bool one_pass_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_train_command() { return std::make_unique<TrainCommand>(); }

}  // namespace schuss::cli
