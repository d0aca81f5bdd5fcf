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

class Incident {
 public:
  /// Takes an alert from the last block that the writer has had.
  void add(const FlowBlock& block, const AlertWriter& writer, const AlertWriter::Alert& alert);
  void merge(const Incident& other);

  /// log(sum of exp(score)) over its alerts. Ten times as many add as much as one being ten times
  /// as rare, so that a long run of mild alerts does not bury a single grave one.
  double score() const { return score_; }
  /// It follows from the first alert, so the same log gives the same ids in each run.
  const std::string& id() const { return id_; }
  std::uint64_t flows() const { return flows_; }
  double first() const { return samples_[kFirst].time; }
  double last() const { return samples_[kLast].time; }
  const ValueTally& destinations() const { return destinations_; }
  const ValueTally& ports() const { return ports_; }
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
    std::uint64_t flows = 0;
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
  std::uint64_t flows_ = 0;
  ValueTally sources_;
  ValueTally destinations_;
  ValueTally ports_;
  Activity activity_;
  std::array<Sample, 3> samples_;
  std::vector<Reason> reasons_;
};

}  // namespace schuss::detect
