#include <nlohmann/json.hpp>

#include "command.h"
#include "console.h"
#include "outputs.h"
#include "schuss/base/text.h"
#include "schuss/detect/summary.h"
#include "schuss/detect/train.h"
#include "schuss/io/file/atomic_file.h"

namespace schuss::cli {
namespace {

using detect::Detector;

// What the commands share.
class DetectCommand : public Command {
 protected:
  Description with_flows(Description own, bool takes_model, bool labels = true) {
    if (takes_model) own.arguments.push_back({"MODEL", "A file that detect train wrote", &model_});
    own.arguments.push_back(
        {"DATA", "Flow logs or tables, gzipped or not, folders of them, or - for standard input",
         &flows_.paths});
    own.groups.push_back(detect::describe(flows_.options, labels));
    own.groups.push_back(machine_.describe());
    return own;
  }

  OptionGroup model_output() {
    return {"Output",
            {{"output", output_, syntax::text("MODEL"), "Save the detector to this file"},
             json_option(json_)}};
  }

  OptionGroup following() {
    return {"Following",
            {{"follow", flows_.follow, syntax::flag(),
              "Keep reading the last file as it grows, and through its rotations"},
             detect::bookmark_option(flows_.bookmark)}};
  }

  void check_report(std::vector<std::string> other_inputs = {}) const {
    other_inputs.insert(other_inputs.end(), flows_.paths.begin(), flows_.paths.end());
    other_inputs.push_back(model_);
    if (output_) check_output(*output_, other_inputs);
  }

  // It may replace the model that the command starts from.
  void check_model_output() const {
    if (!output_) throw UsageError("give -o MODEL, the file to save the detector to");
    check_output(*output_, flows_.paths);
  }

  int save(const Detector& detector, const Json& more = Json::object()) const {
    Json json = to_json(detector);
    json.update(more);
    deliver({[&] { write_or_rescue(output_.value(), encode_detector(detector)); },
             [&] { json_ ? print_json(json) : print(to_plain_text(facts_of(detector))); }});
    if (!json_) notify("saved " + printable(*output_));
    return kDone;
  }

  static Detector load(const std::string& path) {
    return detect::decode_detector(Safetensors(path));
  }

  std::string model_;
  detect::FlowSource flows_ = {.on_notice = notify};
  MachineOptions machine_;
  std::optional<std::string> output_;
  bool json_ = false;
};

class DetectTrainCommand final : public DetectCommand {
 public:
  Description describe() override {
    OptionGroup detector = detect::describe(options_);
    detector.options.emplace_back("init", init_, syntax::text("MODEL"),
                                  "Update this detector with the new flows");
    return with_flows(
        {.name = "detect train",
         .summary = "Learn to detect intrusions in network flows",
         .groups = {model_output(), detector},
         .examples = {"schuss detect train KDDTrain+.txt -o kdd.safetensors",
                      "schuss detect train conn.log --benign-only --false-alarm-rate 0.001 -o site",
                      "schuss detect train flows.csv --label verdict --benign ok -o site",
                      "schuss detect train today.log --benign-only --init site -o site"}},
        false);
  }

  int run() override {
    check_model_output();
    ThreadPool pool(machine_.apply());
    const std::optional<Detector> earlier = init_ ? std::optional(load(*init_)) : std::nullopt;
    const Stopwatch clock;
    const Detector detector = train_detector(flows_, options_, earlier ? &*earlier : nullptr, pool);
    return save(detector, {{"seconds", clock.seconds()}});
  }

 private:
  detect::DetectOptions options_;
  std::optional<std::string> init_;
};

class DetectCalibrateCommand final : public DetectCommand {
 public:
  Description describe() override {
    return with_flows(
        {.name = "detect calibrate",
         .summary = "Set a detector's threshold on your own benign traffic",
         .groups = {model_output(), {"Detector", {detect::false_alarm_option(rate_)}}},
         .examples =
             {"schuss detect calibrate site quiet-day.log --false-alarm-rate 1e-4 -o site2"}},
        true);
  }

  int run() override {
    check_model_output();
    ThreadPool pool(machine_.apply());
    Detector detector = load(model_);
    calibrate(detector, flows_, rate_, pool);
    return save(detector);
  }

