#include "schuss/preprocess/regression.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "schuss/base/quantile.h"
#include "schuss/base/text.h"
#include "schuss/data/stored.h"
#include "schuss/preprocess/table/column_values.h"
#include "schuss/preprocess/table/number_sample.h"

namespace schuss {
namespace {

constexpr double kLargestAmount = std::numeric_limits<float>::max();

// Null if the data has no values under that name.
const Column* column_called(const Dataset& data, const std::string& name) {
  const auto* table = std::get_if<Table>(&data.features);
  if (table == nullptr) return nullptr;
  const auto found = std::ranges::find(table->columns, name, &Column::name);
  return found != table->columns.end() && found->use != ColumnUse::kIgnore ? &*found : nullptr;
}

// The name of the column that the user means by a name, or by a number from 1.
std::string offset_column(const Dataset& data, const std::string& given, std::string_view option) {
  const auto* table = std::get_if<Table>(&data.features);
  if (table == nullptr)
    throw UsageError("--{} names a column, and {} is no table", option, data.source);
  std::vector<std::string> names;
  for (const FileLayout::Field& field : data.layout.fields) names.push_back(field.name);
  const auto number = std::ranges::count(names, given) == 0 ? to_unsigned(given) : std::nullopt;
  const std::size_t place = number ? *number - 1 : match_names({&given, 1}, names)[0];
  if (place >= names.size())
    throw Error("{} has no column {} for --{}", data.source, quote(given), option);
  if (column_called(data, names[place]) == nullptr ||
      data.layout.fields[place].role == FileLayout::Role::kOtherTarget) {
    throw UsageError("--{} names the column {}, which is a target, the weight or ignored", option,
                     quote(names[place]));
  }
  return names[place];
}

Buffer<float> offsets_in(const Dataset& data, const Regression::Offset& offset, ThreadPool& pool) {
  const Column* const column = column_called(data, offset.column);
  const char* const role = offset.is_exposure ? "exposure" : "offset";
  if (column == nullptr)
    throw Error("{} lacks the column {}, which is the {}", data.source, quote(offset.column), role);
  const Array<double> numbers = numbers_of(*column, std::nullopt, data.source, pool);
  Buffer<float> offsets(numbers.size());
  for (std::size_t row = 0; row < offsets.size(); ++row) {
    const double value = offset.is_exposure ? std::log(numbers[row]) : numbers[row];
    if (std::abs(value) <= kLargestAmount) {
      offsets[row] = static_cast<float>(value);
    } else if (data.weight(row) > 0) {
      throw Error("{}, row {} of the data: the {} {} must be a number{}, and is {}", data.source,
                  row + 1, role, quote(offset.column), offset.is_exposure ? " above 0" : "",
                  std::isnan(numbers[row]) ? "missing" : fmt::format("{}", numbers[row]));
    }
  }
  return offsets;
}

std::string domain_of(const TargetLoss& loss) { return loss.allows(0) ? "0 or more" : "above 0"; }

// One target of some rows.
struct TargetRows {
  const Examples& answers;
  std::span<const RowIndex> rows;
  std::size_t target;

  // Of `value(y, offset)`.
  double mean(const auto& value) const {
    double sum = 0;
    double total = 0;
    for (const RowIndex row : rows) {
      sum += answers.weight(row) * value(answers.target(row, target), answers.offset(row));
      total += answers.weight(row);
    }
    return sum / total;
  }

