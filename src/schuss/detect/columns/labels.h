#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "schuss/detect/detector.h"
#include "schuss/detect/logs/flow_stream.h"

namespace schuss::detect {

/// Numbers the kinds that labels name, in order of appearance after the known ones. 0 is benign.
class KindNumbers {
 public:
  KindNumbers(const FlowSchema& schema, const FlowOptions& options, std::span<const Kind> known);

  /// Nothing for a flow without a label.
  std::optional<std::uint32_t> kind_of(const FlowBlock& block, std::size_t row);

  const std::vector<std::string>& names() const { return names_; }
  /// Whether any flow so far had a label.
  bool has_labels() const { return has_labels_; }
  /// The error for flows of which none was benign.
  Error no_benign_flows(const FlowSource& source) const;

 private:
  std::optional<std::uint32_t> look_up(std::string_view label, std::string_view detail);

  std::vector<std::string> benign_;  // Patterns, as are the next.
  std::vector<std::string> unlabelled_;
  std::vector<std::string> names_ = {"benign"};
  std::map<std::string, std::uint32_t> numbers_;  // By loose spelling.
  std::unordered_map<std::string, std::optional<std::uint32_t>> known_cells_;
  std::string cells_;
  bool has_labels_ = false;
};

}  // namespace schuss::detect
