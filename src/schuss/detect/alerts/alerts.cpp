#include "schuss/detect/alerts/alerts.h"

#include <algorithm>
#include <map>
#include <memory>
#include <unordered_map>

#include "schuss/detect/alerts/alert_writer.h"

namespace schuss::detect {
namespace {

// Passes the first alert of each group at once, and sums up the others when its window closes.
// Windows go by the flows' own times, so a log gives the same lines whether it is live or old.
class AlertGroups {
 public:
  explicit AlertGroups(double seconds) : seconds_(seconds) {}

  std::uint64_t repeats() const { return repeats_; }

  std::string_view filter(const FlowBlock& block, const AlertWriter& writer) {
    text_.clear();
    auto alert = writer.alerts().begin();
    for (std::size_t flow = 0; flow < block.rows(); ++flow) {
      const double time = block.keys[flow].time;
      while (!by_end_.empty() && (by_end_.begin()->first <= time || by_end_.size() > kMostOpen)) {
        close(by_end_.begin());
      }
      if (alert == writer.alerts().end() || alert->flow != flow) continue;
      if (opens_group(block.texts_of(flow), time, *alert)) {
        text_.append(writer.text().substr(alert->start, alert->size));
      }
      ++alert;
    }
    return {text_.data(), text_.size()};
  }

  std::string_view close_all() {
    text_.clear();
    while (!by_end_.empty()) close(by_end_.begin());
    return {text_.data(), text_.size()};
  }

 private:
  static constexpr std::size_t kMostOpen = 1 << 16;

  struct Group {
    std::string source;
    std::string_view kind;
    std::string time;
    std::string last_time;
    double latest;
    float score;
    std::uint64_t repeats = 0;
  };
  using Groups = std::multimap<double, Group>;

  const std::string& key_of(std::string_view source, std::string_view kind) {
    return key_.assign(source).append(1, '\n').append(kind);
  }

  bool opens_group(const std::string_view* texts, double time, const AlertWriter::Alert& alert) {
    const auto found = open_.find(key_of(texts[kSource], alert.kind));
    // Flows are logged late, but one that is more than a window early belongs to another episode.
    if (found != open_.end() && time > found->second->first - 2 * seconds_) {
      Group& group = found->second->second;
      ++group.repeats;
      ++repeats_;
      group.score = std::max(group.score, alert.score);
      if (time > group.latest) group.last_time = texts[kTime];
      group.latest = std::max(group.latest, time);
      return false;
    }
    if (found != open_.end()) close(found->second);
    const std::string when(texts[kTime]);
    open_[key_of(texts[kSource], alert.kind)] = by_end_.emplace(
        time + seconds_,
        Group{std::string(texts[kSource]), alert.kind, when, when, time, alert.score});
    return true;
  }

  void close(Groups::iterator place) {
    const Group& group = place->second;
    if (group.repeats > 0) {
      fmt::format_to(fmt::appender(text_), R"({{"repeats":{},"time":)", group.repeats);
      append_cell(group.time, text_);
      text_.append(std::string_view(R"(,"last_time":)"));
      append_cell(group.last_time, text_);
      text_.append(std::string_view(R"(,"source":)"));
      append_string(group.source, text_);
      text_.append(std::string_view(R"(,"score":)"));
      append_score(group.score, text_);
      text_.append(std::string_view(R"(,"kind":)"));
      append_string(group.kind, text_);
      text_.append(std::string_view("}\n"));
    }
    open_.erase(key_of(group.source, group.kind));
    by_end_.erase(place);
  }

  double seconds_;
  Groups by_end_;
  std::unordered_map<std::string, Groups::iterator> open_;
  std::string key_;
  std::uint64_t repeats_ = 0;
  Text text_;
};

}  // namespace

Option group_option(std::optional<double>& seconds) {
  Syntax<double> window = syntax::positive();
  window.placeholder = "SECONDS";
  return {"group", seconds, window,
          "Sum up in one line an alert's repeats within this time, by source host and kind"};
}

Option bookmark_option(std::optional<std::string>& path) {
  return {"bookmark", path, syntax::text("FILE"),
          "Keep the place of --follow in this file, and go on from there after a restart"};
}

AlertTotals write_alerts(const Detector& detector, const FlowSource& source,
                         std::optional<double> group_seconds, ThreadPool& pool,
                         const AlertSink& sink) {
  AlertTotals totals;
  std::vector<std::unique_ptr<AlertWriter>> writers(pool.threads());
  AlertGroups groups(group_seconds.value_or(0));
  const auto work = [&](const FlowBlock& block, std::size_t slot) {
    if (!writers[slot]) writers[slot] = std::make_unique<AlertWriter>(detector);
    writers[slot]->write(block, source.paths.size() > 1);
  };
  const auto take = [&](const FlowBlock& block, std::size_t slot) {
    const AlertWriter& writer = *writers[slot];
    totals.alerts += writer.alerts().size();
    const std::string_view text = group_seconds ? groups.filter(block, writer) : writer.text();
    if (!text.empty()) sink.write(text);
  };
  const auto finish = [&] {
    sink.write(groups.close_all());
    sink.flush();
  };

  FlowSource tolerant = source;
  tolerant.options.skip_malformed = true;
  try {
    totals.read = read_flows(tolerant,
                             {.schema = &detector.schema,
                              .groups = group_seconds.has_value(),
                              .work = work,
                              .take = take,
                              .flush = sink.flush},
                             pool);
  } catch (const Error&) {
    finish();
    throw;
  }
  finish();
  totals.repeats = groups.repeats();
  if (totals.read.flows == 0 && totals.read.malformed > 0) {
    throw Error("no line of {} is a flow that the model can read", source.name());
  }
  return totals;
}

}  // namespace schuss::detect
