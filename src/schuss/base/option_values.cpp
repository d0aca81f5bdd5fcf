#include "schuss/base/option_values.h"

#include "schuss/base/spelling.h"
#include "schuss/base/text.h"

namespace schuss {

void set_by_name(const std::vector<OptionGroup>& groups,
                 std::map<std::string, std::string> values) {
  std::vector<std::string> names;
  for (const OptionGroup& group : groups) {
    for (const Option& option : group.options) {
      if (const auto value = values.extract(option.name())) option.set(value.mapped());
      names.push_back(option.name());
    }
  }
  if (values.empty()) return;
  const std::string& unknown = values.begin()->first;
  const std::optional<std::string> meant = meant_by(unknown, names);
  throw UsageError(
      "--{} is not an option here; {}", printable(unknown),
      meant ? fmt::format("did you mean --{}?", *meant) : "these are: --" + join(names, ", --"));
}

}  // namespace schuss
