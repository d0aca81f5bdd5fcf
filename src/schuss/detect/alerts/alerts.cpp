#include "schuss/detect/alerts/alerts.h"

#include <algorithm>
#include <map>
#include <memory>
#include <unordered_map>

#include "schuss/detect/alerts/alert_writer.h"
#include "schuss/detect/alerts/ecs.h"
#include "schuss/detect/logs/log_folder.h"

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
        text_.append(writer.text_of(alert->line));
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
    double time;
    double last_time;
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
      group.last_time = std::max(group.last_time, time);
      return false;
    }
    if (found != open_.end()) close(found->second);
    open_[key_of(texts[kSource], alert.kind)] = by_end_.emplace(
        time + seconds_, Group{std::string(texts[kSource]), alert.kind, time, time, alert.score});
    return true;
  }

  void close(Groups::iterator place) {
    const Group& group = place->second;
    if (group.repeats > 0) {
      fmt::format_to(fmt::appender(text_), R"({{"repeats":{},"time":)", group.repeats);
      append_time(group.time, text_);
      text_.append(std::string_view(R"(,"last_time":)"));
      append_time(group.last_time, text_);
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

AllowList read_allow_list(const Detector& detector, const OutputOptions& options) {
  if (!options.allow) return {};
  std::vector<std::string> kinds(kBehaviourNames.begin(), kBehaviourNames.end());
  for (const Kind& kind : std::span(detector.kinds).subspan(1)) kinds.push_back(kind.name);
  return {*options.allow, kinds};
}

}  // namespace

void add_options(OutputOptions& options, OptionGroup& group) {
  group.options.emplace_back("allow", options.allow, syntax::text("FILE"),
                             "Silence the hosts and services in this file, with a rule such as "
                             "'from 10.0.0.0/8 port 53' on each line");
  group.options.emplace_back("ecs", options.ecs, syntax::flag(), "Write the Elastic Common Schema");
}

OptionGroup describe(AlertOptions& options) {
  Syntax<double> window = syntax::positive();
  window.placeholder = "SECONDS";
  OptionGroup group = {
      "Alerts",
      {{"group", options.group, window,
        "Sum up in one line an alert's repeats within this time, by source host and kind"}}};
  add_options(options, group);
  return group;
}

Option bookmark_option(std::optional<std::string>& path) {
  return {"bookmark", path, syntax::text("FILE"),
          "Keep the place of --follow in this file, and go on from there after a restart"};
}

AlertSink in_form(const OutputOptions& options, const AlertSink& sink) {
  if (!options.ecs) return sink;
  return {[write = sink.write](std::string_view lines) { write(to_ecs(lines)); }, sink.flush};
}

AlertTotals read_alerts(const Detector& detector, const FlowSource& source,
                        const OutputOptions& options, const AlertVisitor& visitor,
                        ThreadPool& pool) {
  AlertTotals totals;
  const AllowList allow_list = read_allow_list(detector, options);
  const bool names_file = source.paths.size() > 1 || std::ranges::any_of(source.paths, is_folder);
  std::vector<std::unique_ptr<AlertWriter>> writers(pool.threads());
  std::vector<std::string> notices;  // They wait for the caller's thread.
  DriftWatch drift(detector, [&](const std::string& notice) { notices.push_back(notice); });
  const auto work = [&](const FlowBlock& block, std::size_t slot) {
    if (!writers[slot]) writers[slot] = std::make_unique<AlertWriter>(detector, allow_list);
    writers[slot]->write(block, names_file);
  };
  const auto take = [&](const FlowBlock& block, std::size_t slot) {
    const AlertWriter& writer = *writers[slot];
    totals.alerts += writer.alerts().size();
    totals.allowed += writer.allowed();
    drift.add(writer.traffic());
    visitor.take(block, writer);
  };
  const auto flush = [&] {
    visitor.flush();
    for (const std::string& notice : std::exchange(notices, {})) source.on_notice(notice);
  };
  const auto finish = [&] {
    visitor.finish();
    drift.finish();
    flush();
  };

  FlowSource tolerant = source;
  tolerant.options.skip_malformed = true;
  try {
    totals.read = read_flows(tolerant,
                             {.schema = &detector.schema,
                              .folded_by = visitor.folded_by,
                              .work = work,
                              .take = take,
                              .flush = flush},
                             pool);
  } catch (const Error&) {
    finish();
    throw;
  }
  finish();
  if (totals.read.flows == 0 && totals.read.malformed > 0) {
    throw Error("no line of {} is a flow that the model can read", source.name());
  }
  return totals;
}

AlertTotals write_alerts(const Detector& detector, const FlowSource& source,
                         const AlertOptions& options, ThreadPool& pool, const AlertSink& sink) {
  const AlertSink out = in_form(options, sink);
  AlertGroups groups(options.group.value_or(0));
  const auto take = [&](const FlowBlock& block, const AlertWriter& writer) {
    const std::string_view text = options.group ? groups.filter(block, writer) : writer.text();
    if (!text.empty()) out.write(text);
  };
  AlertTotals totals = read_alerts(detector, source, options,
                                   {.folded_by = options.group ? "--group" : "",
                                    .take = take,
                                    .finish = [&] { out.write(groups.close_all()); },
                                    .flush = out.flush},
                                   pool);
  totals.repeats = groups.repeats();
  return totals;
}

}  // namespace schuss::detect
