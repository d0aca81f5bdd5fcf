// Alerts as lines of JSON.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <vector>

#include "schuss/detect/alerts/allow_list.h"
#include "schuss/detect/alerts/behaviour.h"
#include "schuss/detect/model/drift.h"
#include "schuss/detect/model/scorer.h"

namespace schuss::detect {

using Text = fmt::memory_buffer;

/// Any bytes as a JSON string.
void append_string(std::string_view text, Text& out);
/// As it was written if JSON allows that number, and otherwise as a string.
void append_cell(std::string_view cell, Text& out);
/// To three decimals, and upwards, so that it is never shown under the threshold. It stays finite.
void append_score(float score, Text& out);
/// Seconds, to the microsecond.
void append_time(double time, Text& out);

/// Scores blocks and writes their alerts, on one thread. The detector and the list must outlive it.
class AlertWriter {
 public:
  struct Place {
    std::size_t start;
    std::size_t size;
  };
  struct Reason {
    std::uint32_t field;
    Place place;
  };
  struct Alert {
    std::size_t flow;
    float score;
    std::string_view kind;
    Behaviour behaviour;
    std::string_view incident_kind;  ///< The learnt attack, or else the behaviour.
    Place line;
    std::array<Reason, FlowScorer::kMostReasons> reasons;
    std::size_t reason_count;
  };

  AlertWriter(const Detector& detector, const AllowList& allow_list);

  /// With `names_file`, each alert says which file its line is in.
  void write(const FlowBlock& block, bool names_file);

  /// Of the last block.
  std::string_view text() const { return {text_.data(), text_.size()}; }
  std::string_view text_of(Place place) const { return text().substr(place.start, place.size); }
  const std::vector<Alert>& alerts() const { return alerts_; }
  /// The flows that would be alerts but for the list.
  std::size_t allowed() const { return allowed_; }
  const TrafficTally& traffic() const { return traffic_; }

 private:
  void append_alert(const FlowBlock& block, std::size_t flow, const Verdict& verdict);
  void append_reason(const FlowBlock& block, std::size_t flow, std::size_t field);
  const std::string& usual_value(std::size_t component, std::size_t field);

  const Detector& detector_;
  const AllowList& allow_list_;
  std::optional<std::size_t> direction_;  // Its place among the categories.
  BehaviourSigns signs_;
  FlowScorer scorer_;
  TrafficTally traffic_;
  std::vector<std::size_t> starts_;
  // Pieces of JSON that many alerts share.
  std::string opening_;
  std::vector<std::string> role_keys_;
  std::vector<std::string> kinds_;
  std::vector<std::string> fields_;
  std::vector<std::string> usual_values_;  // [component][field], made when first needed.

  Text text_;
  std::vector<Alert> alerts_;
  std::size_t allowed_ = 0;
};

}  // namespace schuss::detect
