// Alerts as lines of JSON.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <vector>

#include "schuss/detect/model/scorer.h"

namespace schuss::detect {

using Text = fmt::memory_buffer;

/// Any bytes as a JSON string.
void append_string(std::string_view text, Text& out);
/// As it was written if JSON allows that number, and otherwise as a string.
void append_cell(std::string_view cell, Text& out);
/// To three decimals, and upwards, so that it is never shown under the threshold. It stays finite.
void append_score(float score, Text& out);

/// Scores blocks and writes their alerts, on one thread. The detector must outlive it.
class AlertWriter {
 public:
  struct Alert {
    std::size_t flow;
    float score;
    std::string_view kind;
    std::size_t start;  ///< Of its line in the text.
    std::size_t size;
  };

  explicit AlertWriter(const Detector& detector);

  /// With `names_file`, each alert says which file its line is in.
  void write(const FlowBlock& block, bool names_file);

  /// Of the last block.
  std::string_view text() const { return {text_.data(), text_.size()}; }
  const std::vector<Alert>& alerts() const { return alerts_; }

 private:
  void append_alert(const FlowBlock& block, std::size_t flow, const Verdict& verdict);
  void append_reason(const FlowBlock& block, std::size_t flow, std::size_t field);
  const std::string& usual_value(std::size_t component, std::size_t field);

  const Detector& detector_;
  FlowScorer scorer_;
  std::vector<std::size_t> starts_;
  // Pieces of JSON that many alerts share.
  std::string opening_;
  std::vector<std::string> role_keys_;
  std::vector<std::string> kinds_;
  std::vector<std::string> fields_;
  std::vector<std::string> usual_values_;  // [component][field], made when first needed.

  Text text_;
  std::vector<Alert> alerts_;
};

}  // namespace schuss::detect
