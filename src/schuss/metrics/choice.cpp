#include "schuss/metrics/choice.h"

#include <algorithm>
#include <array>

#include "schuss/base/text.h"

namespace schuss {
namespace {

constexpr std::array kBetterHigh = {
    "accuracy",       "auc",         "average_precision", "f1",          "r2",
    "precision_at_1", "recall_at_1", "precision_at_5",    "recall_at_5", "micro_f1",
    "macro_f1"};
constexpr std::array kBetterLow = {"log_loss", "rmse",    "mae", "deviance",
                                   "pinball",  "inertia", "loss"};

bool is_listed(std::span<const char* const> keys, std::string_view key) {
  return std::ranges::find(keys, key) != keys.end();
}

}  // namespace

Syntax<std::string> metric_syntax() {
  std::vector<std::string> keys(kBetterHigh.begin(), kBetterHigh.end());
  keys.insert(keys.end(), kBetterLow.begin(), kBetterLow.end());
  Syntax<std::string> syntax = syntax::choice(std::move(keys));
  syntax.parse = [parse = syntax.parse](std::string_view written) {
    std::string key(written);
    std::ranges::replace(key, '-', '_');
    return parse(key);
  };
  return syntax;
}

bool higher_is_better(std::string_view key) { return is_listed(kBetterHigh, key); }

std::optional<Figure> figure_for(const std::optional<std::string>& key,
                                 std::span<const Figure> figures) {
  const auto found = key ? std::ranges::find(figures, *key, &Figure::key) : figures.begin();
  return found != figures.end() ? std::optional(*found) : std::nullopt;
}

void require_metric(const std::string& key, const Metrics& metrics, std::string_view rows) {
  std::vector<std::string> offered;
  for (const Figure& figure : figures_of(metrics)) {
    if (figure.key == key) return;
    if (is_listed(kBetterHigh, figure.key) || is_listed(kBetterLow, figure.key))
      offered.push_back(figure.key);
  }
  throw UsageError("--metric {} cannot be measured for this model on {}; choose one of {}{}", key,
                   rows, join(offered, ", "),
                   key == "f1" && metrics.auc ? ", and give --threshold f1 to aim at F1" : "");
}

}  // namespace schuss
