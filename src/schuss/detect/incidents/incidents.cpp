#include "schuss/detect/incidents/incidents.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "schuss/detect/incidents/tracker.h"

namespace schuss::detect {
namespace {

// One benign flow in 22,000 scores so high.
constexpr double kUsualMinScore = 10;

void keep_worst(std::vector<Incident>& incidents, std::size_t most) {
  std::ranges::stable_sort(incidents, std::greater(), &Incident::score);
  incidents.resize(std::min(incidents.size(), most));
}

// What many hosts do is less remarkable in each. So the k-th worst of a sort loses log(k), and a
// network's usual scanners or timers do not keep the only one of another sort down the list.
void discount_repeats(std::vector<Incident>& incidents) {
  keep_worst(incidents, incidents.size());
  std::map<std::pair<std::string_view, std::uint32_t>, double> counts;
  for (Incident& incident : incidents) {
    incident.lower_score(std::log(++counts[{incident.kind(), incident.main_reason()}]));
  }
}

std::string line_of(Json start, const Incident& incident) {
  start.update(incident.to_json());
  return to_text(start) + '\n';
}

}  // namespace

OptionGroup describe(IncidentOptions& options) {
  OptionGroup group = {
      "Incidents",
      {{"min-score", options.min_score, syntax::non_negative(),
        fmt::format("Leave out incidents whose own alerts score less. Default: {}",
                    kUsualMinScore)},
       {"top", options.top, syntax::count_or("all"), "List only so many of the worst"}}};
  add_options(options, group);
  return group;
}

IncidentList write_incidents(const Detector& detector, const FlowSource& source,
                             const IncidentOptions& options, ThreadPool& pool,
                             const AlertSink& sink) {
  IncidentList list = {.source = source.name(),
                       .min_score = options.min_score.value_or(kUsualMinScore)};
  const AlertSink out = in_form(options, sink);
  const auto opened = [&](const Incident& incident) {
    if (source.follow) out.write(line_of({{"status", "open"}}, incident));
  };
  const auto merged = [&](const Incident& part, const Incident& whole) {
    if (source.follow) out.write(line_of({{"status", "closed"}, {"part_of", whole.id()}}, part));
  };
  const std::uint64_t kept = std::max(options.top, IncidentOptions().top);
  double score_to_beat = -HUGE_VAL;
  const auto closed = [&](Incident incident) {
    if (source.follow) out.write(line_of({{"status", "closed"}}, incident));
    ++list.found;
    if (incident.score() <= score_to_beat) return;
    list.worst.push_back(std::move(incident));
    if (list.worst.size() / 2 <= kept) return;
    keep_worst(list.worst, kept);
    score_to_beat = list.worst.back().score();
  };
  IncidentTracker tracker(list.min_score, {opened, closed, merged});

  const auto take = [&](const FlowBlock& block, const AlertWriter& writer) {
    for (const AlertWriter::Alert& alert : writer.alerts()) {
      list.alerts.add(block.keys[alert.flow].time);
    }
    tracker.take(block, writer);
  };
  const auto finish = [&] {
    tracker.close_all();
    discount_repeats(list.worst);
    keep_worst(list.worst, options.top);
    if (source.follow) return;
    for (const Incident& incident : list.worst) out.write(line_of(Json::object(), incident));
  };
  list.totals = read_alerts(
      detector, source, options,
      {.folded_by = "incidents", .take = take, .finish = finish, .flush = out.flush}, pool);
  return list;
}

}  // namespace schuss::detect
