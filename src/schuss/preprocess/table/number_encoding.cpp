#include "schuss/preprocess/table/number_encoding.h"

#include "schuss/base/quantile.h"
#include "schuss/data/stored.h"
#include "schuss/preprocess/figures.h"

namespace schuss {
namespace {

// In standard deviations. Squares of this are still far from overflow.
constexpr double kExtrapolated = 1e9;

// The values that are present, zeros included, under some function.
struct Spread {
  double mean = 0;
  double deviation = 0;
  double least = HUGE_VAL;
  double greatest = -HUGE_VAL;

  Spread(std::span<const double> values, double zero, std::size_t zeros) {
    const auto for_each = [&](const auto& add) {
      if (zeros > 0) add(zero, static_cast<double>(zeros));
      for (const double value : values) {
        if (!std::isnan(value)) add(value, 1.0);
      }
    };
    double count = 0;
    for_each([&](double value, double times) {
      count += times;
      mean += value * times;
      least = std::min(least, value);
      greatest = std::max(greatest, value);
    });
    mean = count > 0 ? mean / count : 0;
    for_each(
        [&](double value, double times) { deviation += (value - mean) * (value - mean) * times; });
    deviation = count > 0 ? std::sqrt(deviation / count) : 0;
  }
};

// A tail is heavy if it reaches 25 times further from the median than the typical value that
// differs from it. A normal sample reaches about 7, and an exponential one about 20.
void choose_compression(const NumberSample& sample, const Spread& raw, NumberEncoding& encoding) {
  const std::size_t step = divide_up(sample.values.size(), 1024);
  std::vector<double> some;
  for (std::size_t i = 0; i < sample.values.size(); i += step) {
    if (!std::isnan(sample.values[i])) some.push_back(sample.values[i]);
  }
  if (some.empty()) return;
  some.resize(some.size() + std::min(sample.zeros() / step, 2 * some.size()));
  const auto distance_from = [&](double origin, double share) {
    std::vector<double> distances;
    for (const double value : some) {
      if (value != origin) distances.push_back(std::abs(value - origin));
    }
    return distances.empty() ? 0 : quantile_of(distances, share);
  };
  const double median = median_of(some);
  const double typical = distance_from(median, 0.499);
  if (std::max(raw.greatest - median, median - raw.least) <= 25 * typical || typical == 0) return;
  // With one tail only, measuring from the other end makes this close to a logarithm.
  const bool one_tail = median - raw.least <= 4 * typical;
  encoding.origin = one_tail ? raw.least : median;
  encoding.knee = one_tail ? distance_from(raw.least, 0.25) : typical;
}

// The size of the values' correlation with the target, up to a factor that depends on the target.
double strength(const NumberSample& sample, std::span<const double> values, double zero,
                const TrainingRows& training, const Responses& responses) {
  const Spread spread(values, zero, sample.zeros());
  const double mean_target = responses.totals()[0] / static_cast<double>(sample.rows.size());
  double covariance = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double value = std::isnan(values[i]) ? spread.mean : values[i];
    covariance += (value - zero) * (training.answers.targets[sample.places[i]] - mean_target);
  }
  return std::abs(covariance) / spread.deviation;
}

// Without a logarithm, a few values that lie a thousand ranges away from all the rest would leave
// those with one and the same feature. They are left out of the spread, and so get clipped.
Spread without_gross_outliers(const NumberSample& sample, const Spread& raw,
                              const TrainingRows& training, const Responses& responses) {
  constexpr std::size_t kFewOutliers = 4;
  if (raw.greatest - raw.least < 8 * raw.deviation) return raw;
  std::vector<double> values = sample.values;
  std::erase_if(values, [](double x) { return std::isnan(x); });
  if (values.size() < 50 * kFewOutliers) return raw;
  const double share = std::max(1e-3, kFewOutliers / static_cast<double>(values.size()));
  const double first = quantile_of(values, share);
  const double last = quantile_of(values, 1 - share);
  const double reach = 1000 * (last - first);
  if (reach == 0 || (raw.least >= first - reach && raw.greatest <= last + reach)) return raw;
  values = sample.values;
  for (double& x : values) x = x < first - reach || x > last + reach ? std::nan("") : x;
  // A target that grows in step with the column needs them as they are.
  if (training.task == Task::kRegression &&
      strength(sample, sample.values, 0, training, responses) >
          strength(sample, values, 0, training, responses)) {
    return raw;
  }
  return {values, 0, sample.zeros()};
}

bool has_two_values(const NumberSample& sample, const Spread& raw) {
  return (sample.zeros() == 0 || raw.least == 0 || raw.greatest == 0) &&
         std::ranges::none_of(sample.values,
                              [&](double x) { return x > raw.least && x < raw.greatest; });
}

// The floor on the spread keeps training values within 8 of 0. Later values are clipped one range
// beyond those.
void standardise(const Spread& spread, bool like_a_flag, NumberEncoding& encoding) {
  if (spread.greatest <= spread.least) {
    encoding.low = encoding.high = 0;
    return;
  }
  const double range = spread.greatest - spread.least;
  const double reach = std::max(spread.greatest - spread.mean, spread.mean - spread.least);
  encoding.centre = spread.mean;
  encoding.scale = 1 / (like_a_flag ? range : std::max(spread.deviation, reach / 8));
  encoding.low = (spread.least - range - spread.mean) * encoding.scale;
  encoding.high = (spread.greatest + range - spread.mean) * encoding.scale;
}

}  // namespace

