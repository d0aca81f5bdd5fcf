#include "schuss/detect/incidents/tracker.h"

#include <algorithm>

#include "schuss/base/time_units.h"

namespace schuss::detect {
namespace {

// An incident is over after so long without an alert. A source is remembered as long as its counts
// are.
constexpr double kSourceQuietSeconds = 4 * kSecondsInHour;
constexpr double kVictimQuietSeconds = 300;
constexpr double kSweepSeconds = 60;
// So many sources that start on one victim within its quiet time are a crowd.
constexpr std::size_t kCrowd = 10;
constexpr std::size_t kMostEntries = 8192;

const std::string_view kUnusual = name_of(Behaviour::kUnusual);
const std::string_view kFlood = name_of(Behaviour::kFlood);

// A victim's has no source.
std::string key_of(std::string_view kind, std::string_view source, std::string_view destination) {
  std::string key;
  key.reserve(kind.size() + source.size() + destination.size() + 2);
  key.append(kind).append(1, '\n').append(source).append(1, '\n').append(destination);
  return key;
}

// One host's beacons to two others have nothing to do with each other, and nor have its uploads.
std::string source_key(std::string_view kind, const std::string_view* texts) {
  const bool is_of_pair =
      kind == name_of(Behaviour::kBeacon) || kind == name_of(Behaviour::kUpload);
  return key_of(kind, texts[kSource].empty() ? "-" : texts[kSource],
                is_of_pair ? texts[kDestination] : "");
}

// A flood's flows are often just unusual before there are many, so those two share a key.
std::string victim_key(std::string_view kind, const std::string_view* texts) {
  return key_of(kind == kUnusual ? kFlood : kind, "", texts[kDestination]);
}

// A scanner may have other business too, so only flows to its scan's host or port are part of that.
bool has_target(const Incident& incident, const std::string_view* texts) {
  return incident.destinations().dominant() == texts[kDestination] ||
         incident.ports().dominant() == texts[kDestinationPort];
}

}  // namespace

double ElapsedTime::advance(double time) {
  constexpr double kFarBehindSeconds = kSecondsInHour;
  constexpr std::uint32_t kRunOfRestart = 256;
  time = forwards_.advance(time);
  if (std::isnan(before_[0])) before_ = {time, time};
  const auto [low, high] = std::minmax(before_[0], before_[1]);
  const double median = std::clamp(time, low, high);
  before_ = {time, before_[0]};
  // Flows are logged late, but a long run of very late ones means that the clock went back.
  far_behind_ = median < latest_ - kFarBehindSeconds ? far_behind_ + 1 : 0;
  if (far_behind_ == kRunOfRestart) {
    shift_ += 2 * (latest_ - median);
    latest_ = median;
  }
  latest_ = std::max(latest_, median);
  return std::max(latest_, time) + shift_;
}

bool IncidentTracker::Entry::is_over_at(double moment) const {
  return moment - active > (is_by_victim ? kVictimQuietSeconds : kSourceQuietSeconds);
}

void IncidentTracker::take(const FlowBlock& block, const AlertWriter& writer) {
  auto alert = writer.alerts().begin();
  for (std::size_t flow = 0; flow < block.rows(); ++flow) {
    moment_ = clock_.advance(block.keys[flow].time);
    if (const double now = clock_.now(); now >= next_sweep_) {
      close_if([&](const Entry& entry) { return entry.is_over_at(now); });
      next_sweep_ = now + kSweepSeconds;
    }
    if (alert != writer.alerts().end() && alert->flow == flow) {
      add(block, writer, *alert++);
    } else {
      add_quiet(block.keys[flow], block.texts_of(flow));
    }
  }
}

void IncidentTracker::add(const FlowBlock& block, const AlertWriter& writer, const Alert& alert) {
  make_room();
  const std::string_view* const texts = block.texts_of(alert.flow);
  const std::string_view kind = alert.incident_kind;
  Entry* entry = find_home(alert, texts);
  std::vector<Number> parts;
  if (entry == nullptr) {
    const std::string victim = victim_key(kind, texts);
    std::vector<Number>& newcomers = newcomers_at(victim);
    const bool is_flooded = kind == kFlood && alert.behaviour == Behaviour::kFlood;
    if (!texts[kDestination].empty() && (is_flooded || newcomers.size() + 1 >= kCrowd) &&
        find(victim) == nullptr) {
      parts = std::exchange(newcomers, {});
      entry = &start(victim, kind, true);
    } else {
      entry = &start(source_key(kind, texts), kind, false);
      if (kind == name_of(alert.behaviour)) watch(*entry, alert.behaviour, block.keys[alert.flow]);
      if (newcomers.size() < kCrowd) newcomers.push_back(entry->number);
    }
  }
  if (!entry->is_by_victim && kind != kUnusual) {
    const Entry* const vague = find(source_key(kUnusual, texts));
    if (vague != nullptr && is_related(*vague, vague->began, texts)) parts = {vague->number};
  }
  if (kind == kFlood && entry->is_by_victim) entry->incident.set_kind(kFlood);
  entry->active = std::max(entry->active, moment_);
  entry->incident.add(block, writer, alert);
  absorb(*entry, parts);
}

void IncidentTracker::add_quiet(const FlowKeys& keys, const std::string_view* texts) {
  for (const std::uint64_t key : {keys.hosts, keys.source}) {
    for (auto [watcher, end] = watchers_.equal_range(key); watcher != end; ++watcher) {
      Incident& incident = watcher->second->incident;
      const bool is_wide = !incident.destinations().dominant() && !incident.ports().dominant();
      if (is_wide || has_target(incident, texts)) return incident.add_quiet(texts);
    }
  }
}

void IncidentTracker::watch(Entry& entry, Behaviour behaviour, const FlowKeys& keys) {
  if (behaviour == Behaviour::kScan) entry.watched = keys.source;
  if (behaviour == Behaviour::kBeacon || behaviour == Behaviour::kUpload)
    entry.watched = keys.hosts;
  if (entry.watched) watchers_.emplace(*entry.watched, &entry);
}

IncidentTracker::Entry* IncidentTracker::find(const std::string& key) {
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return nullptr;
  Entry& entry = open_.at(found->second);
  if (!entry.is_over_at(moment_)) return &entry;
  close(entry);
  return nullptr;
}

IncidentTracker::Entry* IncidentTracker::find_home(const Alert& alert,
                                                   const std::string_view* texts) {
  const std::string_view kind = alert.incident_kind;
  // Something else that is done to a victim must not vanish in the flood.
  Entry* const victim = find(victim_key(kind, texts));
  if (victim != nullptr &&
      (kind != kUnusual || victim->incident.ports().leader() == texts[kDestinationPort])) {
    return victim;
  }
  if (kind == kFlood && alert.behaviour == Behaviour::kFlood) return scan_behind(texts);
  if (kind == kUnusual) {
    for (const std::string_view other : kBehaviourNames) {
      Entry* const known = other == kUnusual ? nullptr : find(source_key(other, texts));
      if (known == nullptr) continue;
      if (is_related(*known, known->active, texts) || has_target(known->incident, texts))
        return known;
    }
  }
  return find(source_key(kind, texts));
}

// A quick scan of a host's ports makes all other flows to it look like a flood. They are put down
// to the scan while they are few beside it.
IncidentTracker::Entry* IncidentTracker::scan_behind(const std::string_view* texts) {
  constexpr std::uint64_t kFlowsForEachBystander = 12;
  for (const Number number : newcomers_at(victim_key(name_of(Behaviour::kScan), texts))) {
    Entry& scan = open_.at(number);
    if (scan.bystanders < scan.incident.flows() / kFlowsForEachBystander) {
      ++scan.bystanders;
      return &scan;
    }
  }
  return nullptr;
}

// A source's unusual flows are part of what else it does at that time, or to that host.
bool IncidentTracker::is_related(const Entry& entry, double since,
                                 const std::string_view* texts) const {
  return moment_ - since < kVictimQuietSeconds ||
         entry.incident.destinations().dominant() == texts[kDestination];
}

IncidentTracker::Entry& IncidentTracker::start(const std::string& key, std::string_view kind,
                                               bool is_by_victim) {
  const Number number = by_key_[key] = next_number_++;
  Entry& entry = open_[number] = {number, key, is_by_victim, moment_, moment_};
  entry.incident.set_kind(kind);
  return entry;
}

std::vector<IncidentTracker::Number>& IncidentTracker::newcomers_at(const std::string& victim_key) {
  if (newcomers_.size() > 2 * kMostEntries) newcomers_.clear();
  std::vector<Number>& numbers = newcomers_[victim_key];
  std::erase_if(numbers, [&](Number number) {
    const auto found = open_.find(number);
    return found == open_.end() || moment_ - found->second.began > kVictimQuietSeconds ||
           found->second.incident.destinations().distinct() > 1;
  });
  return numbers;
}

void IncidentTracker::absorb(Entry& whole, std::span<const Number> parts) {
  for (const Number number : parts) whole.incident.merge(open_.at(number).incident);
  report_if_due(whole);
  for (const Number number : parts) {
    Entry& part = open_.at(number);
    if (std::exchange(part.is_reported, false)) events_.merged(part.incident, whole.incident);
    close(part);
  }
}

void IncidentTracker::report_if_due(Entry& entry) {
  if (entry.is_reported || entry.incident.score() < least_score_) return;
  entry.is_reported = true;
  events_.opened(entry.incident);
}

void IncidentTracker::close(Entry& entry) {
  if (entry.watched) {
    const auto [first, end] = watchers_.equal_range(*entry.watched);
    watchers_.erase(
        std::find_if(first, end, [&](auto& watcher) { return watcher.second == &entry; }));
  }
  auto node = open_.extract(entry.number);
  by_key_.erase(node.mapped().key);
  if (node.mapped().is_reported) events_.closed(std::move(node.mapped().incident));
}

void IncidentTracker::close_if(const std::function<bool(const Entry&)>& is_done) {
  for (auto next = open_.begin(); next != open_.end();) {
    if (Entry& entry = next++->second; is_done(entry)) close(entry);
  }
}

void IncidentTracker::close_all() {
  close_if([](const Entry& /*entry*/) { return true; });
}

// The weaker half goes, so that a slow attack outlasts a storm of single alerts.
void IncidentTracker::make_room() {
  if (open_.size() < kMostEntries) return;
  using Strength = std::pair<double, Number>;
  const auto strength = [](const Entry& entry) {
    return Strength(entry.incident.score(), entry.number);
  };
  std::vector<Strength> all;
  all.reserve(open_.size());
  for (const auto& [number, entry] : open_) all.push_back(strength(entry));
  const auto middle = all.begin() + std::ssize(all) / 2;
  std::nth_element(all.begin(), middle, all.end());
  close_if([&](const Entry& entry) { return strength(entry) < *middle; });
}

}  // namespace schuss::detect
