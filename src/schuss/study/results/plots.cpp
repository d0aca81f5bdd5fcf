#include "schuss/study/results/plots.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "schuss/base/text.h"
#include "schuss/metrics/choice.h"
#include "schuss/report/curves.h"
#include "schuss/report/run_text.h"
#include "schuss/study/results/crowding.h"

namespace schuss::study {
namespace {

using report::Along;
using report::Plot;

// Leaves out a plot with nothing in it.
void add_plot(PlotGroup& group, std::string name, Plot plot) {
  const auto is_empty = [](const report::Series& series) { return series.points.empty(); };
  if (std::all_of(plot.series.begin(), plot.series.end(), is_empty) && name != "loss") return;
  group.names.push_back(std::move(name));
  group.plots.push_back(std::move(plot));
}

std::string titled(std::string y, std::string_view x) {
  y[0] = static_cast<char>(std::toupper(y[0]));
  return fmt::format("{} against {}", y, x);
}

// How the scores of the first configuration that has any are shown.
struct ScoreAxis {
  explicit ScoreAxis(std::span<const Outcome> outcomes) {
    for (const Outcome& one : outcomes) {
      if (!one.figure) continue;
      figure = *one.figure;
      loss_title = report::set_title(one.configuration->runs.front().judged_on) + " loss";
      break;
    }
  }
  bool shows(const Outcome& one) const { return one.figure && one.figure->key == figure.key; }
  double factor() const { return figure.is_share ? 100 : 1; }
  std::string label() const { return figure.title + (figure.is_share ? ", %" : ""); }

  Figure figure = {"", "score", 0};
  std::string loss_title = "loss";
};

// `trace_of(outcome, run)` gives a run's points.
template <class TraceOf>
Plot run_plot(std::span<const Outcome> outcomes, const std::string& what, Along along,
              const TraceOf& trace_of) {
  Plot plot = {titled(what, label_of(along)), label_of(along), what, along != Along::kExamples,
               true};
  for (const Outcome& one : outcomes) {
    std::vector<report::Trace> traces;
    for (const Run& run : one.configuration->runs) traces.push_back(trace_of(one, run));
    plot.series.push_back({one.name + ": " + (one.figure ? one.figure->text() : "diverged"),
                           mean_curve(traces, along), plot.series.size()});
  }
  return plot;
}

report::Trace test_trace(const Run& run, double CurvePoint::*field, double factor) {
  report::Trace trace;
  for (const CurvePoint& at : run.curve) {
    trace.push_back({at.samples_seen, at.updates, at.seconds, factor * at.*field});
  }
  return trace;
}

std::optional<double> numeric_choice(const Outcome& one, std::size_t variation) {
  const auto& [option, value] = one.configuration->choices[variation];
  if (option == "batch-size") return one.batch_size;
  if (option == "train-rows") return static_cast<double>(one.configuration->runs.front().rows);
  return option == "seed" ? std::nullopt : to_number(value);
}

class Sweep {
 public:
  Sweep(const Design& design, std::span<const Outcome> outcomes) : outcomes_(outcomes) {
    std::size_t most = 2;
    for (std::size_t i = 0; i < design.variations.size(); ++i) {
      const auto numeric = [i](const Outcome& one) { return numeric_choice(one, i).has_value(); };
      if (design.variations[i].values.size() < most) continue;
      if (!std::all_of(outcomes.begin(), outcomes.end(), numeric)) continue;
      most = design.variations[i].values.size();
      along_ = i;
      option_ = design.variations[i].option;
    }
  }

  bool exists() const { return !option_.empty(); }

  template <class Shows>
  Plot plot(const std::string& what, Estimate Outcome::*field, double factor,
            const Shows& shows) const {
    Plot plot = {titled(what, option_), option_, what, true, factor == 1};
    for (const Outcome& one : outcomes_) {
      std::vector<report::Point>& points = series_for(one, plot).points;
      const Estimate& estimate = one.*field;
      const double x = *numeric_choice(one, along_);
      plot.log_x &= x > 0;
      if (estimate.count() == 0 || !shows(one)) continue;
      const report::Point point = {x, factor * estimate.mean(), factor * estimate.least(),
                                   factor * estimate.most()};
      const auto by_x = [](const report::Point& a, const report::Point& b) { return a.x < b.x; };
      points.insert(std::upper_bound(points.begin(), points.end(), point, by_x), point);
    }
    return plot;
  }

 private:
  report::Series& series_for(const Outcome& one, Plot& plot) const {
    Choices others = one.configuration->choices;
    others.erase(others.begin() + static_cast<std::ptrdiff_t>(along_));
    const std::string name = others.empty() ? "" : configuration_name(others);
    for (report::Series& series : plot.series) {
      if (series.name == name) return series;
    }
    return plot.series.emplace_back(report::Series{name, {}, plot.series.size()});
  }