std::optional<std::array<double, 3>> size_percentiles(std::span<const double> values) {
  constexpr std::size_t kLeastValues = 20;
  constexpr std::size_t kSampledValues = 512;
  if (values.size() < kLeastValues) return std::nullopt;
  std::vector<double> sizes;
  for (std::size_t i = 0; i < values.size(); i += divide_up(values.size(), kSampledValues)) {
    if (values[i] != 0 && std::isfinite(values[i])) sizes.push_back(std::abs(values[i]));
  }
  if (sizes.size() < kLeastValues) return std::nullopt;
  return std::array{quantile_of(sizes, 0.05), quantile_of(sizes, 0.5), quantile_of(sizes, 0.95)};
}

NumberEncoding NumberEncoding::as_stored(const kernels::NumberSurvey& survey, std::size_t count,
                                         bool keeps_origin) {
  NumberEncoding encoding;
  const double mean = survey.sum / std::max<double>(count - survey.missing, 1);
  if (!keeps_origin && needs_origin(mean, survey.largest - std::abs(mean))) encoding.centre = mean;
  encoding.fill =
      static_cast<float>(std::clamp(mean - encoding.centre, encoding.low, encoding.high));
  encoding.flags_missing = survey.missing > 0;
  encoding.mostly_zero = 2 * survey.zeros > count;
  encoding.least = -survey.largest;
  encoding.greatest = survey.largest;
  return encoding;
}

NumberEncoding NumberEncoding::learn(const NumberSample& sample, const TrainingRows& training,
                                     const Responses& responses, std::size_t most_bins) {
  if (training.options.scale == "none") {
    kernels::NumberSurvey survey =
        kernels::survey_numbers(sample.values.data(), sample.values.size());
    survey.zeros = sample.zeros();
    return as_stored(survey, sample.rows.size(), training.options.keeps_origin);
  }
  NumberEncoding encoding;
  encoding.flags_missing =
      std::ranges::any_of(sample.values, [](double x) { return std::isnan(x); });
  encoding.mostly_zero = 2 * sample.zeros() > sample.rows.size();
  const bool automatic = training.options.scale == "auto";
  Spread raw(sample.values, 0, sample.zeros());
  if (!automatic) raw = without_gross_outliers(sample, raw, training, responses);
  encoding.least = raw.least;
  encoding.greatest = raw.greatest;
  if (!sample.follows_row_order()) encoding.sizes = size_percentiles(sample.values);
  if (!automatic || has_two_values(sample, raw)) {
    standardise(raw, automatic, encoding);
    return encoding;
  }

  choose_compression(sample, raw, encoding);
  standardise(raw, false, encoding);
  if (encoding.knee > 0) {
    std::vector<double> values(sample.values.size());
    std::ranges::transform(sample.values, values.begin(),
                           [&](double x) { return encoding.compressed(x); });
    const double zero = encoding.compressed(0);
    // A target that grows in step with the column needs the tail as it is.
    if (training.task == Task::kRegression &&
        strength(sample, sample.values, 0, training, responses) >
            strength(sample, values, zero, training, responses)) {
      encoding.origin = encoding.knee = 0;
    } else {
      standardise(Spread(values, zero, sample.zeros()), false, encoding);
    }
  }
  if (most_bins == 0 || responses.size() == 0) return encoding;
  std::vector<float> standard(sample.values.size());
  std::ranges::transform(sample.values, standard.begin(),
                         [&](double x) { return encoding.standardised(x); });
  encoding.bins = find_bins(sample.rows.size(), encoding.standardised(0), sample.places, standard,
                            responses, most_bins);
  return encoding;
}

void NumberEncoding::extrapolate(const NumberSample& sample) {
  const auto is_beyond = [this](double x) { return x < least || x > greatest; };
  if (is_as_stored() || low == high || std::ranges::any_of(sample.values, is_beyond)) return;
  low = -kExtrapolated;
  high = kExtrapolated;
}

void NumberEncoding::make_field(const NumberSample& sample) {
  constexpr std::size_t kSortedValues = 4096;
  const std::size_t step = std::max<std::size_t>(1, sample.values.size() / kSortedValues);
  std::vector<float> values(divide_up(sample.zeros(), step), standardised(0));
  for (std::size_t i = 0; i < sample.values.size(); i += step) {
    if (!std::isnan(sample.values[i])) values.push_back(standardised(sample.values[i]));
  }
  values.insert(values.end(), {standardised(least), standardised(greatest)});
  knots = place_knots(std::move(values), std::exchange(bins, {}));
}

bool NumberEncoding::extrapolates() const { return high >= kExtrapolated; }

