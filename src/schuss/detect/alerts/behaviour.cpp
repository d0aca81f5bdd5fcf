#include "schuss/detect/alerts/behaviour.h"

#include <algorithm>

namespace schuss::detect {
namespace {

// An odd size below this is no upload.
constexpr double kLeastUploadBytes = 1e6;

// Host counts, by the start of their names.
constexpr std::pair<std::string_view, Behaviour> kCountSigns[] = {
    {"source_flows", Behaviour::kBurst},  {"source_hosts", Behaviour::kScan},
    {"source_ports", Behaviour::kScan},   {"source_new", Behaviour::kScan},
    {"source_bytes", Behaviour::kUpload}, {"pair_", Behaviour::kBeacon},
    {"destination_", Behaviour::kFlood}};

}  // namespace

std::string_view name_of(Behaviour behaviour) {
  return kBehaviourNames[static_cast<std::size_t>(std::min(behaviour, Behaviour::kBurst))];
}

bool is_spread(double flows, double targets) { return targets >= 10 && flows <= 4 * targets; }

BehaviourSigns::BehaviourSigns(const FlowSchema& schema) : signs_(schema.number_count()) {
  for (std::size_t field = 0; field < schema.numbers.size(); ++field) {
    if (kSentBytesColumns.has_ending_of(usual_column_name(schema.numbers[field]))) {
      signs_[field] = Behaviour::kUpload;
    }
  }
  for (std::size_t field = schema.numbers.size(); field < signs_.size(); ++field) {
    const std::string name = schema.field_name(field);
    for (const auto& [start, sign] : kCountSigns) {
      if (name.starts_with(start)) signs_[field] = sign;
    }
    if (name == "source_flows_60s") flows_ = field;
    if (name == "source_hosts_60s") hosts_ = field;
    if (name == "source_ports_60s") ports_ = field;
  }
}

Behaviour BehaviourSigns::behaviour_of(std::span<const std::uint32_t> reasons,
                                       const double* numbers, bool is_reply) const {
  using enum Behaviour;
  for (const std::size_t field : reasons) {
    const Behaviour sign = field < signs_.size() ? signs_[field] : kUnusual;
    if (sign == kUnusual) continue;
    if (sign == kUpload && (is_reply || !(numbers[field] >= kLeastUploadBytes))) continue;
    // A quick scan is also many flows from its source and, if it is of ports, to its destination.
    const bool is_scan = (sign >= kBurst && is_spread(numbers[flows_], numbers[ports_])) ||
                         (sign == kBurst && is_spread(numbers[flows_], numbers[hosts_]));
    return is_scan ? kScan : sign;
  }
  return kUnusual;
}

}  // namespace schuss::detect
