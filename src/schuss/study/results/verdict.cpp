#include "schuss/study/results/verdict.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "schuss/base/text.h"
#include "schuss/metrics/choice.h"
#include "schuss/report/run_text.h"
#include "schuss/study/baseline.h"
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
  bool accuracy_is_at_chance = false;  // See Verdict, also for the next.
  Ranking less_accurate;
};

Leaders leaders_in(const Ranking& all, const std::string& key, ScoreTest tie) {
  const double sign = higher_is_better(key) ? -1 : 1;
  return {winners(
              all, [&](const Outcome& one) { return sign * one.score_in(key).mean(); },
              [&](const Outcome& a, const Outcome& b) { return tie(a, b, key); }),
          key};
}

std::optional<std::string> shared_fine_score(const Ranking& all) {
  for (const char* key : {"log_loss", "auc"}) {
    if (std::ranges::all_of(all, [&](auto* one) { return one->fine_scores.contains(key); }))
      return key;
  }
  return std::nullopt;
}

// A threshold or class weights can ruin the accuracy, and leave the fine score as it was.
Leaders leaders_at_chance(const Ranking& all, const std::string& accuracy, ScoreTest tie) {
  const std::optional<std::string> fine = shared_fine_score(all);
  if (!fine) return leaders_in(all, accuracy, tie);
  Ranking level = leaders_in(all, *fine, tie).ranking;
  const Ranking accurate = leaders_in(level, accuracy, tie).ranking;
  std::erase_if(level, [&](auto* one) { return std::ranges::count(accurate, one) > 0; });
  return {leaders_in(accurate, *fine, tie).ranking, *fine, true, std::move(level)};
}

// Unless --metric has chosen, a fine score breaks ties in accuracy, and takes its place if no
// accuracy beats guessing.
Leaders most_accurate_of(Ranking all, ScoreTest tie) {
  const std::string key = all.front()->figure->key;
  std::erase_if(all, [&](auto* one) { return one->figure->key != key; });  // Of another task.
  if (all.front()->configuration->runs.front().metric) return leaders_in(all, key, tie);
  if (std::ranges::none_of(all, [&](auto* one) { return one->beats_guessing_in(key); })) {
    return leaders_at_chance(all, key, tie);
  }
  Leaders tied = leaders_in(all, key, tie);
  if (tied.ranking.size() == 1) return tied;
  return leaders_in(tied.ranking, shared_fine_score(tied.ranking).value_or(key), tie);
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
    if (quality.key == one.figure->key && meets(run.score().value)) {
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

std::string command_for(const Design& design, TrainOptions options) {
  options.spoil = {};
  if (!options.decision.needs_rows()) options.folds.reset();
  if (!options.validation && !options.folds) options.split_by.reset();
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

Ranking sound_among(std::span<const Outcome> outcomes) {
  Ranking sound;
  for (const Outcome& one : outcomes) {
    if (one.diverged == 0 && one.beats_guessing()) sound.push_back(&one);
  }
  return sound;
}

// The baseline has one seed, which is too few for a test of seeds.
bool scores_overlap(const Outcome& a, const Outcome& b, const std::string& key) {
  const Estimate& x = a.score_in(key);
  const Estimate& y = b.score_in(key);
  return (x.least() <= y.most() && y.least() <= x.most()) || scores_match(a, b, key);
}

std::optional<Baseline> compare_baseline(const Study& study, Ranking sound) {
  const Outcome own = outcome_of(*study.baseline);
  if (own.diverged > 0 || (sound.empty() && !own.beats_guessing())) return std::nullopt;
  if (!sound.empty() && sound.front()->figure->key != own.figure->key) return std::nullopt;
  sound.push_back(&own);
  const Leaders best = most_accurate_of(sound, scores_overlap);
  const Standing standing = std::ranges::count(best.ranking, &own) == 0 ? Standing::kWorse
                            : best.ranking.size() > 1                   ? Standing::kLevel
                                                                        : Standing::kBetter;
  // A finer score explains its standing only if the main one did not settle that.
  const bool has_figure = own.fine_scores.contains(best.key) &&
                          scores_overlap(own, *best.ranking.front(), own.figure->key);
  return Baseline{own, standing, has_figure ? own.figure_in(best.key) : *own.figure,
                  command_for(study.design, baseline_options(study.design).value())};
}

// The times of equal work with an equal result differ only by chance.
bool are_twins(const Outcome& a, const Outcome& b, const std::string& key) {
  return a.updates.mean() == b.updates.mean() && a.samples_seen.mean() == b.samples_seen.mean() &&
         a.configuration->runs.front().parameters == b.configuration->runs.front().parameters &&
         a.figure->key == b.figure->key && (key == b.figure->key || b.fine_scores.contains(key)) &&
         scores_equal(a, b, key);
}

const Outcome* recommend(const Ranking& sound, const Ranking& reached, const Leaders& best) {
  // A configuration may tie only because its seeds scatter, which is no reason to recommend it.
  Ranking equals = reached.empty() ? quickest(most_accurate_of(sound, scores_match).ranking,
                                              &Outcome::seconds, times_match)
                                   : quickest(reached, &Outcome::target_seconds, times_match);
  std::ranges::sort(equals);  // Into the study's order, so that level times settle nothing.
  const Outcome* chosen = most_accurate_of(equals, scores_match).ranking.front();
  const Outcome* leader = best.ranking.front();
  return reached.empty() && are_twins(*leader, *chosen, best.key) ? leader : chosen;
}

}  // namespace

bool scores_equal(const Outcome& a, const Outcome& b, const std::string& key) {
  return a.figure_in(key).text() == b.figure_in(key).text();
}

Verdict judge(const Design& design, std::span<const Outcome> outcomes) {
  Verdict verdict;
  for (const Outcome& one : outcomes) {
    if (one.diverged > 0) verdict.diverged.push_back(&one);
    if (one.diverged == 0 && !one.beats_guessing()) verdict.at_chance.push_back(&one);
  }
  const Ranking sound = sound_among(outcomes);
  if (sound.empty()) return verdict;
  Ranking reached = sound;
  std::erase_if(reached, [](auto* one) { return !one->always_reached_target(); });

  const Leaders best = most_accurate_of(sound, scores_tie);
  verdict.most_accurate = best.ranking;
  verdict.judged_by = best.key;
  verdict.accuracy_is_at_chance = best.accuracy_is_at_chance;
  verdict.less_accurate = best.less_accurate;
  if (const auto guessing = guessing_for(best.ranking[0]->configuration->runs[0], best.key)) {
    verdict.guessing = best.ranking[0]->figure_in(best.key);
    verdict.guessing->value = guessing->score;
  }
  if (design.has_target()) {
    find_fastest(sound, &Outcome::target_seconds, verdict);
  } else {
    verdict.quality = quality_near(*best.ranking.front(), best.key);
    find_fastest(sound, std::bind_front(seconds_to, *verdict.quality), verdict);
  }
  verdict.recommended = recommend(sound, reached, best);
  const Configuration& chosen = *verdict.recommended->configuration;
  TrainOptions options = options_of(design, chosen.choices);
  set_options(options, chosen.runs.front().tuned);
  verdict.command = command_for(design, options);
  verdict.useful_batch = median_useful_batch(reached.empty() ? sound : reached);
  verdict.knee = knee_of_sweep(design, reached);
  return verdict;
}

Verdict judge(const Study& study, std::span<const Outcome> outcomes) {
  Verdict verdict = judge(study.design, outcomes);
  if (study.baseline) verdict.baseline = compare_baseline(study, sound_among(outcomes));
  return verdict;
}

}  // namespace schuss::study
