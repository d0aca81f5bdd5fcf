#include "schuss/onnx/export.h"
#include "command.h"
#include "console.h"
#include "outputs.h"
#include "schuss/base/text.h"

namespace schuss::cli {
namespace {

class ExportCommand final : public Command {
 public:
  Description describe() override {
    return {.name = "export",
            .summary = "Write a model as ONNX, with its preprocessing",
            .arguments = {{"MODEL", "A file that train -o wrote", &model_},
                          {"OUT", "The ONNX file to write", &output_}},
            .examples = {"schuss export model.safetensors model.onnx"}};
  }

  int run() override {
    check_output(output_, {model_});
    const TrainedModel trained = load_model(model_);
    deliver({[&] { notify_all(export_onnx(trained, output_)); }});
    notify("saved " + printable(output_));
    return kDone;
  }

 private:
  std::string model_;
  std::string output_;
};

}  // namespace

std::unique_ptr<Command> make_export_command() { return std::make_unique<ExportCommand>(); }

}  // namespace schuss::cli