std::pair<double, double> NumberEncoding::familiar_range() const {
  constexpr double kLargest = std::numeric_limits<double>::max();
  if (is_as_stored() || low == high) return {-kLargest, kLargest};
  const double first = compressed(least);
  const double last = compressed(greatest);
  const auto expanded = [&](double t) {
    return std::clamp(knee > 0 ? origin + knee * std::sinh(t) : t, -kLargest, kLargest);
  };
  return {expanded(first - (last - first)), expanded(last + (last - first))};
}

std::optional<PercentStyle> NumberEncoding::percent_style() const {
  if (!percent_signs) return std::nullopt;
  const double largest = std::max(-least, greatest);
  const double typical = is_as_stored() ? largest : std::max(-original(-1), original(1));
  return PercentStyle{*percent_signs, typical, largest};
}

double NumberEncoding::original(double z) const {
  const double t = z / scale + centre;
  const double x = knee > 0 ? origin + knee * std::sinh(t) : t;
  return std::abs(z - standardised(0)) < 1e-6F ? 0 : x;
}

std::string NumberEncoding::suffix(std::size_t feature) const {
  if (feature == 0) return "";
  if (feature > bins.size()) return " is missing";
  const Bin& bin = bins[feature - 1];
  const double from = original(bin.low);
  const double to = original(bin.high);
  return fmt::format(" from {} to {}", fine_enough(from, to - from, 5),
                     fine_enough(to, to - from, 5));
}

std::string NumberEncoding::summary() const {
  std::string text = is_as_stored() ? "number, as stored"
                     : knee > 0     ? "number, log-scaled"
                                    : "number, scaled";
  if (is_as_stored() && centre != 0) text += fmt::format(", less {}", centre);
  if (!unit.empty()) text += ", in " + unit;
  if (drifts) text += ", and drifting";
  if (!bins.empty())
    text +=
        fmt::format(", with {} piecewise-linear bin{}", bins.size(), bins.size() > 1 ? "s" : "");
  return flags_missing ? text + "; missing values flagged" : text;
}

// The format of model files has the key "ramps" for the bins.
Json NumberEncoding::to_json() const {
  Json json = {{"origin", origin},
               {"knee", knee},
               {"centre", centre},
               {"scale", scale},
               {"low", low},
               {"high", high},
               {"fill", fill},
               {"ramps", Json::array()},
               {"flags_missing", flags_missing},
               {"mostly_zero", mostly_zero},
               {"least", least},
               {"greatest", greatest}};
  if (is_field()) json.update({{"knots", schuss::to_json(knots)}, {"drifts", drifts}});
  if (relevance != 1) json["relevance"] = relevance;
  if (!unit.empty()) json["unit"] = unit;
  if (sizes) json["sizes"] = *sizes;
  if (percent_signs) json["percent_signs"] = *percent_signs;
  for (const Bin& bin : bins) {
    json["ramps"].push_back({{"low", bin.low}, {"high", bin.high}, {"mean", bin.mean}});
  }
  return json;
}

NumberEncoding NumberEncoding::from_json(const Json& json) {
  NumberEncoding encoding = {stored::number(json, "origin"),
                             stored::number(json, "knee"),
                             stored::number(json, "centre"),
                             stored::number(json, "scale"),
                             stored::single(json, "low"),
                             stored::single(json, "high"),
                             static_cast<float>(stored::single(json, "fill"))};
  stored::require(encoding.knee >= 0 && encoding.scale > 0 && encoding.low <= encoding.high,
                  "scaling");
  json.at("flags_missing").get_to(encoding.flags_missing);
  json.at("mostly_zero").get_to(encoding.mostly_zero);
  if (json.contains("least")) {
    encoding.least = stored::number(json, "least");
    encoding.greatest = stored::number(json, "greatest");
  } else if (!encoding.is_as_stored()) {  // Release 0.1.0 always clipped one range beyond each end.
    const double range = (encoding.high - encoding.low) / 3;
    encoding.least = encoding.original(encoding.low + range);
    encoding.greatest = encoding.original(encoding.high - range);
  }
  if (json.contains("percent_signs")) encoding.percent_signs = json.at("percent_signs").get<bool>();
  encoding.unit = json.value("unit", "");
  encoding.relevance = json.value("relevance", 1.0F);
  stored::require(encoding.relevance >= 0 && encoding.relevance <= 1, "relevance");
  if (json.contains("sizes"))
    std::ranges::copy(stored::numbers<double>(json, "sizes", 3), encoding.sizes.emplace().begin());
  if (json.contains("knots")) {
    stored::require(json.at("ramps").empty(), "ramps");
    encoding.knots = load_knots(json.at("knots"));
    json.at("drifts").get_to(encoding.drifts);
  }
  for (const Json& bin : stored::list(json, "ramps")) {
    const auto part = [&](const char* key) { return static_cast<float>(stored::single(bin, key)); };
    const float rise = part("high") - part("low");
    stored::require(std::isnormal(rise) && rise > 0, "ramps");
    encoding.bins.push_back({part("low"), part("high"), part("mean")});
  }
  return encoding;
}

}  // namespace schuss
