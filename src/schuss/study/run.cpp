#include "schuss/study/run.h"

#include <limits>
#include <nlohmann/json.hpp>
#include <tuple>

#include "schuss/base/fingerprint.h"
#include "schuss/base/json.h"
#include "schuss/metrics/choice.h"

namespace schuss::study {
namespace {

// A record is an array of its fields, which are listed once for both directions. New fields go
// at the end, and older records lack them.
template <class T>
auto fields_of(T& x) {
  using Record = std::remove_const_t<T>;
  if constexpr (std::is_same_v<Record, Figure>) {
    return std::tie(x.key, x.title, x.value, x.is_share);
  } else if constexpr (std::is_same_v<Record, HistoryPoint>) {
    return std::tie(x.samples_seen, x.updates, x.seconds, x.loss);
  } else if constexpr (std::is_same_v<Record, CurvePoint>) {
    return std::tie(x.samples_seen, x.updates, x.seconds, x.loss, x.score);
  } else if constexpr (std::is_same_v<Record, NoisePoint>) {
    return std::tie(x.samples_seen, x.updates, x.scale);
  } else if constexpr (std::is_same_v<Record, FineScore>) {
    return std::tie(x.value, x.influence);
  } else {
    return std::tie(x.configuration, x.seed_index, x.seed, x.key, x.tuned, x.settings, x.details,
                    x.stop_reason, x.rows, x.parameters, x.samples_seen, x.updates, x.train_seconds,
                    x.eval_seconds, x.curve_seconds, x.tuning_seconds, x.figures, x.history,
                    x.judged_on, x.judged_rows, x.curve, x.at_target, x.predictions, x.errors,
                    x.sketch, x.noise, x.batch_variance, x.class_counts, x.unknown_class_count,
                    x.fine_scores, x.metric);
  }
}

template <class T>
concept Scalar = std::is_scalar_v<T> || std::is_same_v<T, std::string>;
template <class T>
concept Optional = requires(T x) {
  x.has_value();
};
template <class T>
concept Map = requires {
  typename T::mapped_type;
};
template <class T>
concept List = requires(T x) {
  x.emplace_back();
};

template <class T>
Json packed(const T& value) {
  if constexpr (Scalar<T>) {
    return value;
  } else if constexpr (Optional<T>) {
    return value ? packed(*value) : Json();
  } else if constexpr (Map<T>) {
    Json json = Json::object();
    for (const auto& [name, item] : value) json[name] = packed(item);
    return json;
  } else {
    Json json = Json::array();
    if constexpr (List<T>) {
      for (const auto& item : value) json.push_back(packed(item));
    } else {
      std::apply([&](const auto&... all) { (json.push_back(packed(all)), ...); }, fields_of(value));
    }
    return json;
  }
}

template <class T>
void unpack(const Json& json, T& value) {
  if constexpr (std::is_floating_point_v<T>) {  // JSON writes what is not finite as null.
    value = json.is_null() ? std::numeric_limits<T>::quiet_NaN() : json.get<T>();
  } else if constexpr (Scalar<T>) {
    json.get_to(value);
  } else if constexpr (Optional<T>) {
    if (!json.is_null()) unpack(json, value.emplace());
  } else if constexpr (Map<T>) {
    for (const auto& item : json.items()) unpack(item.value(), value[item.key()]);
  } else if constexpr (List<T>) {
    for (const Json& item : json) unpack(item, value.emplace_back());
  } else {
    std::size_t next = 0;
    const auto unpack_next = [&](auto& field) {
      if (next < json.size()) unpack(json.at(next++), field);
    };
    std::apply([&](auto&... all) { (unpack_next(all), ...); }, fields_of(value));
  }
}

// A record of release 0.1.0 has a classifier's counts and fine scores only among its details.
void upgrade_record(Run& run) {
  if (!run.class_counts.empty() || !run.figure(run.judged_on, "accuracy")) return;
  const Json judged = parse_json(run.details).at(run.judged_on);
  run.unknown_class_count = judged.value("tokens", judged.at("rows").get<double>());
  for (const Json& one : judged.at("classes")) {
    run.unknown_class_count -= run.class_counts.emplace_back(one.at("rows").get<double>());
  }
  for (const char* key : {"auc", "log_loss"}) {
    if (const auto value = run.figure(run.judged_on, key)) run.fine_scores[key] = {*value};
  }
}

std::string checksum_of(std::string_view text) {
  Fingerprint sum;
  sum.add(text);
  return sum.hex();
}

}  // namespace

std::optional<double> Run::figure(const std::string& set, std::string_view figure_key) const {
  if (!figures.contains(set)) return std::nullopt;
  for (const Figure& figure : figures.at(set)) {
    if (figure.key == figure_key) return figure.value;
  }
  return std::nullopt;
}

Figure Run::score() const {
  const std::vector<Figure>& judged = figures.at(judged_on);
  Figure chosen = figure_for(metric, judged).value_or(judged.front());
  if (fine_scores.contains(chosen.key)) chosen.value = fine_scores.at(chosen.key).value;
  return chosen;
}

std::string encode_run(const Run& run) {
  const std::string body = to_text(packed(run));
  return checksum_of(body) + " " + body;
}

Run decode_run(std::string_view text) try {
  const std::size_t space = text.find(' ');
  const std::string_view body = text.substr(space + 1);
  if (text.substr(0, space) != checksum_of(body)) throw Error("its checksum does not match");
  Run run;
  unpack(parse_json(body), run);
  upgrade_record(run);
  return run;
} catch (const std::exception& error) {
  throw Error("the record of a run is damaged: {}", error.what());
}

}  // namespace schuss::study
