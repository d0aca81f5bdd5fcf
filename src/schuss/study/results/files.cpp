#include "schuss/study/results/files.h"

#include <list>

#include "schuss/base/text.h"
#include "schuss/io/file/atomic_file.h"
#include "schuss/report/html.h"
#include "schuss/report/run_text.h"
#include "schuss/study/results/plots.h"
#include "schuss/study/results/summary.h"
#include "schuss/study/results/verdict_text.h"

namespace schuss::study {
namespace {

using report::heading;
using report::paragraph;

// What all runs have in common.
std::vector<std::pair<std::string, std::string>> shared_facts(const Study& study,
                                                              std::span<const Outcome> outcomes) {
  const Run& first = outcomes.front().configuration->runs.front();
  OptionValues shared = first.settings;
  for (const Outcome& one : outcomes) {
    for (const Run& run : one.configuration->runs) {
      std::erase_if(shared, [&](const auto& option) {
        return !run.settings.contains(option.first) ||
               run.settings.at(option.first) != option.second;
      });
    }
  }
  TrainOptions options;
  set_options(options, shared);
  std::vector<std::pair<std::string, std::string>> facts = {
      {"data", study.source},
      {"judged on",
       fmt::format("{} {} rows", with_commas(first.judged_rows),
                   first.judged_on == "train" ? "training" : report::set_title(first.judged_on))},
      {"model", options.model.model.value_or("")},
      {"all runs", report::settings_text(options)}};
  std::erase_if(facts, [](const auto& fact) { return fact.second.empty(); });
  return facts;
}

std::string table_notes(const Study& study) {
  const Design& design = study.design;
  std::string notes;
  if (design.seeds > 1) {
    notes += paragraph(
        fmt::format("Figures and lines are means of {} seeds, and a band or a bar is the seeds' "
                    "range. Agreement is between the predictions of two seeds' models.",
                    design.seeds));
  } else {
    notes += paragraph(
        "With one seed, ties allow for the choice of test rows but not for the luck "
        "of a run. --seeds 3 measures both.");
  }
  if (design.fair)
    notes += paragraph("Each configuration's rate was tuned on held-out training rows.");
  if (design.noise_scale) {
    notes += paragraph(
        "The gradient variance is that of one batch at the starting weights. Past "
        "the useful batch, a larger one saves less than half of the updates.");
  }
  return notes;
}

std::string section(const std::string& title, const std::string& note, const PlotGroup& group) {
  if (group.plots.empty()) return "";
  return heading(title) + (note.empty() ? "" : paragraph(note)) +
         legend_html(group.plots.front().series) + plot_grid(group.plots);
}

std::string configurations_apart(const report::Plot& together) {
  std::vector<report::Plot> apart;
  for (const report::Series& series : together.series) {
    apart.push_back({series.name, together.x_label, together.y_label, false, false, {series}});
  }
  return apart.size() > 1 ? heading("Each configuration's training loss") + plot_grid(apart, true)
                          : "";
}

}  // namespace

std::string report_html(const Study& study) {
  const Design& design = study.design;
  const std::vector<Outcome> outcomes = outcomes_of(study);
  std::string body;
  if (study.interrupted) {
    body +=
        paragraph(fmt::format("The study was interrupted after {} of its {} runs.",
                              study.finished_runs(), study.configurations.size() * design.seeds));
  }
  const Verdict verdict = judge(study, outcomes);
  body += fmt::format("<div class=prominent>{}{}</div>\n", paragraph(verdict_text(design, verdict)),
                      report::definitions(advice_lines(verdict)));
  if (const auto ranking = ranking_plot(verdict, outcomes)) body += to_svg(*ranking, true);
  body += report::to_html(summary_table(study)) + table_notes(study);
  body += report::definitions(shared_facts(study, outcomes));

  const PlotGroup along = plots_along_runs(design, outcomes);
  body += section("Across the configurations", "", plots_across_configurations(design, outcomes));
  body += section("Along the runs", "The legend gives each configuration's final score.", along);
  body += configurations_apart(along.plots.front());

  std::vector<std::string> varied;
  for (const Variation& variation : design.variations) varied.push_back(variation.option);
  return report::page("A study of " + (varied.empty() ? "seeds" : join(varied, " × ")), body);
}

void write_files(const Study& study, const std::filesystem::path& folder) {
  std::list<AtomicFile> files;
  const auto add = [&](const std::string& name, const std::string& text) {
    files.emplace_back(folder / name).write(text);
  };
  add("report.html", report_html(study));
  add("runs.csv", runs_csv(study));
  add("history.csv", history_csv(study));
  add("curves.csv", curves_csv(study));
  const std::vector<Outcome> outcomes = outcomes_of(study);
  if (const auto ranking = ranking_plot(judge(study, outcomes), outcomes))
    add("ranking.svg", to_svg(*ranking));
  for (const PlotGroup& group : {plots_along_runs(study.design, outcomes),
                                 plots_across_configurations(study.design, outcomes)}) {
    for (std::size_t i = 0; i < group.plots.size(); ++i) {
      add(group.names[i] + ".svg", to_svg(group.plots[i]));
    }
  }
  for (AtomicFile& file : files) file.flush();
  for (AtomicFile& file : files) file.commit();
}

}  // namespace schuss::study
