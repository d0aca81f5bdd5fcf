#include "schuss/study/results/verdict_text.h"

#include <algorithm>
#include <cmath>

#include "schuss/base/rounding.h"
#include "schuss/base/text.h"

namespace schuss::study {
namespace {

// Commas would run into those of the sentence.
std::string spoken_name(const Outcome& one) {
  std::vector<std::string> words;
  for (const auto& [option, value] : one.configuration->choices)
    words.push_back(fmt::format("{}={}", option, shell_word(value)));
  return words.empty() ? "the configuration" : join(words, " ");
}

// More than two are only counted, as the table lists them.
std::string spoken_names(std::span<const Outcome* const> some, std::string_view noun) {
  if (some.size() > 2) return fmt::format("{} {}", some.size(), noun);
  return spoken_name(*some.front()) + (some.size() > 1 ? " and " + spoken_name(*some.back()) : "");
}

std::string spoken_figure(const Figure& figure) {
  return fmt::format("a {} of {}", figure.title, figure.text());
}

std::string result_clause(const Verdict& verdict) {
  const std::string result = spoken_figure(verdict.most_accurate[0]->figure_in(verdict.judged_by));
  return verdict.guessing
             ? fmt::format("{} where guessing scores {}", result, verdict.guessing->text())
             : result;
}

// Those that show the best score, which lead the ranking.
std::span<const Outcome* const> joint_best(const Verdict& verdict) {
  const std::vector<const Outcome*>& ranking = verdict.most_accurate;
  return {ranking.begin(), std::ranges::find_if_not(ranking, [&](const Outcome* one) {
            return scores_equal(*ranking.front(), *one, verdict.judged_by);
          })};
}

std::string rivals_clause(const Design& design, const Verdict& verdict) {
  const auto best = joint_best(verdict);
  const auto near = std::span(verdict.most_accurate).subspan(best.size());
  std::string clause;
  if (verdict.recommended != best.front() && !design.has_target()) {
    const bool is_best = std::ranges::count(best, verdict.recommended) > 0;
    clause = fmt::format(", but {} {}trains faster", spoken_name(*verdict.recommended),
                         is_best ? "" : "is within the noise of that and ");
  } else if (!near.empty()) {
    clause = fmt::format(", but {} {} within the noise of that", spoken_names(near, "others"),
                         near.size() > 1 ? "are" : "is");
  }
  if (const auto& losers = verdict.less_accurate; !losers.empty()) {
    clause += fmt::format("; {} {} level in that, but less accurate",
                          spoken_names(losers, "others"), losers.size() > 1 ? "are" : "is");
  }
  return clause;
}

std::string best_sentence(const Design& design, const Verdict& verdict) {
  if (design.variations.empty())
    return fmt::format("These options give {}.", result_clause(verdict));
  const auto best = joint_best(verdict);
  const char* opening = verdict.accuracy_is_at_chance
                            ? "No accuracy is clearly above guessing, and the"
                        : verdict.judged_by != best.front()->figure->key
                            ? "Accuracy cannot tell the leaders apart, and the"
                            : "The";
  return fmt::format("{} best is {}{}, with {}{}.", opening,
                     best.size() > 1 ? "a tie between " : "", spoken_names(best, "configurations"),
                     result_clause(verdict), rivals_clause(design, verdict));
}

std::string speed_clause(const Design& design, const Verdict& verdict) {
  const std::string goal = verdict.quality ? spoken_figure(*verdict.quality)
                           : design.target_loss
                               ? fmt::format("a loss of {:g}", *design.target_loss)
                               : fmt::format("{:g}% accuracy", 100 * *design.target_accuracy);
  if (verdict.fastest.empty()) return fmt::format("None reached {} in every run", goal);
  const std::string seconds = rounded(verdict.fastest_seconds);
  if (design.variations.empty()) return fmt::format("They reach {} in {} s", goal, seconds);
  const auto tied = std::span(verdict.fastest).subspan(1);
  return fmt::format("The fastest to {} is {}, in {} s{}", goal,
                     spoken_name(*verdict.fastest.front()), seconds,
                     tied.empty() ? "" : ", level with " + spoken_names(tied, "others"));
}

std::string failures_clause(const Verdict& verdict) {
  std::vector<std::string> clauses;
  if (!verdict.diverged.empty())
    clauses.push_back(spoken_names(verdict.diverged, "configurations") + " diverged");
  if (!verdict.at_chance.empty()) {
    clauses.push_back(spoken_names(verdict.at_chance, "configurations") +
                      " did no better than guessing");
  }
  return join(clauses, ", and ");
}

std::string baseline_sentence(const Baseline& baseline) {
  const char* standing = baseline.standing == Standing::kBetter ? "beat every configuration tried"
                         : baseline.standing == Standing::kLevel
                             ? "do as well as the best of these"
                             : "do worse than the best of these";
  return fmt::format("The defaults of schuss train {}, with {} in {} s.", standing,
                     spoken_figure(baseline.figure), rounded(baseline.outcome.seconds.mean()));
}

}  // namespace

std::string verdict_text(const Design& design, const Verdict& verdict) {
  const std::string failures = failures_clause(verdict);
  std::vector<std::string> sentences;
  if (verdict.most_accurate.empty()) {
    sentences = {fmt::format("There is no winner: {}.", failures)};
  } else {
    sentences = {best_sentence(design, verdict),
                 speed_clause(design, verdict) + (failures.empty() ? "." : "; " + failures + ".")};
  }
  if (verdict.baseline) sentences.push_back(baseline_sentence(*verdict.baseline));
  return join(sentences, " ");
}

std::vector<std::pair<std::string, std::string>> advice_lines(const Verdict& verdict) {
  std::vector<std::pair<std::string, std::string>> lines;
  std::vector<std::string> sizes;
  if (verdict.useful_batch) {
    sizes.push_back(fmt::format("about {}, by the noise scale",
                                with_commas(std::llround(std::ceil(*verdict.useful_batch)))));
  }
  if (verdict.knee) {
    sizes.push_back(
        fmt::format("about {}, by the sweep's knee", with_commas(std::llround(*verdict.knee))));
  }
  if (!sizes.empty()) lines.emplace_back("useful batch", join(sizes, "; "));
  const bool defaults_win = verdict.baseline && verdict.baseline->standing == Standing::kBetter;
  if (defaults_win) lines.emplace_back("use", verdict.baseline->command);
  lines.emplace_back(defaults_win ? "of those tried" : "use",
                     verdict.recommended != nullptr ? verdict.command
                     : verdict.at_chance.empty()
                         ? "none of these; lower --lr, leave it out, or add --fair"
                         : "none of these; train for longer, add --fair, or judge on more rows");
  return lines;
}

}  // namespace schuss::study
