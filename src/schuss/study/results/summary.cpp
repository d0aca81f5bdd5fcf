#include "schuss/study/results/summary.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "schuss/base/rounding.h"
#include "schuss/base/text.h"
#include "schuss/study/results/verdict_text.h"

namespace schuss::study {
namespace {

constexpr const char* kNothing = "-";

struct TableColumn {
  std::string title;
  std::function<std::string(const Outcome&)> cell;
};

std::string whole_number(double value) { return with_commas(std::llround(value)); }
std::string four_figures(double value) { return rounded(value, 4); }
std::string three_figures(double value) { return rounded(value, 3); }

TableColumn mean_column(std::string title, Estimate Outcome::*field, std::string (*text)(double)) {
  return {std::move(title), [=](const Outcome& one) {
            return (one.*field).count() > 0 ? text((one.*field).mean()) : kNothing;
          }};
}

TableColumn tuned_column(const std::string& option) {
  return {option, [option](const Outcome& one) {
            const OptionValues& tuned = one.configuration->runs.front().tuned;
            return tuned.contains(option) ? tuned.at(option) : kNothing;
          }};
}

TableColumn fine_column(const Figure& figure) {
  return {figure.title, [key = figure.key](const Outcome& one) {
            return one.fine_scores.contains(key) ? four_figures(one.score_in(key).mean())
                                                 : kNothing;
          }};
}

std::string score_cell(const std::string& column_title, const Outcome& one) {
  if (!one.figure) return kNothing;
  const std::string cell = one.figure->text();
  return one.figure->title == column_title ? cell : one.figure->title + " " + cell;
}

// An interval for the mean of two or three seeds would be far wider than anything that was seen.
std::string range_cell(const Outcome& one) {
  if (one.score.count() < 2) return kNothing;
  const auto text = [&](double value) {
    return Figure{"", "", value, one.figure->is_share}.text();
  };
  return text(one.score.least()) + " to " + text(one.score.most());
}

std::string target_cell(const Outcome& one) {
  const std::size_t reached = one.target_seconds.count();
  if (reached == 0) return "never";
  if (one.always_reached_target()) return rounded(one.target_seconds.mean());
  return fmt::format("{} ({} of {})", rounded(one.target_seconds.mean()), reached,
                     one.configuration->runs.size());
}

std::string stop_cell(const Outcome& one) {
  std::map<std::string_view, std::size_t> counts;
  for (const Run& run : one.configuration->runs) ++counts[name_of(run.stop_reason)];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [reason, count] : counts) {
    parts.push_back(counts.size() > 1 ? fmt::format("{} ({})", reason, count)
                                      : std::string(reason));
  }
  return join(parts, ", ");
}

std::vector<TableColumn> result_columns(const Design& design, std::span<const Outcome> outcomes) {
  if (outcomes.empty()) return {};
  const auto scored = std::find_if(outcomes.begin(), outcomes.end(),
                                   [](const Outcome& one) { return one.figure.has_value(); });
  const std::string title = scored != outcomes.end() ? scored->figure->title : "result";
  std::vector<TableColumn> columns = {tuned_column("lr"),
                                      {title, std::bind_front(score_cell, title)},
                                      {"range of seeds", range_cell}};
  if (const Verdict verdict = judge(design, outcomes); !verdict.most_accurate.empty()) {
    const Outcome& best = *verdict.most_accurate.front();
    const Figure decisive = best.figure_in(verdict.judged_by);
    // A model's own loss is usually its log loss, and that has a column already.
    const auto is_its_loss = [&](const Outcome& one) {
      return !one.fine_scores.contains(decisive.key) ||
             four_figures(one.score_in(decisive.key).mean()) == four_figures(one.loss.mean());
    };
    if (decisive.key != best.figure->key && !std::ranges::all_of(outcomes, is_its_loss))
      columns.push_back(fine_column(decisive));
  }
  if (const std::string& set = outcomes.front().configuration->runs.front().judged_on;
      set != "train") {
    columns.push_back(
        mean_column(set == "test" ? "test loss" : "held-out loss", &Outcome::loss, four_figures));
  }
  columns.push_back(mean_column("train loss", &Outcome::train_loss, four_figures));
  if (design.has_target()) columns.push_back({"s to target", target_cell});
  columns.insert(columns.end(),
                 {mean_column("updates to target", &Outcome::target_updates, whole_number),
                  mean_column("agreement", &Outcome::agreement, percent),
                  mean_column("weight distance", &Outcome::weight_distance, percent),
                  mean_column("gradient variance", &Outcome::batch_variance, three_figures),
                  mean_column("useful batch", &Outcome::useful_batch, three_figures),
                  mean_column("updates", &Outcome::updates, whole_number),
                  mean_column("seconds", &Outcome::seconds, three_figures),
                  {"examples/s",
                   [](const Outcome& one) {
                     return whole_number(one.samples_seen.mean() / one.seconds.mean());
                   }},
                  {"stopped by", stop_cell}});
  return columns;
}

}  // namespace

report::Table summary_table(const Study& study) {
  const std::vector<Outcome> outcomes = outcomes_of(study);
  report::Table table = {{{}}, study.design.variations.size()};
  for (const Variation& variation : study.design.variations) {
    table.rows[0].push_back(variation.option);
  }
  for (const Outcome& one : outcomes) {
    std::vector<std::string>& row = table.rows.emplace_back();
    for (const auto& choice : one.configuration->choices) row.push_back(choice.second);
  }
  for (const TableColumn& column : result_columns(study.design, outcomes)) {
    const auto is_empty = [&](const Outcome& one) { return column.cell(one) == kNothing; };
    if (std::all_of(outcomes.begin(), outcomes.end(), is_empty)) continue;
    table.rows[0].push_back(column.title);
    for (std::size_t i = 0; i < outcomes.size(); ++i) {
      table.rows[i + 1].push_back(column.cell(outcomes[i]));
    }
  }
  return table;
}

std::string to_plain_text(const Study& study) {
  const std::vector<Outcome> outcomes = outcomes_of(study);
  const Verdict verdict = judge(study, outcomes);
  report::Table advice = {.name_columns = 2};
  for (const auto& [heading, text] : advice_lines(verdict)) advice.rows.push_back({heading, text});
  return fmt::format("{}\n\n{}\n{}",
                     report::wrapped(printable(verdict_text(study.design, verdict))),
                     report::to_plain_text(advice), report::to_plain_text(summary_table(study)));
}

}  // namespace schuss::study