  double deviance(const TargetLoss& loss, double centre) const {
    return 2 * mean([&](double y, double offset) { return loss.at(centre + offset, y).value; });
  }
};

TargetScale squared_scale(const TargetRows& own) {
  const double mean = own.mean([](double y, double offset) { return y - offset; });
  const double variance = own.deviance({TargetLoss::kSquared}, mean);
  return variance > 0 ? TargetScale{mean, std::sqrt(variance), variance} : TargetScale{mean};
}

// Medians, since outliers are the reason to choose this loss.
TargetScale absolute_scale(const TargetRows& own) {
  std::vector<std::pair<float, float>> values;
  for (const RowIndex row : spread_sample(own.rows, 1 << 14)) {
    values.emplace_back(own.answers.target(row, own.target) - own.answers.offset(row),
                        own.answers.weight(row));
  }
  const double median = weighted_quantile(values, 0.5);
  for (auto& [value, weight] : values) value = static_cast<float>(std::abs(value - median));
  // Or a target that is mostly one value would have no spread.
  std::erase_if(values, [](const auto& pair) { return pair.first == 0; });
  const double spread = values.empty() ? 1 : weighted_quantile(values, 0.5) / kNormalMedianError;
  return {median, spread, spread};
}

// The score's scale gives the scaled loss a curvature of 1 at the guess, as the squared loss has.
// Where counts are rare or uneven, that is a wide range of factors, most of which is noise.
TargetScale tweedie_scale(const TargetRows& own, const TargetLoss& loss) {
  constexpr double kLargestScale = 0.5;
  const double p = loss.power;
  const double observed =
      own.mean([p](double y, double offset) { return y * std::exp((1 - p) * offset); });
  const double expected =
      own.mean([p](double /*y*/, double offset) { return std::exp((2 - p) * offset); });
  const double centre = std::log(observed / expected);
  const double curvature = expected * std::exp((2 - p) * centre);
  const double deviance = std::max(own.deviance(loss, centre), 1e-8 * curvature);
  return {centre, std::min(kLargestScale, std::sqrt(deviance / curvature)), deviance};
}

bool is_usable(const TargetScale& scale) {
  return std::isfinite(scale.centre + scale.score + scale.loss) && scale.score > 0 &&
         scale.loss > 0;
}

}  // namespace

std::optional<Regression> Regression::asked(const Dataset& data, const PreprocessOptions& options,
                                            std::optional<Task> task) {
  Regression asked = {options.loss.value_or(TargetLoss()),
                      options.quantiles.value_or(std::vector<double>())};
  for (const FileLayout::Field& field : data.layout.fields) {
    if (field.role == FileLayout::Role::kOtherTarget) asked.other_targets.push_back(field.name);
  }
  const std::string_view cause = options.loss          ? "--loss"
                                 : options.quantiles   ? "--quantiles"
                                 : options.offset      ? "--offset"
                                 : options.exposure    ? "--exposure"
                                 : asked.targets() > 1 ? "a --label of several columns"
                                                       : "";
  if (cause.empty()) return std::nullopt;
  if (options.task == "classification" || task == Task::kClustering || task == Task::kTagging)
    throw UsageError("{} is for regression, which this --task or --model is not", cause);
  if (asked.loss.has_log_link() && options.quantiles)
    throw UsageError("--quantiles goes with --loss squared or absolute, not {}", asked.loss.text());
  if (options.offset && options.exposure) throw UsageError("give --offset or --exposure, not both");
  if (options.exposure && !asked.loss.has_log_link())
    throw UsageError("--exposure needs --loss poisson, tweedie(P) or gamma");
  if (options.offset) asked.offset = {offset_column(data, *options.offset, "offset"), false};
  if (options.exposure) asked.offset = {offset_column(data, *options.exposure, "exposure"), true};
  return asked;
}

void Regression::learn_scales(const Dataset& data, const Examples& answers,
                              std::span<const RowIndex> rows) {
  for (std::size_t t = 0; t < targets() && !is_plain(); ++t) {
    const TargetRows own = {answers, rows, t};
    const std::string& name = t == 0 ? data.labels->name : other_targets[t - 1];
    const std::string called = name.empty() ? "the target" : "the target " + quote(name);
    for (const RowIndex row : rows) {
      if (loss.allows(answers.target(row, t))) continue;
      throw Error("{}, row {} of the data: {} is {}, and --loss {} needs it to be {}", data.source,
                  row + 1, called, answers.target(row, t), loss.text(), domain_of(loss));
    }
    if (loss.has_log_link() && own.mean([](double y, double /*offset*/) { return y; }) == 0)
      throw Error("{}: {} is 0 in every training row", data.source, called);
    for (const RowIndex row : loss.has_log_link() ? rows : rows.first(0)) {
      if (std::abs(answers.offset(row)) <= TargetLoss::kLargestLog / 2) continue;
      throw Error(
          "{}, row {} of the data: the column {} is beyond the range of a rate; --offset takes a "
          "logarithm, and --exposure the amount itself",
          data.source, row + 1, quote(offset.value().column));
    }
    scales.push_back(loss.has_log_link()                  ? tweedie_scale(own, loss)
                     : loss.kind == TargetLoss::kAbsolute ? absolute_scale(own)
                                                          : squared_scale(own));
    if (!is_usable(scales.back())) throw Error("{}: {} has too wide a range", data.source, called);
  }
}

Json Regression::to_json() const {
  Json json = {{"loss", loss.text()}, {"quantiles", quantiles}, {"other_targets", other_targets}};
  if (offset) json[offset->is_exposure ? "exposure" : "offset"] = offset->column;
  for (const auto& [centre, score, own_loss] : scales)
    json["scales"].push_back({{"centre", centre}, {"score", score}, {"loss", own_loss}});
  return json;
}

Regression Regression::from_json(const Json& json) {
  const std::optional<TargetLoss> loss = TargetLoss::parse(json.at("loss").get<std::string>());
  stored::require(loss.has_value(), "loss");
  Regression loaded = {loss.value(), stored::list(json, "quantiles").get<std::vector<double>>()};
  stored::require(loaded.quantiles.empty() ||
                      (are_quantile_levels(loaded.quantiles) && !loaded.loss.has_log_link()),
                  "quantiles");
  stored::list(json, "other_targets").get_to(loaded.other_targets);
  for (const char* key : {"offset", "exposure"}) {
    if (json.contains(key)) loaded.offset = {json.at(key).get<std::string>(), key[0] == 'e'};
  }
  for (const Json& scale : stored::list(json, "scales")) {
    loaded.scales.push_back({stored::number(scale, "centre"), stored::number(scale, "score"),
                             stored::number(scale, "loss")});
  }
  stored::require(loaded.scales.size() == loaded.targets() && loaded.scores() <= limits::kClasses &&
                      std::ranges::all_of(loaded.scales, is_usable),
                  "scales");
  return loaded;
}

std::vector<std::string> Regression::score_names() const {
  std::vector<std::string> names(scores());
  for (std::size_t t = 0; t < targets(); ++t) {
    const std::string suffix = t == 0 ? "" : "(" + other_targets[t - 1] + ")";
    names[t] = "prediction" + suffix;
    for (std::size_t q = 0; q < quantiles.size(); ++q)
      names[first_quantile(t) + q] = fmt::format("q{}{}", quantiles[q], suffix);
  }
  return names;
}

bool Regression::takes_column(const std::string& name) const {
  return (offset && offset->column == name) || std::ranges::count(other_targets, name) > 0;
}

Dataset Regression::features_of(Dataset data) const {
  auto* const table = std::get_if<Table>(&data.features);
  if (table == nullptr || is_plain()) return data;
  for (Column& column : table->columns) {
    if (takes_column(column.name)) column = {column.name, ColumnUse::kIgnore};
  }
  return data;
}

void Regression::apply(const Dataset& data, Examples& examples, ThreadPool& pool,
                       std::vector<std::string>& notices) const {
  if (offset) examples.offsets = offsets_in(data, *offset, pool);
  if (examples.targets.empty() || is_plain()) return;
  const std::size_t rows = data.rows();
  Buffer<float> weights(rows);
  for (RowIndex row = 0; row < rows; ++row) weights[row] = examples.weight(row);
  const auto leave_out = [&](const std::string& what, const auto& holds_for) {
    std::size_t count = 0;
    for (RowIndex row = 0; row < rows; ++row) {
      if (weights[row] == 0 || !holds_for(row)) continue;
      weights[row] = 0;
      ++count;
    }
    if (count == 0) return;
    notices.push_back(fmt::format("{}: {} in {} of {} rows, which do not count", data.source, what,
                                  with_commas(count), with_commas(rows)));
  };

  const std::size_t width = other_targets.size();
  Buffer<float> others(rows * width);
  for (std::size_t t = 0; t < width; ++t) {
    const Column* const column = column_called(data, other_targets[t]);
    const Array<double> numbers =
        column != nullptr ? numbers_of(*column, std::nullopt, data.source, pool) : Array<double>();
    const auto is_missing = [&](RowIndex row) { return !column || std::isnan(numbers[row]); };
    leave_out(fmt::format("the target {} is missing", quote(other_targets[t])), is_missing);
    for (RowIndex row = 0; row < rows; ++row) {
      if (is_missing(row)) continue;
      others[row * width + t] =
          static_cast<float>(std::clamp(numbers[row], -kLargestAmount, kLargestAmount));
    }
  }
  examples.other_targets = std::move(others);
  examples.target_count = targets();
  // The rows that the scales are to be learnt from get an error instead.
  for (std::size_t t = 0; t < scales.size(); ++t) {
    leave_out("a target is not " + domain_of(loss),
              [&](RowIndex row) { return !loss.allows(examples.target(row, t)); });
  }
  if (std::ranges::count(weights, 0.0F) > 0) examples.weights = std::move(weights);
}

Examples Regression::responses(Examples answers) const {
  constexpr double kOutlier = 20;  // In typical distances.
  if (loss.kind == TargetLoss::kSquared && !offset) return answers;
  const auto response = [&](RowIndex row, std::size_t t) {
    const double y = answers.target(row, t);
    const double guess = loss.prediction_of(scales[t].centre + answers.offset(row));
    // A share of the guess keeps the logarithm of a zero finite.
    if (loss.has_log_link())
      return std::log(std::max(y, 0.0) / guess + (loss.allows(0) ? 1 : 1e-6));
    const double error = (y - guess) / scales[t].score;
    return loss.kind == TargetLoss::kAbsolute ? std::clamp(error, -kOutlier, kOutlier) : error;
  };
  Buffer<float> first(answers.targets.size());
  Buffer<float> others(answers.other_targets.size());
  float* other = others.data();
  for (RowIndex row = 0; row < first.size(); ++row) {
    first[row] = static_cast<float>(response(row, 0));
    for (std::size_t t = 1; t < targets(); ++t) *other++ = static_cast<float>(response(row, t));
  }
  answers.targets = std::move(first);
  answers.other_targets = std::move(others);
  return answers;
}

std::string Regression::treatment_of(const std::string& column) const {
  if (!offset || offset->column != column) return "a target, a number";
  return offset->is_exposure   ? "the exposure, which multiplies the prediction"
         : loss.has_log_link() ? "the offset, which adds to the prediction's logarithm"
                               : "the offset, which adds to the prediction";
}

double weighted_quantile(std::vector<std::pair<float, float>> values, double level) {
  std::ranges::sort(values);
  double left = 0;
  for (const auto& [value, weight] : values) left += level * weight;
  for (const auto& [value, weight] : values) {
    if ((left -= weight) <= 0) return value;
  }
  return values.back().first;
}

}  // namespace schuss