 private:
  std::optional<double> rate_;
};

class DetectEvalCommand final : public DetectCommand {
 public:
  Description describe() override {
    return with_flows(
        {.name = "detect eval",
         .summary = "Measure a detector on labelled flows",
         .groups = {{"Output",
                     {{"report", output_, syntax::text("FILE"),
                       "Write a page of HTML, with the ROC curve"},
                      json_option(json_)}}},
         .examples = {"schuss detect eval kdd.safetensors KDDTest+.txt --report kdd.html"}},
        true);
  }

  int run() override {
    check_report();
    ThreadPool pool(machine_.apply());
    const detect::Evaluation result = evaluate(load(model_), flows_, pool);
    deliver({[&] {
               if (output_) write_file(*output_, report_html(result));
             },
             [&] {
               if (json_) return print_json(to_json(result));
               print(to_plain_text(figures_of(result)));
               if (!result.attacks.empty()) print("\n" + to_plain_text(kinds_of(result)));
             }});
    if (json_) return kDone;
    notify(output_ ? "wrote " + printable(*output_) : "--report FILE draws the ROC curve");
    return kDone;
  }
};

class DetectScoreCommand final : public DetectCommand {
 public:
  Description describe() override {
    return with_flows(
        {.name = "detect score",
         .summary = "Print an alert, as a line of JSON, for each suspect flow",
         .groups = {detect::describe(options_), following()},
         .examples =
             {"schuss detect score site conn.log.gz > alerts.jsonl",
              "schuss detect score site /var/log/zeek/conn.log --follow --bookmark place.json"}},
        true, false);
  }

  int run() override {
    ThreadPool pool(machine_.apply());
    const Detector detector = load(model_);
    const GentleStop to_close_the_groups;
    flows_.should_stop = stop_is_asked;
    notify(summary_of(write_alerts(detector, flows_, options_, pool, {print})));
    return stop_is_asked() ? kInterrupted : kDone;
  }

 private:
  detect::AlertOptions options_;
};

class DetectIncidentsCommand final : public DetectCommand {
 public:
  Description describe() override {
    OptionGroup incidents = detect::describe(options_);
    incidents.options.emplace_back("report", output_, syntax::text("FILE"),
                                   "Write a page of HTML, with a timeline");
    return with_flows(
        {.name = "detect incidents",
         .summary = "Fold alerts into incidents, and print those as lines of JSON, the worst first",
         .groups = {incidents, following()},
         .examples = {"schuss detect incidents site logs/2024-04-21 --report incidents.html",
                      "schuss detect incidents site conn.log --follow --allow known.txt --ecs"}},
        true, false);
  }

  int run() override {
    check_report({options_.allow.value_or(""), flows_.bookmark.value_or("")});
    ThreadPool pool(machine_.apply());
    const Detector detector = load(model_);
    const GentleStop to_close_the_incidents;
    flows_.should_stop = stop_is_asked;
    // The list waits, so that the report is written even if `head` closes the output.
    std::string lines;
    const auto write = [&](std::string_view more) {
      flows_.follow ? print(more) : void(lines += more);
    };
    const detect::IncidentList list = write_incidents(detector, flows_, options_, pool, {write});
    deliver({[&] {
               if (output_) write_file(*output_, report_html(list));
             },
             [&] { print(lines); }});
    notify(summary_of(list));
    if (output_) notify("wrote " + printable(*output_));
    return stop_is_asked() ? kInterrupted : kDone;
  }

 private:
  detect::IncidentOptions options_;
};

}  // namespace

std::unique_ptr<Command> make_detect_train_command() {
  return std::make_unique<DetectTrainCommand>();
}
std::unique_ptr<Command> make_detect_calibrate_command() {
  return std::make_unique<DetectCalibrateCommand>();
}
std::unique_ptr<Command> make_detect_eval_command() {
  return std::make_unique<DetectEvalCommand>();
}
std::unique_ptr<Command> make_detect_score_command() {
  return std::make_unique<DetectScoreCommand>();
}
std::unique_ptr<Command> make_detect_incidents_command() {
  return std::make_unique<DetectIncidentsCommand>();
}

}  // namespace schuss::cli
