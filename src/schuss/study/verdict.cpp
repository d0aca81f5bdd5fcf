#include "schuss/study/verdict.h"

#include <algorithm>
#include <cmath>

#include "schuss/base/rounding.h"
#include "schuss/base/text.h"
#include "schuss/report/run_text.h"
#include "schuss/study/noise.h"

namespace schuss::study {
namespace {

using Ranking = std::vector<const Outcome*>;

// The one of least cost, and those that tie with it.
template <class Cost, class Tie>
Ranking winners(Ranking all, const Cost& cost, const Tie& tie) {
  std::stable_sort(all.begin(), all.end(), [&](auto* a, auto* b) { return cost(*a) < cost(*b); });
  if (all.empty()) return all;
  std::erase_if(all,
                [&, best = all.front()](auto* one) { return one != best && !tie(*best, *one); });
  return all;
}

Ranking quickest(const Ranking& all, Estimate Outcome::*time,
                 bool (*tie)(const Estimate&, const Estimate&)) {
  return winners(
      all, [&](const Outcome& one) { return (one.*time).mean(); },
      [&](const Outcome& a, const Outcome& b) { return tie(a.*time, b.*time); });
}

// Arms of another task than the first's have no score to compare.
Ranking most_accurate_of(Ranking all, bool (*tie)(const Outcome&, const Outcome&)) {
  if (all.empty()) return all;
  const Figure& figure = *all.front()->figure;
  std::erase_if(all, [&](auto* one) { return one->figure->key != figure.key; });
  const double sign = figure.is_share ? -1 : 1;
  return winners(
      all, [&](const Outcome& one) { return sign * one.score.mean(); }, tie);
}

std::string command_for(const Design& design, const Arm& arm) {
  TrainOptions options = options_of(design, arm.choices);
  set_options(options, arm.runs.front().tuned);
  options.spoil = {};
  std::vector<std::string> words = {"schuss train", design.data_words};
  if (options.model.model) words.push_back("--model " + shell_word(*options.model.model));
  words.insert(words.end(), {report::settings_text(options), "-o model.safetensors"});
  std::erase(words, "");
  return join(words, " ");
}

std::optional<double> median_useful_batch(const Ranking& all) {
  std::vector<double> sizes;
  for (const Outcome* one : all) {
    if (one->useful_batch.count() > 0) sizes.push_back(one->useful_batch.mean());
  }
  if (sizes.empty()) return std::nullopt;
  std::sort(sizes.begin(), sizes.end());
  return std::sqrt(sizes[(sizes.size() - 1) / 2] * sizes[sizes.size() / 2]);
}

std::optional<double> knee_of_sweep(const Design& design, const Ranking& reached) {
  if (design.variations.size() != 1 || design.variations[0].option != "batch-size") return {};
  std::vector<double> sizes;
  std::vector<double> updates;
  for (const Outcome* one : reached) {
    sizes.push_back(one->batch_size);
    updates.push_back(one->target_updates.mean());
  }
  return knee_of(sizes, updates);
}

std::string names_of(std::span<const Outcome* const> arms) {
  constexpr std::size_t kRoom = 60;
  std::string text = arms.front()->name;
  for (std::size_t i = 1; i < arms.size(); ++i) {
    if (text.size() > kRoom) return fmt::format("{}; and {} more", text, arms.size() - i);
    text += "; " + arms[i]->name;
  }
  return text;
}

std::string winner_text(const Ranking& ranking, const std::string& merit) {
  const std::string text = fmt::format("{} ({})", ranking.front()->name, merit);
  return ranking.size() > 1 ? text + ", a tie with " + names_of(std::span(ranking).subspan(1))
                            : text;
}

std::string result_text(const Outcome& one) {
  return fmt::format("{} {} in {} s", one.figure->title, one.figure->text(),
                     rounded(one.seconds.mean()));
}

std::string fastest_text(const Design& design, const Ranking& fastest) {
  if (!design.has_target()) return winner_text(fastest, result_text(*fastest.front()));
  const std::string target = design.target_loss
                                 ? fmt::format("a loss of {:g}", *design.target_loss)
                                 : fmt::format("{:g}% accuracy", 100 * *design.target_accuracy);
  if (fastest.empty()) return fmt::format("no arm reached {} in every run", target);
  return winner_text(fastest, fmt::format("{} after {} s", target,
                                          rounded(fastest.front()->target_seconds.mean())));
}

}  // namespace

Verdict judge(const Design& design, std::span<const Outcome> outcomes) {
  Verdict verdict;
  Ranking sound;
  for (const Outcome& one : outcomes) (one.diverged > 0 ? verdict.diverged : sound).push_back(&one);
  if (sound.empty()) return verdict;
  Ranking reached = sound;
  std::erase_if(reached, [](auto* one) { return !one->always_reached_target(); });

  verdict.most_accurate = most_accurate_of(sound, scores_tie);
  verdict.fastest = design.has_target() ? quickest(reached, &Outcome::target_seconds, times_tie)
                                        : quickest(sound, &Outcome::seconds, times_tie);
  // An arm may tie only because its seeds scatter, which is no reason to recommend it.
  const Ranking equals = reached.empty() ? quickest(most_accurate_of(sound, scores_match),
                                                    &Outcome::seconds, times_match)
                                         : quickest(reached, &Outcome::target_seconds, times_match);
  verdict.recommended = most_accurate_of(equals, scores_match).front();
  verdict.command = command_for(design, *verdict.recommended->arm);
  verdict.useful_batch = median_useful_batch(reached.empty() ? sound : reached);
  verdict.knee = knee_of_sweep(design, reached);
  return verdict;
}

std::vector<std::pair<std::string, std::string>> verdict_lines(const Design& design,
                                                               const Verdict& verdict) {
  std::vector<std::pair<std::string, std::string>> lines;
  if (const Ranking& best = verdict.most_accurate; !best.empty()) {
    lines.emplace_back("most accurate", winner_text(best, result_text(*best.front())));
    lines.emplace_back("fastest", fastest_text(design, verdict.fastest));
  }
  lines.emplace_back("diverged", verdict.diverged.empty() ? "none" : names_of(verdict.diverged));
  std::vector<std::string> sizes;
  if (verdict.useful_batch) {
    sizes.push_back(fmt::format("about {}, by the noise scale",
                                with_commas(std::llround(std::ceil(*verdict.useful_batch)))));
  }
  if (verdict.knee)
    sizes.push_back(
        fmt::format("about {}, by the sweep's knee", with_commas(std::llround(*verdict.knee))));
  if (!sizes.empty()) lines.emplace_back("useful batch", join(sizes, "; "));
  lines.emplace_back("use", verdict.recommended != nullptr
                                ? verdict.command
                                : "none of these; lower --lr, leave it out, or add --fair");
  return lines;
}

}  // namespace schuss::study
