#include "schuss/study/verdict.h"

#include <algorithm>
#include <cmath>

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

Ranking quickest(const Ranking& all, Estimate Outcome::*time) {
  return winners(
      all, [&](const Outcome& one) { return (one.*time).mean(); },
      [&](const Outcome& a, const Outcome& b) { return times_tie(a.*time, b.*time); });
}

// Arms of another task than the first's have no score to compare.
Ranking most_accurate_of(Ranking all) {
  if (all.empty()) return all;
  const Figure& figure = *all.front()->figure;
  std::erase_if(all, [&](auto* one) { return one->figure->key != figure.key; });
  const double sign = figure.is_share ? -1 : 1;
  return winners(
      all, [&](const Outcome& one) { return sign * one.score.mean(); }, scores_tie);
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
  constexpr std::size_t kMostNames = 4;
  std::vector<std::string> names;
  for (const Outcome* one : arms.first(std::min(arms.size(), kMostNames))) {
    names.push_back(one->name);
  }
  if (arms.size() > kMostNames)
    names.push_back(fmt::format("and {} more", arms.size() - kMostNames));
  return join(names, "; ");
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

  verdict.most_accurate = most_accurate_of(sound);
  verdict.fastest = design.has_target() ? quickest(reached, &Outcome::target_seconds)
                                        : quickest(sound, &Outcome::seconds);
  // Of arms that are equally fast, the more accurate.
  const Ranking equals = quickest(verdict.most_accurate, &Outcome::seconds);
  verdict.recommended = most_accurate_of(reached.empty() ? equals : verdict.fastest).front();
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
    sizes.push_back(fmt::format("about {}, by the noise scale", rounded(*verdict.useful_batch)));
  }
  if (verdict.knee)
    sizes.push_back(fmt::format("about {}, by the sweep's knee", rounded(*verdict.knee)));
  if (!sizes.empty()) lines.emplace_back("useful batch", join(sizes, "; "));
  lines.emplace_back("use", verdict.recommended != nullptr
                                ? verdict.command
                                : "none of these; lower --lr, leave it out, or add --fair");
  return lines;
}

std::string rounded(double value) {
  if (value >= 99.95 && value < 1e15) return with_commas(std::llround(value));
  return value == 0 ? "0" : fmt::format("{:#.3g}", value);
}

}  // namespace schuss::study