  std::span<const Outcome> outcomes_;
  std::size_t along_ = 0;
  std::string option_;
};

}  // namespace

std::optional<report::DotPlot> ranking_plot(const Verdict& verdict,
                                            std::span<const Outcome> outcomes) {
  constexpr std::size_t kMostEntries = 40;
  if (verdict.most_accurate.empty()) return std::nullopt;
  const Figure figure = verdict.most_accurate.front()->figure_in(verdict.judged_by);
  const double factor = figure.is_share ? 100 : 1;
  const bool rises = higher_is_better(figure.key);
  report::DotPlot plot = {
      "Ranking", fmt::format("{}{} ({} is better)", figure.title, figure.is_share ? ", %" : "",
                             rises ? "higher" : "lower")};
  const auto add = [&](const Outcome& one, const std::string& name, bool stands_out) {
    if (!one.figure || (one.figure->key != figure.key && !one.fine_scores.contains(figure.key)))
      return;
    const Estimate& score = one.score_in(figure.key);
    if (!std::isfinite(score.mean())) return;
    plot.entries.push_back(
        {name, factor * score.mean(), factor * score.least(), factor * score.most(), stands_out});
  };
  for (const Outcome& one : outcomes) add(one, one.name, false);
  if (verdict.baseline) add(verdict.baseline->outcome, "the defaults", true);
  if (plot.entries.size() < 2) return std::nullopt;
  std::ranges::stable_sort(plot.entries, {},
                           [&](const auto& entry) { return rises ? -entry.value : entry.value; });
  if (plot.entries.size() > kMostEntries) {
    plot.title = fmt::format("The best {} of {}", kMostEntries, plot.entries.size());
    plot.entries.resize(kMostEntries);
  }
  return plot;
}

PlotGroup plots_along_runs(const Design& design, std::span<const Outcome> outcomes) {
  const ScoreAxis score(outcomes);
  const auto training = [](const Outcome&, const Run& run) {
    return report::steady_losses(run.history, run.diverged());
  };
  const auto test_loss = [](const Outcome&, const Run& run) {
    return test_trace(run, &CurvePoint::loss, 1);
  };
  const auto test_score = [&](const Outcome& one, const Run& run) {
    return score.shows(one) ? test_trace(run, &CurvePoint::score, score.factor()) : report::Trace();
  };
  const auto noise = [](const Outcome&, const Run& run) {
    report::Trace trace;
    for (const NoisePoint& at : run.noise)
      trace.push_back({at.samples_seen, at.updates, 0, at.scale});
    return trace;
  };

  PlotGroup group;
  add_plot(group, "loss", run_plot(outcomes, "training loss", Along::kExamples, training));
  add_plot(group, "loss-updates", run_plot(outcomes, "training loss", Along::kUpdates, training));
  add_plot(group, "loss-seconds", run_plot(outcomes, "training loss", Along::kSeconds, training));
  Plot scores = run_plot(outcomes, score.figure.title, Along::kSeconds, test_score);
  scores.y_label = score.label();
  scores.log_y = !score.figure.is_share;
  add_plot(group, "score", std::move(scores));
  add_plot(group, "test-loss", run_plot(outcomes, score.loss_title, Along::kExamples, test_loss));
  add_plot(group, "noise", run_plot(outcomes, "noise scale", Along::kExamples, noise));
  if (outcomes.size() <= kFewSeries) return group;
  for (std::size_t i = 0; i < group.plots.size(); ++i) {
    Plot& plot = group.plots[i];
    for (std::size_t s = 0; s < outcomes.size(); ++s)
      plot.series[s].style = style_of(design, outcomes[s].configuration->choices).value_or(s);
    if (group.names[i] == "score" || group.names[i] == "test-loss") zoom_on_the_ends(plot);
    thin_out(plot);
  }
  return group;
}

PlotGroup plots_across_configurations(const Design& design, std::span<const Outcome> outcomes) {
  const Sweep sweep(design, outcomes);
  PlotGroup group;
  if (!sweep.exists()) return group;
  const ScoreAxis score(outcomes);
  const auto reached = [](const Outcome& one) { return one.always_reached_target(); };
  const auto any = [](const Outcome&) { return true; };

  Plot scores = sweep.plot(score.figure.title, &Outcome::score, score.factor(),
                           [&](const Outcome& one) { return score.shows(one); });
  scores.y_label = score.label();
  add_plot(group, "sweep-score", std::move(scores));
  add_plot(group, "sweep-seconds",
           design.has_target()
               ? sweep.plot("seconds to target", &Outcome::target_seconds, 1, reached)
               : sweep.plot("seconds", &Outcome::seconds, 1, any));
  add_plot(group, "sweep-updates",
           sweep.plot("updates to target", &Outcome::target_updates, 1, reached));
  add_plot(group, "sweep-variance",
           sweep.plot("gradient variance", &Outcome::batch_variance, 1, any));
  return group;
}

}  // namespace schuss::study
