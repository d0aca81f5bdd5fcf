#include <nlohmann/json.hpp>

#include "command.h"
#include "console.h"
#include "schuss/detect/summary.h"
#include "schuss/report/model_info.h"
#include "schuss/report/run_text.h"

namespace schuss::cli {
namespace {

class InfoCommand final : public Command {
 public:
  Description describe() override {
    return {"info",
            "Describe a model file",
            {{"MODEL", "A file that train -o wrote", &path_}},
            {{"Output", {json_option(json_)}}},
            {"schuss info model.safetensors"}};
  }

  int run() override {
    const Safetensors file(path_);
    if (detect::is_detector(file)) {
      const detect::Detector detector = detect::decode_detector(file);
      json_ ? print_json(to_json(detector)) : print(to_plain_text(facts_of(detector)));
      return kDone;
    }
    const TrainedModel trained = decode_model(file);
    json_ ? print_json(report::info_json(trained)) : print(report::info_text(trained));
    return kDone;
  }

 private:
  std::string path_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_info_command() { return std::make_unique<InfoCommand>(); }

}  // namespace schuss::cli
