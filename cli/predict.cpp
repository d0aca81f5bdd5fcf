#include "schuss/api/predict.h"

#include "console.h"
#include "data_arguments.h"

namespace schuss::cli {
namespace {

class PredictCommand final : public Command {
 public:
  Description describe() override {
    return arguments_.with(
        {.name = "predict",
         .summary = "Print a prediction for each row, as CSV",
         .groups = {{"Output",
                     {{"probabilities", probabilities_, syntax::flag(),
                       "Add a column with each class's probability"}}}},
         .examples = {"schuss predict model.safetensors new-rows.csv > predictions.csv",
                      "schuss predict model.safetensors fashion-mnist --probabilities"}});
  }

  int run() override {
    ThreadPool pool(arguments_.machine.apply());
    const TrainedModel trained = load_model(arguments_.model);
    std::vector<std::string> notices;
    write_predictions(trained, arguments_.read_data(trained, pool), probabilities_, pool, notices,
                      print);
    notify_all(notices);
    return kDone;
  }

 private:
  ApplyingArguments arguments_;
  bool probabilities_ = false;
};

}  // namespace

std::unique_ptr<Command> make_predict_command() { return std::make_unique<PredictCommand>(); }

}  // namespace schuss::cli
