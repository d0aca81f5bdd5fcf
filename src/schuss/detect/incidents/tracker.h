// Folds alerts into incidents as they come, in bounded memory.
//
// An alert joins the incident of its source and kind. It joins that of its destination instead if
// the destination is being flooded, or if a crowd of sources does the same to it at once. Time is
// that of the flows, so a log gives the same incidents whether it is live or old.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <unordered_map>

#include "schuss/detect/incidents/incident.h"

namespace schuss::detect {

/// The time that has passed in a log. It never falls, and a flow with a wrong time does not move
/// it.
class ElapsedTime {
 public:
  /// Takes each flow's own time in turn, and gives that flow's moment, which is never before now.
  double advance(double time);
  double now() const { return latest_ + shift_; }

 private:
  LogClock forwards_;
  std::array<double, 2> before_ = {NAN, NAN};
  double latest_ = -HUGE_VAL;
  double shift_ = 0;
  std::uint32_t far_behind_ = 0;  // Flows in a row.
};

class IncidentTracker {
 public:
  struct Events {
    /// Its score has reached the least that is reported. Others are dropped without a word.
    std::function<void(const Incident&)> opened;
    std::function<void(Incident)> closed;
    /// In place of closing, for one that has turned out to be part of another, which is open.
    std::function<void(const Incident& part, const Incident& whole)> merged;
  };

  IncidentTracker(double least_score, Events events)
      : least_score_(least_score), events_(std::move(events)) {}

  /// The block is the last that the writer has had.
  void take(const FlowBlock& block, const AlertWriter& writer);
  void close_all();

 private:
  using Number = std::uint64_t;  // Rises with each new entry.
  struct Entry {
    Number number;
    std::string key;
    bool is_by_victim;
    double began;
    double active;
    bool is_reported = false;
    std::uint64_t bystanders = 0;
    std::optional<std::uint64_t> watched;  // Its key in watchers_.
    Incident incident;

    bool is_over_at(double moment) const;
  };
  using Alert = AlertWriter::Alert;

  void add(const FlowBlock& block, const AlertWriter& writer, const Alert& alert);
  void add_quiet(const FlowKeys& keys, const std::string_view* texts);
  void watch(Entry& entry, Behaviour behaviour, const FlowKeys& keys);
  Entry* find(const std::string& key);
  Entry* find_home(const Alert& alert, const std::string_view* texts);
  Entry* scan_behind(const std::string_view* texts);
  bool is_related(const Entry& entry, double since, const std::string_view* texts) const;
  Entry& start(const std::string& key, std::string_view kind, bool is_by_victim);
  std::vector<Number>& newcomers_at(const std::string& victim_key);
  void absorb(Entry& whole, std::span<const Number> parts);
  void report_if_due(Entry& entry);
  void close(Entry& entry);
  void close_if(const std::function<bool(const Entry&)>& is_done);
  void make_room();

  double least_score_;
  Events events_;
  ElapsedTime clock_;
  double moment_ = 0;  // Of the flow at hand.
  double next_sweep_ = -HUGE_VAL;
  Number next_number_ = 0;
  std::map<Number, Entry> open_;
  std::unordered_map<std::string, Number> by_key_;
  // Few of a slow attack's flows raise an alert. So a scan watches the hash of its source for the
  // others, and a beacon or an upload that of its pair.
  std::unordered_multimap<std::uint64_t, Entry*> watchers_;
  // For a victim's key, the entries by source that lately began with a flow to it.
  std::unordered_map<std::string, std::vector<Number>> newcomers_;
};

}  // namespace schuss::detect
