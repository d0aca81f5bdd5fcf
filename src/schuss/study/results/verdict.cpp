#include "schuss/study/results/verdict.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "schuss/base/rounding.h"
#include "schuss/base/text.h"
#include "schuss/report/run_text.h"
#include "schuss/study/noise.h"
#include "schuss/study/results/guessing.h"

namespace schuss::study {
namespace {

using Ranking = std::vector<const Outcome*>;
using ScoreTest = bool (*)(const Outcome&, const Outcome&, const std::string& key);
using TimeTest = bool (*)(const Estimate&, const Estimate&);
using TimeOf = std::function<Estimate(const Outcome&)>;

// Of the best result's lead over guessing, the share that a run may lack and still count as good.
constexpr double kQualityShortfall = 0.1;

// The one of least cost, and those that tie with it.
template <class Cost, class Tie>
Ranking winners(Ranking all, const Cost& cost, const Tie& tie) {
  std::stable_sort(all.begin(), all.end(), [&](auto* a, auto* b) { return cost(*a) < cost(*b); });
  if (all.empty()) return all;
  std::erase_if(all,
                [&, best = all.front()](auto* one) { return one != best && !tie(*best, *one); });
  return all;
}

Ranking quickest(const Ranking& all, const TimeOf& time, TimeTest tie) {
  return winners(
      all, [&](const Outcome& one) { return time(one).mean(); },
      [&](const Outcome& a, const Outcome& b) { return tie(time(a), time(b)); });
}

struct Leaders {
  Ranking ranking;
  std::string key;
};

Leaders leaders_in(const Ranking& all, const std::string& key, ScoreTest tie) {
  const double sign = higher_is_better(key) ? -1 : 1;
  return {winners(
              all, [&](const Outcome& one) { return sign * one.score_in(key).mean(); },
              [&](const Outcome& a, const Outcome& b) { return tie(a, b, key); }),
          key};
}

std::optional<std::string> shared_fine_score(const Ranking& all) {
  for (const char* key : {"auc", "log_loss"}) {
    if (std::ranges::all_of(all, [&](auto* one) { return one->fine_scores.contains(key); }))
      return key;
  }
  return std::nullopt;
}

// A fine score breaks ties in accuracy, and takes its place if no accuracy beats guessing.
Leaders most_accurate_of(Ranking all, ScoreTest tie) {
  const std::string key = all.front()->figure->key;
  std::erase_if(all, [&](auto* one) { return one->figure->key != key; });  // Of another task.
  if (std::ranges::none_of(all, [&](auto* one) { return one->beats_guessing_in(key); })) {
    return leaders_in(all, shared_fine_score(all).value_or(key), tie);
  }
  const Leaders tied = leaders_in(all, key, tie);
  const Leaders finer =
      leaders_in(tied.ranking, shared_fine_score(tied.ranking).value_or(key), tie);
  return finer.ranking.size() < tied.ranking.size() ? finer : tied;
}

// Only the main score has a curve, so it is preferred. Each of the best's runs reaches the result.
Figure quality_near(const Outcome& best, const std::string& judged_by) {
  const std::string& key = best.beats_guessing_in(best.figure->key) ? best.figure->key : judged_by;
  Figure quality = best.figure_in(key);
  const auto guessing = guessing_for(best.configuration->runs.front(), key);
  const double lead = guessing ? std::abs(quality.value - guessing->score) : quality.value;
  const Estimate& score = best.score_in(key);
  quality.value = higher_is_better(key)
                      ? std::min(quality.value - kQualityShortfall * lead, score.least())
                      : std::max(quality.value + kQualityShortfall * lead, score.most());
  return quality;
}

// Over the runs that end with the quality: the time from which they keep it.
Estimate seconds_to(const Figure& quality, const Outcome& one) {
  const auto meets = [&](double score) {
    return higher_is_better(quality.key) ? score >= quality.value : score <= quality.value;
  };
  Estimate seconds;
  for (const Run& run : one.configuration->runs) {
    if (quality.key == one.figure->key && meets(run.figure(run.judged_on, quality.key).value())) {
      double since = run.train_seconds;
      for (auto at = run.curve.rbegin(); at != run.curve.rend() && meets(at->score); ++at) {
        since = at->seconds;
      }
      seconds.add(since);
    } else if (run.fine_scores.contains(quality.key) &&
               meets(run.fine_scores.at(quality.key).value)) {
      seconds.add(run.train_seconds);
    }
  }
  return seconds;
}

void find_fastest(Ranking all, const TimeOf& time, Verdict& verdict) {
  std::erase_if(all,
                [&](auto* one) { return time(*one).count() < one->configuration->runs.size(); });
  verdict.fastest = quickest(all, time, times_tie);
  if (!all.empty()) verdict.fastest_seconds = time(*verdict.fastest.front()).mean();
}

std::string command_for(const Design& design, const Configuration& configuration) {
  TrainOptions options = options_of(design, configuration.choices);
  set_options(options, configuration.runs.front().tuned);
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

std::string names_of(std::span<const Outcome* const> configurations) {
  constexpr std::size_t kRoom = 60;
  std::string text = configurations.front()->name;
  for (std::size_t i = 1; i < configurations.size(); ++i) {
    if (text.size() > kRoom) return fmt::format("{}; and {} more", text, configurations.size() - i);
    text += "; " + configurations[i]->name;
  }
  return text;
}

std::string winner_text(const Ranking& ranking, const std::string& merit) {
  const std::string text = fmt::format("{} ({})", ranking.front()->name, merit);
  return ranking.size() > 1 ? text + ", a tie with " + names_of(std::span(ranking).subspan(1))
                            : text;
}

std::string figure_text(const Figure& figure) { return figure.title + " " + figure.text(); }

std::string most_accurate_text(const Verdict& verdict) {
  const Outcome& best = *verdict.most_accurate.front();
  std::string scores = figure_text(*best.figure);
  if (verdict.judged_by != best.figure->key) {
    scores = fmt::format("{} and {}", figure_text(best.figure_in(verdict.judged_by)), scores);
  }
  return winner_text(verdict.most_accurate,
                     fmt::format("{} in {} s", scores, rounded(best.seconds.mean())));
}

std::string fastest_text(const Design& design, const Verdict& verdict) {
  const std::string goal = verdict.quality ? figure_text(*verdict.quality)
                           : design.target_loss
                               ? fmt::format("a loss of {:g}", *design.target_loss)
                               : fmt::format("{:g}% accuracy", 100 * *design.target_accuracy);
  if (verdict.fastest.empty()) return fmt::format("none reached {} in every run", goal);
  return winner_text(verdict.fastest,
                     fmt::format("{} after {} s", goal, rounded(verdict.fastest_seconds)));
}

std::string advice_text(const Verdict& verdict) {
  if (verdict.recommended != nullptr) return verdict.command;
  return verdict.at_chance.empty()
             ? "none of these; lower --lr, leave it out, or add --fair"
             : "none of these; train for longer, add --fair, or judge on more rows";
}

}  // namespace

Verdict judge(const Design& design, std::span<const Outcome> outcomes) {
  Verdict verdict;
  Ranking sound;
  for (const Outcome& one : outcomes) {
    (one.diverged > 0       ? verdict.diverged
     : one.beats_guessing() ? sound
                            : verdict.at_chance)
        .push_back(&one);
  }
  if (sound.empty()) return verdict;
  Ranking reached = sound;
  std::erase_if(reached, [](auto* one) { return !one->always_reached_target(); });

  const Leaders best = most_accurate_of(sound, scores_tie);
  verdict.most_accurate = best.ranking;
  verdict.judged_by = best.key;
  if (design.has_target()) {
    find_fastest(sound, &Outcome::target_seconds, verdict);
  } else {
    verdict.quality = quality_near(*best.ranking.front(), best.key);
    find_fastest(sound, std::bind_front(seconds_to, *verdict.quality), verdict);
  }
  // A configuration may tie only because its seeds scatter, which is no reason to recommend it.
  const Ranking equals = reached.empty() ? quickest(most_accurate_of(sound, scores_match).ranking,
                                                    &Outcome::seconds, times_match)
                                         : quickest(reached, &Outcome::target_seconds, times_match);
  verdict.recommended = most_accurate_of(equals, scores_match).ranking.front();
  verdict.command = command_for(design, *verdict.recommended->configuration);
  verdict.useful_batch = median_useful_batch(reached.empty() ? sound : reached);
  verdict.knee = knee_of_sweep(design, reached);
  return verdict;
}

std::vector<std::pair<std::string, std::string>> verdict_lines(const Design& design,
                                                               const Verdict& verdict) {
  std::vector<std::pair<std::string, std::string>> lines;
  if (!verdict.most_accurate.empty()) {
    lines.emplace_back("most accurate", most_accurate_text(verdict));
    lines.emplace_back("fastest", fastest_text(design, verdict));
  }
  if (!verdict.at_chance.empty()) {
    lines.emplace_back("at chance", names_of(verdict.at_chance) + " (no better than guessing)");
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
  lines.emplace_back("use", advice_text(verdict));
  return lines;
}

}  // namespace schuss::study
