#include "schuss/preprocess/options.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "schuss/base/text.h"

namespace schuss {
namespace {

Syntax<TargetLoss> loss_syntax() {
  return {"NAME", "squared, absolute, poisson, gamma, tweedie, or tweedie(P) with P from 1 to 2",
          TargetLoss::parse, &TargetLoss::text};
}

Syntax<std::vector<double>> levels_syntax() {
  return {
      "LIST", "up to 99 different numbers between 0 and 1, such as 0.1,0.5,0.9",
      [](std::string_view text) {
        std::vector<double> levels;
        for (const std::string& part : split(text, ','))
          levels.push_back(to_number(trim(part)).value_or(0));
        std::ranges::sort(levels);
        return are_quantile_levels(levels) ? std::optional(levels) : std::nullopt;
      },
      [](const std::vector<double>& levels) { return fmt::format("{}", fmt::join(levels, ",")); }};
}

}  // namespace

bool are_quantile_levels(std::span<const double> levels) {
  return !levels.empty() && levels.size() < 100 && levels.front() > 0 && levels.back() < 1 &&
         std::ranges::adjacent_find(levels, std::greater_equal()) == levels.end();
}

OptionGroup describe(PreprocessOptions& options) {
  return {
      "Preprocessing",
      {{"task", options.task, syntax::choice({"classification", "regression"}),
        "Whether labels that are numbers name classes or are amounts. Default: as their values "
        "suggest"},
       {"loss", options.loss, loss_syntax(),
        "A regression's loss: squared, absolute, poisson, gamma or tweedie(P)"},
       {"quantiles", options.quantiles, levels_syntax(),
        "Also predict these quantiles of the target, such as 0.1,0.5,0.9"},
       {"offset", options.offset, syntax::text("COLUMN"),
        "A column that adds to the prediction, or under poisson, gamma and tweedie to its "
        "logarithm"},
       {"exposure", options.exposure, syntax::text("COLUMN"),
        "A column that multiplies the prediction, such as the time in which events were counted"},
       {"scale", options.scale, syntax::choice({"auto", "standard", "none"}),
        "auto learns an encoding for each column; standard only centres and scales; none uses "
        "numbers as stored"},
       {"date-order", options.date_order, syntax::choice({"day-first", "month-first"}),
        "How to read a date such as 01/02/2024, where the column does not show it"},
       {"class-weights", options.class_weights, syntax::list("LIST"),
        "Weights in the loss, such as spam=5,ham=1; or balanced, to give each class the same "
        "total"},
       {"template", options.template_file, syntax::text("FILE"),
        "A CRF's feature templates, in the notation of CRF++"},
       {"min-count", options.min_count, syntax::integer(1, UINT32_MAX),
        "A CRF keeps the features that training sees N times or more; by default 2, or 3 with "
        "--template"}}};
}

}  // namespace schuss
