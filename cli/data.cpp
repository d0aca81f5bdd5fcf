#include "command.h"
#include "console.h"
#include "schuss/base/text.h"
#include "schuss/io/catalogue.h"

namespace schuss::cli {
namespace {

class DataCommand final : public Command {
 public:
  Description describe() override {
    return {"data get",
            "Download a public data set into the user's cache, and print its folder",
            {{"NAME", join(data_set_names(), " or "), &name_, "", data_set_names()}},
            {{"Source",
              {{"mirror", mirror_, syntax::text("URL"),
                "Fetch the files from this address in place of the publisher's"}}}},
            {"schuss data get mnist && schuss train mnist"}};
  }

  int run() override {
    print(fetch_data_set(name_, mirror_, notify).string() + "\n");
    return kDone;
  }

 private:
  std::string name_;
  std::optional<std::string> mirror_;
};

}  // namespace

std::unique_ptr<Command> make_data_command() { return std::make_unique<DataCommand>(); }

}  // namespace schuss::cli
