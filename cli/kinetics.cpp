#include "schuss/kinetics/files.h"

#include <nlohmann/json.hpp>

#include "command.h"
#include "console.h"
#include "outputs.h"
#include "schuss/base/text.h"
#include "schuss/io/file/atomic_file.h"
#include "schuss/kinetics/bands.h"
#include "schuss/kinetics/report.h"

namespace schuss::cli {
namespace {

constexpr const char* kNetworkHelp = "SBML, or text such as \"S + I -> 2 I; beta*S*I\"";

class KineticsSimulateCommand final : public Command {
 public:
  Description describe() override {
    OptionGroup group = kinetics::describe(options_);
    group.options.emplace_back("summary", summary_, syntax::flag(),
                               "Print each time's means and standard deviations, not every run");
    return {"kinetics simulate",
            "Simulate a stochastic reaction network, and print CSV",
            {{"NETWORK", kNetworkHelp, &network_}},
            {group, machine_.describe()},
            {"schuss kinetics simulate sir.txt --until 4 --steps 8 > counts.csv",
             "schuss kinetics simulate model.xml --until 50 --steps 50 --runs 10000 --summary"}};
  }

  int run() override {
    ThreadPool pool(machine_.apply());
    const kinetics::Network network = kinetics::read_network(network_);
    notify_all(kinetics::plan_simulation(network, options_));
    kinetics::simulate_to_csv(network, options_, summary_, pool, print);
    return kDone;
  }

 private:
  std::string network_;
  kinetics::SimulateOptions options_;
  bool summary_ = false;
  MachineOptions machine_;
};

class KineticsFitCommand final : public Command {
 public:
  Description describe() override {
    return {"kinetics fit",
            "Fit the rates of a stochastic reaction network to counts seen at some times",
            {{"NETWORK", kNetworkHelp, &network_},
             {"DATA", "A table with a time column, and a column for each species or observation",
              &data_}},
            {kinetics::describe(options_),
             {"Output",
              {{"output", output_, syntax::text("FILE"), "Write the network with the fitted rates"},
               {"checkpoint", checkpoint_, syntax::text("FILE"),
                "Save the fit's whole state here as it goes"},
               {"resume", resume_, syntax::text("FILE"),
                "Carry on from a checkpoint, with its options, and keep saving to it"},
               {"report", report_, syntax::text("FILE"),
                "Write an HTML page with the data, the hidden counts and a forecast"},
               {"bands", bands_, syntax::text("FILE"),
                "Write the hidden counts and the forecast as CSV, with 95% bands"},
               kinetics::forecast_option(forecast_),
               json_option(json_)}},
             kinetics::describe(reading_),
             machine_.describe()},
            {"schuss kinetics fit sir.txt counts.csv --report fit.html -o fitted.txt",
             "schuss kinetics fit gene.xml counts.csv --fix k1,k2 --json"}};
  }

  int run() override {
    ThreadPool pool(machine_.apply());
    const kinetics::Network network = kinetics::read_network(network_);
    if (output_) {
      check_output(*output_, {network_, data_});
      kinetics::check_network_name(network, *output_);
    }
    const kinetics::FitCheckpoints files = checked_checkpoints();
    const kinetics::Observations data = kinetics::read_observations(data_, network, reading_, pool);
    notify_all(data.notices);

    Stopwatch since_line;
    const auto show_progress = [&](const std::string& where) {
      if (since_line.seconds() >= 3) {
        notify(where);
        since_line = {};
      }
      return !stop_is_asked();
    };
    const GentleStop until_saved;
    const auto result =
        kinetics::fit(network, data, options_, pool, {notify, show_progress}, files);
    if (!result) {
      notify("interrupted; to carry on, repeat the command with --resume " +
             printable(shell_word(files.save + files.save_if_interrupted)));
      return kInterrupted;
    }
    const kinetics::Fit& fit = *result;
    deliver({[&] {
               if (output_) write_file(*output_, kinetics::fitted_text(fit));
             },
             [&] { json_ ? print_json(to_json(fit)) : print(report::kinetics_text(fit)); },
             [&] {
               if (report_) write_file(*report_, report::kinetics_page(fit, data, forecast_, pool));
             },
             [&] {
               if (bands_) write_file(*bands_, kinetics::bands_csv(fit, data, forecast_, pool));
             }});
    return kDone;
  }

 private:
  // Before the work, so that none is lost.
  kinetics::FitCheckpoints checked_checkpoints() const {
    kinetics::FitCheckpoints files = {.save = checkpoint_.value_or(resume_.value_or("")),
                                      .resume = resume_.value_or(""),
                                      .named_options = named_options};
    std::vector<std::string> taken = {network_, data_, output_.value_or("")};
    if (files.save.empty()) {
      files.save_if_interrupted = unused_path(output_.value_or("schuss"), ".checkpoint");
    } else {
      check_output(files.save, taken);
    }
    taken.insert(taken.end(), {files.save, files.resume});
    if (report_) check_output(*report_, taken);
    taken.push_back(report_.value_or(""));
    if (bands_) check_output(*bands_, taken);
    return files;
  }

  std::string network_;
  std::string data_;
  kinetics::FitOptions options_;
  kinetics::ObservationOptions reading_;
  std::optional<std::string> output_;
  std::optional<std::string> checkpoint_;
  std::optional<std::string> resume_;
  std::optional<std::string> report_;
  std::optional<std::string> bands_;
  std::optional<double> forecast_;
  bool json_ = false;
  MachineOptions machine_;
};

}  // namespace

std::unique_ptr<Command> make_kinetics_simulate_command() {
  return std::make_unique<KineticsSimulateCommand>();
}

std::unique_ptr<Command> make_kinetics_fit_command() {
  return std::make_unique<KineticsFitCommand>();
}

}  // namespace schuss::cli
