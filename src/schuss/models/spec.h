// What families share in reading --model and in filling in options.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>

#include "schuss/base/buffer.h"
#include "schuss/base/text.h"
#include "schuss/train/options.h"

namespace schuss {

/// "name" or "name(argument)".
struct NamedSpec {
  explicit NamedSpec(std::string_view spec) {
    spec = trim(spec);
    const std::size_t open = spec.find('(');
    if (open != std::string_view::npos && spec.ends_with(')')) {
      argument = trim(spec.substr(open + 1, spec.size() - open - 2));
      spec = trim(spec.substr(0, open));
    }
    name = lower_case(spec);
  }

  std::string name;  ///< In lower case.
  std::optional<std::string> argument;
};

/// A choice that is shown to the user should look like one.
inline double two_digits(double value) {
  return to_number(fmt::format("{:.1e}", value)).value_or(0);
}

/// Sets an option unless the user has.
template <class T, class U>
void suggest(std::optional<T>& option, const U& value) {
  if (!option) option = value;
}

/// Unless the user has set the rate, it is `rate`, and a run that diverges may lower it.
inline void suggest_rate(TrainerOptions& trainer, double rate) {
  trainer.lr_is_suggestion = !trainer.lr;
  suggest(trainer.lr, rate);
}

/// The epochs that make at least so many updates.
inline std::size_t epochs_for_updates(std::size_t updates, std::size_t rows,
                                      std::size_t batch_size) {
  return divide_up(updates, divide_up(rows, batch_size));
}

/// Unless the user has set the epochs, they are `usual` times --effort.
inline void suggest_epochs(TrainerOptions& trainer, double usual) {
  const double epochs = std::round(usual * trainer.effort.value_or(1));
  suggest(trainer.epochs, static_cast<std::uint64_t>(std::clamp(epochs, 1.0, 1e9)));
}

}  // namespace schuss
