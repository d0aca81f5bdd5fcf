#include "schuss/detect/incidents/incident.h"

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <nlohmann/json.hpp>

#include "schuss/base/text.h"
#include "schuss/io/text/text_lines.h"

namespace schuss::detect {
namespace {

// A field is a reason if it weighs at least this share of the first.
constexpr double kLeastWeight = 0.1;

// As an alert has it, which is what `append` writes.
template <class Value, class Append>
Json as_in_alerts(const Value& value, const Append& append) {
  Text text;
  append(value, text);
  return parse_json({text.data(), text.size()});
}

}  // namespace

void FlowTally::add(const std::string_view* texts) {
  ++flows;
  sources.add(texts[kSource]);
  destinations.add(texts[kDestination]);
  ports.add(texts[kDestinationPort]);
}

void FlowTally::merge(const FlowTally& other) {
  flows += other.flows;
  sources.merge(other.sources);
  destinations.merge(other.destinations);
  ports.merge(other.ports);
}

void Incident::add(const FlowBlock& block, const AlertWriter& writer,
                   const AlertWriter::Alert& alert) {
  const FlowKeys& keys = block.keys[alert.flow];
  if (alerts_++ == 0) {
    const std::uint64_t seed = std::bit_cast<std::uint64_t>(keys.time) ^ keys.hosts;
    id_ =
        fmt::format("{:016x}", XXH64(alert.incident_kind.data(), alert.incident_kind.size(), seed));
  }
  add_score(alert.score);
  if (pending_.flows > 0) tally_.merge(std::exchange(pending_, {}));
  tally_.add(block.texts_of(alert.flow));
  activity_.add(keys.time);
  add_sample(keys.time, alert.score, writer.text_of(alert.line));
  for (std::size_t rank = 0; rank < alert.reason_count; ++rank) {
    const auto& [field, place] = alert.reasons[rank];
    const double weight = alert.score / static_cast<double>(rank + 1);
    add_reason({field, 1, weight, alert.score}, writer.text_of(place));
  }
}

void Incident::merge(const Incident& other) {
  alerts_ += other.alerts_;
  add_score(other.score_);
  tally_.merge(other.tally_);
  activity_.merge(other.activity_);
  for (const Sample& sample : other.samples_) add_sample(sample.time, sample.score, sample.line);
  for (const Reason& reason : other.reasons_) add_reason(reason, reason.text);
}

void Incident::add_score(double score) {
  const double finite = std::min(score, 1e15);
  score_ = std::max(score_, finite) + std::log1p(std::exp(-std::abs(score_ - finite)));
}

void Incident::add_sample(double time, float score, std::string_view line) {
  const bool is_only = samples_[kFirst].line.empty();
  const bool replaces[] = {time<first(), score> samples_[kWorst].score, time >= last()};
  for (std::size_t i = 0; i < samples_.size(); ++i) {
    if (!is_only && !replaces[i]) continue;
    samples_[i].time = time;
    samples_[i].score = score;
    samples_[i].line = line;
  }
}

void Incident::add_reason(const Reason& more, std::string_view text) {
  const auto found = std::ranges::find(reasons_, more.field, &Reason::field);
  Reason& reason = found == reasons_.end() ? reasons_.emplace_back(Reason{more.field}) : *found;
  reason.alerts += more.alerts;
  reason.weight += more.weight;
  if (more.score > reason.score) reason.text = text;
  reason.score = std::max(reason.score, more.score);
}

std::uint32_t Incident::main_reason() const {
  return std::ranges::max_element(reasons_, {}, &Reason::weight)->field;
}

std::string_view Incident::kind() const {
  const auto targets =
      static_cast<double>(std::max(tally_.destinations.distinct(), tally_.ports.distinct()));
  const bool is_scan = kind_ == name_of(Behaviour::kUnusual) && tally_.sources.distinct() == 1 &&
                       is_spread(static_cast<double>(flows()), targets);
  return is_scan ? name_of(Behaviour::kScan) : kind_;
}

std::string Incident::summary() const {
  std::string text(kind());
  const auto add = [&](const ValueTally& tally, const char* one, const char* lead,
                       const char* all) {
    if (const auto value = tally.dominant()) {
      text += fmt::format("{}{}{}", lead, one, as_utf8(*value));
    } else if (tally.distinct() > 0) {
      text += fmt::format("{}{} {}", lead, with_commas(tally.distinct()), all);
    }
  };
  add(tally_.sources, "", " from ", "hosts");
  add(tally_.destinations, "", " to ", "hosts");
  add(tally_.ports, "port ", ", ", "ports");
  return text;
}

Json Incident::to_json() const {
  Json json = {{"kind", kind()},
               {"score", as_in_alerts(static_cast<float>(score_), append_score)},
               {"summary", summary()},
               {"flows", flows()},
               {"alerts", alerts_},
               {"first", as_in_alerts(first(), append_time)},
               {"last", as_in_alerts(last(), append_time)}};
  if (const auto host = tally_.sources.dominant()) json["source"] = as_utf8(*host);
  if (const auto host = tally_.destinations.dominant()) json["destination"] = as_utf8(*host);
  if (const auto port = tally_.ports.dominant())
    json["destination_port"] = as_in_alerts(*port, append_cell);
  json["sources"] = tally_.sources.distinct();
  json["destinations"] = tally_.destinations.distinct();
  json["ports"] = tally_.ports.distinct();

  std::vector<Reason> reasons = reasons_;
  std::ranges::stable_sort(reasons, std::greater(), &Reason::weight);
  reasons.resize(std::min(reasons.size(), FlowScorer::kMostReasons));
  json["reasons"] = Json::array();
  for (const Reason& reason : reasons) {
    if (reason.weight < kLeastWeight * reasons[0].weight) break;
    json["reasons"].emplace_back(parse_json(reason.text))["alerts"] = reason.alerts;
  }
  for (std::size_t i = 0; i < samples_.size(); ++i) {
    const auto earlier = std::span(samples_).first(i);
    if (std::ranges::count(earlier, samples_[i].line, &Sample::line) > 0) continue;
    json["samples"].push_back(parse_json(samples_[i].line));
  }
  json["id"] = id_;
  return json;
}

}  // namespace schuss::detect
