// An intrusion detector, and the file that stores it.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "schuss/detect/model/classifier.h"
#include "schuss/detect/model/count_evidence.h"
#include "schuss/detect/model/novelty.h"
#include "schuss/detect/model/shallow_network.h"
#include "schuss/io/array/safetensors.h"

namespace schuss::detect {

/// Benign traffic, or one kind of attack.
struct Kind {
  std::string name;
  std::uint64_t seen = 0;  ///< Flows of this kind that training has read, less bursts.
  FlowValues sample;       ///< A random sample of them.
};

/// A flow raises an alert if its score is above the threshold.
struct Threshold {
  float score = 0;
  double false_alarm_rate = 0;
  std::uint64_t flows = 0;     ///< The benign flows that it was set on.
  bool is_calibrated = false;  ///< Whether those came apart from the training data.

  /// The lowest that fresh flows like these exceed with a chance of at most `rate`.
  static Threshold for_budget(std::vector<float> benign_scores, double rate);
  /// Says so if the flows were too few to meet the budget closely.
  std::optional<std::string> caveat() const;
};

struct Detector {
  FlowSchema schema;
  FlowEncoder encoder;
  Mixture mixture;
  SurpriseScale surprise;
  /// It has no parameters in a detector that has seen no attack.
  std::variant<ShallowNetwork, Classifier> classifier;
  Threshold threshold;
  /// The classifier's classes, benign first. Their samples keep an update from forgetting them.
  std::vector<Kind> kinds;
  CountLevels levels;  ///< Empty if the mixture judges the host counts, or if there are none.
  /// [attack][component]: about the highest cost that the attack had there in training, or -1. A
  /// network is sure of itself even far from its data, so it may name no flow that lies beyond.
  /// Detectors from schuss 0.1 have none, and name any attack that is more likely than not.
  std::vector<float> reaches;

  bool knows_attacks() const { return kinds.size() > 1; }
  /// A number's geometric mean in a component, near enough, or a host count's ceiling.
  double usual_number(std::size_t component, std::size_t number) const;
};

bool is_detector(const Safetensors& file);
/// The bytes of a model file. They hold no address, time or id of any flow.
std::string encode_detector(const Detector& detector);
/// Checks everything, and throws Error.
Detector decode_detector(const Safetensors& file);

}  // namespace schuss::detect
