#include "schuss/study/files.h"

#include <list>

#include "schuss/base/text.h"
#include "schuss/io/atomic_file.h"
#include "schuss/report/curves.h"
#include "schuss/report/html.h"
#include "schuss/report/run_text.h"
#include "schuss/study/summary.h"

namespace schuss::study {
namespace {

using report::Along;

std::string legend_name(const Arm& arm) {
  const std::optional<Figure> figure = headline_of(arm);
  return arm.name() + (figure ? ": " + figure->text() : ": diverged");
}

template <class Curve>
std::vector<report::Series> series_of(const Study& study, const Curve& curve) {
  std::vector<report::Series> all;
  for (const Arm& arm : study.arms) all.push_back({legend_name(arm), curve(arm), all.size()});
  return all;
}

report::Plot loss_plot(const Study& study, Along along) {
  return {fmt::format("Training loss against {}", label_of(along)),
          label_of(along),
          "loss",
          along != Along::kExamples,
          true,
          series_of(study, [&](const Arm& arm) { return loss_curve(arm.runs, along); })};
}

std::optional<Figure> study_headline(const Study& study) {
  for (const Arm& arm : study.arms) {
    if (std::optional<Figure> figure = headline_of(arm)) return figure;
  }
  return std::nullopt;
}

report::Plot held_out_plot(const Study& study, const Figure& figure) {
  const auto curve =
      figure.title.starts_with("test") ? &TrainResult::test_curve : &TrainResult::validation_curve;
  return {
      fmt::format("Held-out {} against seconds", figure.title.substr(figure.title.find(' ') + 1)),
      "seconds",
      figure.title + (figure.is_share ? ", %" : ""),
      false,
      false,
      series_of(study, [&](const Arm& arm) {
        return held_out_curve(arm.runs, curve, figure.key, Along::kSeconds);
      })};
}

// What all runs have in common.
std::string shared_settings(const Study& study) {
  const TrainResult& first = study.arms.front().runs.front();
  const OptionValues reference = values_of(first.options);
  OptionValues differing;
  for (const Arm& arm : study.arms) {
    for (const TrainResult& run : arm.runs) {
      OptionValues values = values_of(run.options);
      for (const auto& [name, value] : reference) {
        if (values[name] != value) differing[name];
      }
    }
  }
  std::string text = "Data: " + study.source + ".";
  if (!differing.contains("model")) text += " Model: " + first.trained.model->spec() + ".";
  const std::string settings = report::settings_text(first.options, differing);
  return settings.empty() ? text : text + " All runs: " + settings;
}

}  // namespace

std::string report_html(const Study& study) {
  std::vector<std::string> varied;
  for (const auto& option : study.arms.front().options) varied.push_back(option.first);
  const std::size_t seeds = study.arms.front().runs.size();
  const std::optional<Figure> headline = study_headline(study);

  std::string body =
      report::paragraph(shared_settings(study)) + report::to_html(summary_table(study));
  if (study.interrupted)
    body += report::paragraph("The study was interrupted. These are the runs that had finished.");
  if (seeds > 1) {
    body +=
        report::paragraph(fmt::format("Figures and lines are means of {} seeds. ± is a standard "
                                      "deviation, and a band is the range.",
                                      seeds));
  }

  std::vector<report::Plot> together;
  for (const Along along : {Along::kExamples, Along::kUpdates, Along::kSeconds})
    together.push_back(loss_plot(study, along));
  if (headline && !headline->title.starts_with("train"))
    together.push_back(held_out_plot(study, *headline));
  body += report::heading("All arms");
  if (headline)
    body += report::paragraph(fmt::format("The legend gives the final {}.", headline->title));
  body += legend_html(together.front().series) + plot_grid(together);

  std::vector<report::Plot> apart;
  for (const report::Series& series : together.front().series) {
    apart.push_back({series.name, label_of(Along::kExamples), "loss", false, false, {series}});
  }
  if (apart.size() > 1)
    body += report::heading("Each arm's training loss") + plot_grid(apart, true);
  return report::page(varied.empty() ? "A study of seeds" : "A study of " + join(varied, " and "),
                      body);
}

void write_files(const Study& study, const std::filesystem::path& folder) {
  const std::pair<const char*, std::string> contents[] = {
      {"report.html", report_html(study)},
      {"loss.svg", to_svg(loss_plot(study, Along::kExamples))},
      {"runs.csv", runs_csv(study)},
      {"history.csv", history_csv(study)}};
  std::list<AtomicFile> files;
  for (const auto& [name, text] : contents) {
    files.emplace_back(folder / name).write(text);
    files.back().flush();
  }
  for (AtomicFile& file : files) file.commit();
}

}  // namespace schuss::study
