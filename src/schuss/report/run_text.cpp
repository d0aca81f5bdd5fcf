#include "schuss/report/run_text.h"

#include <algorithm>
#include <cmath>

#include "schuss/base/rounding.h"
#include "schuss/base/text.h"
#include "schuss/metrics/choice.h"
#include "schuss/metrics/guessing.h"

namespace schuss::report {
namespace {

bool repeats_loss(const Figure& figure, const Metrics& metrics) {
  return (figure.key == "objective" || figure.key == "log_loss") &&
         std::abs(figure.value - metrics.loss) <= 1e-5 * metrics.loss;
}

// Puts a cell in the last row, and adds its column if that is new.
void put(Table& table, const std::string& title, std::string cell) {
  std::vector<std::string>& header = table.rows.front();
  const std::size_t column = std::ranges::find(header, title) - header.begin();
  if (column == header.size()) header.push_back(title);
  table.rows.back().resize(header.size());
  table.rows.back()[column] = std::move(cell);
}

void add_guessing(const Metrics& metrics, Table& table) {
  const std::vector<Figure> guesses = guessing_figures(metrics);
  if (guesses.empty()) return;
  table.rows.push_back({"guessing", ""});
  for (const Figure& guess : guesses) {
    const bool is_loss = repeats_loss(*figure_for(guess.key, figures_of(metrics)), metrics);
    put(table, is_loss ? "loss" : guess.title, guess.text());
  }
}

std::string folds_note(const CrossValidation& folded, const std::optional<std::string>& metric) {
  const std::string key = metric.value_or(figures_of(folded.metrics).front().key);
  std::vector<Figure> figures;
  for (const std::vector<Figure>& fold : folded.folds) {
    if (const std::optional<Figure> figure = figure_for(key, fold)) figures.push_back(*figure);
  }
  if (figures.empty()) return "";
  const auto [least, most] = std::ranges::minmax(figures, {}, &Figure::value);
  return fmt::format("Over the {} folds, the {} ranges from {} to {}.", figures.size(), least.title,
                     least.text(), most.text());
}

// Too few photographs to learn from scratch what a pretrained network knows.
bool suits_pretrained_network(const TrainResult& result) {
  constexpr std::size_t kFewPhotographs = 20'000;
  constexpr std::size_t kLeastSide = 32;
  const FileLayout& layout = result.trained.preprocessor.layout();
  if (!layout.images || layout.extractor || !result.train) return false;
  const ImageStyle& style = *layout.images;
  return !result.options.init && !result.options.pretrained && style.white > 0 &&
         style.ground == ImageStyle::Ground::kVaried &&
         (style.shape.channels == 3 || style.shape.channels == 1) &&
         std::min(style.shape.height, style.shape.width) >= kLeastSide &&
         result.train->rows <= kFewPhotographs;
}

}  // namespace

std::string settings_text(const TrainOptions& options) {
  const OptionValues defaults = values_of({});
  TrainOptions copy = options;
  std::vector<std::string> words;
  for (const OptionGroup& group : describe(copy)) {
    for (const Option& option : group.options) {
      const std::string& name = option.name();
      const std::optional<std::string> value = option.get();
      if (!value || name == "model") continue;
      if (defaults.contains(name) && defaults.at(name) == *value) continue;
      words.push_back("--" + name + (option.is_flag() ? "" : " " + shell_word(*value)));
    }
  }
  return join(words, " ");
}

Table model_facts(const TrainedModel& trained) {
  Table facts = {.name_columns = 2};
  for (const std::string& line : trained.preprocessor.summary()) {
    facts.rows.push_back({facts.rows.empty() ? "data" : "", line});
  }
  facts.rows.push_back({"model", trained.model->spec()});
  facts.rows.push_back({"parameters", with_commas(trained.model->layout().parameters())});
  const auto& [positive, threshold] = trained.decision;
  if (threshold && trained.preprocessor.is_multi_label()) {
    facts.rows.push_back(
        {"threshold", fmt::format("each label from a probability of {} up", *threshold)});
  } else if (threshold) {
    facts.rows.push_back(
        {"threshold",
         fmt::format("{} from a {} of {} up", printable(trained.preprocessor.classes()[positive]),
                     Decider(trained).has_probabilities() ? "probability" : "score", *threshold)});
  }
  return facts;
}

Table run_facts(const TrainResult& result) {
  const TrainerSummary& summary = result.summary;
  const Progress& end = summary.progress;
  Table facts = model_facts(result.trained);
  facts.rows.push_back({"method", settings_text(result.options)});
  facts.rows.push_back(
      {"trained", fmt::format("{} examples in {} updates and {:.2f} s; stopped by {}",
                              with_commas(end.samples_seen), with_commas(end.updates),
                              result.train_seconds, name_of(summary.stop_reason))});
  const std::optional<double> loss = progressive_loss(result);
  if (end.planned_samples == 0 && end.samples_seen > 0 && loss) {
    facts.rows.push_back({"loss", rounded(*loss, 4) + ", on each row before it was learnt"});
  }
  if (summary.best_epoch > 0) {
    facts.rows.push_back(
        {"kept",
         fmt::format("epoch {} of {}, which validated best{}", summary.best_epoch, end.epochs_done,
                     result.options.metric ? " in " + *result.options.metric : "")});
  }
  if (suits_pretrained_network(result))
    facts.rows.push_back(
        {"tip", "on so few photographs, --pretrained resnet18 usually does far better"});
  return facts;
}

std::string set_title(const std::string& name) {
  return name == "out_of_fold"        ? "out-of-fold"
         : name == "cross_validation" ? "cross-validation"
                                      : name;
}

Table metrics_table(const NamedMetrics& sets) {
  Table table = {{{"", "rows"}}};
  for (const auto& [name, metrics] : sets) {
    table.rows.push_back({set_title(name), with_commas(metrics->rows)});
    for (const Figure& figure : figures_of(*metrics)) {
      if (!repeats_loss(figure, *metrics)) put(table, figure.title, figure.text());
    }
  }
  if (!sets.empty()) add_guessing(*sets.back().second, table);
  return table;
}

std::string metrics_note(const TrainResult& result) {
  if (result.cross_validation) return folds_note(*result.cross_validation, result.options.metric);
  if (result.out_of_fold) {
    return "Judge the model by the out-of-fold line, where each row is scored only by members that "
           "did not learn it. That is an estimate; --folds 5 tests the whole recipe.";
  }
  if (!result.train || named_metrics(result).size() > 1 ||
      result.trained.preprocessor.task() == Task::kClustering) {
    return "";
  }
  const char* others = result.options.init ? "--test DATA that the --init model never saw"
                       : result.trained.preprocessor.task() == Task::kTagging
                           ? "--validation 0.1 or --test DATA"
                           : "--folds 5, --validation 0.1 or --test DATA";
  return fmt::format(
      "The model's quality was not measured: these figures are for the rows that were learnt. To "
      "measure it on others, give {}.",
      others);
}

Table class_table(const Metrics& metrics) {
  Table table = {{{"class", "rows", "precision", "recall"}}};
  const auto share = [](double value, std::size_t of) { return of > 0 ? percent(value) : "-"; };
  for (const ClassMetrics& c : metrics.classes) {
    table.rows.push_back({c.name, with_commas(c.rows), share(c.precision(), c.predicted),
                          share(c.recall(), c.rows)});
  }
  return table;
}

Table chunk_table(const Metrics& metrics) {
  Table table = class_table({.classes = metrics.chunk_types});
  table.rows.front() = {"type", "chunks", "precision", "recall", "F1"};
  for (std::size_t i = 0; i < metrics.chunk_types.size(); ++i) {
    table.rows[i + 1].push_back(percent(metrics.chunk_types[i].f1()));
  }
  return table;
}

Table confusion_table(const Metrics& metrics) {
  Table table = {{{"actual \\ predicted"}}};
  for (const ClassMetrics& c : metrics.classes) {
    table.rows.front().push_back(c.name);
    table.rows.emplace_back(metrics.classes.size() + 1, "0").front() = c.name;
  }
  for (const auto& [cell, count] : metrics.confusion)
    table.rows[cell.first + 1][cell.second + 1] = with_commas(count);
  return table;
}

}  // namespace schuss::report
