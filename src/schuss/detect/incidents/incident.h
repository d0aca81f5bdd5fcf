// Alerts that belong together, summed up.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "schuss/base/json.h"
#include "schuss/detect/alerts/alert_writer.h"
#include "schuss/detect/incidents/tallies.h"

namespace schuss::detect {

/// Some flows' number and endpoints.
struct FlowTally {
  std::uint64_t flows = 0;
  ValueTally sources;
  ValueTally destinations;
  ValueTally ports;

  /// `texts` are a flow's, by role.
  void add(const std::string_view* texts);
  void merge(const FlowTally& other);
};

class Incident {
 public:
  /// Takes an alert from the last block that the writer has had.
  void add(const FlowBlock& block, const AlertWriter& writer, const AlertWriter::Alert& alert);
  /// Takes a flow that is part of it but raised no alert. It counts once another alert follows.
  void add_quiet(const std::string_view* texts) { pending_.add(texts); }
  void merge(const Incident& other);

  /// log(sum of exp(score)) over its alerts. Ten times as many add as much as one being ten times
  /// as rare, so that a long run of mild alerts does not bury a single grave one.
  double score() const { return score_; }
  void lower_score(double amount) { score_ -= amount; }
  /// The field that weighs most over its alerts.
  std::uint32_t main_reason() const;
  /// It follows from the first alert, so the same log gives the same ids in each run.
  const std::string& id() const { return id_; }
  std::uint64_t flows() const { return tally_.flows; }
  double first() const { return samples_[kFirst].time; }
  double last() const { return samples_[kLast].time; }
  const ValueTally& destinations() const { return tally_.destinations; }
  const ValueTally& ports() const { return tally_.ports; }
  const Activity& activity() const { return activity_; }

  /// As in "scan from 10.0.0.9 to 200 hosts, port 22".
  std::string summary() const;
  Json to_json() const;

  /// What its alerts showed or, where they were only unusual, what it shows as a whole.
  std::string_view kind() const;
  void set_kind(std::string_view kind) { kind_ = kind; }

 private:
  enum { kFirst, kWorst, kLast };
  struct Sample {
    double time = NAN;
    float score = 0;
    std::string line;
  };
  struct Reason {
    std::uint32_t field;
    std::uint64_t alerts = 0;
    double weight = 0;
    float score = -HUGE_VALF;  // Of the alert that the text is from.
    std::string text;
  };

  void add_score(double score);
  void add_sample(double time, float score, std::string_view line);
  void add_reason(const Reason& more, std::string_view text);

  std::string kind_;
  std::string id_;
  double score_ = -HUGE_VAL;
  std::uint64_t alerts_ = 0;
  FlowTally tally_;
  FlowTally pending_;
  Activity activity_;
  std::array<Sample, 3> samples_;
  std::vector<Reason> reasons_;
};

}  // namespace schuss::detect
