#include "schuss/detect/model/rare_groups.h"

#include <algorithm>
#include <map>

#include "schuss/base/text.h"
#include "schuss/train/trainer.h"

namespace schuss::detect {
namespace {

// A field, and its category's code or whether its number is above the mean.
using Trait = std::pair<std::size_t, std::size_t>;

class ClusterTraits {
 public:
  explicit ClusterTraits(const Detector& detector)
      : detector_(detector), starts_(detector.encoder.field_starts()), overall_(starts_.back()) {
    const Mixture& mixture = detector.mixture;
    for (std::size_t i = 0; i < mixture.means.size(); ++i) {
      overall_[i % overall_.size()] += mixture.shares[i / overall_.size()] * mixture.means[i];
    }
  }

  // The fields in which a cluster is farthest from the mean of all flows, in their own order.
  std::vector<Trait> traits_of(std::size_t component) const {
    constexpr std::size_t kMostTraits = 4;
    const float* const means = &detector_.mixture.means[component * overall_.size()];
    std::vector<float> distances(starts_.size() - 1);
    for (std::size_t field = 0; field < distances.size(); ++field) {
      for (std::size_t j = starts_[field]; j < starts_[field + 1]; ++j) {
        distances[field] += (means[j] - overall_[j]) * (means[j] - overall_[j]);
      }
    }
    std::vector<RowIndex> fields = all_rows(distances.size());
    std::ranges::stable_sort(fields, std::greater(), [&](RowIndex j) { return distances[j]; });
    std::vector<Trait> traits;
    for (const std::size_t field : fields) {
      if (traits.size() == kMostTraits || distances[field] == 0) break;
      const float* const first = means + starts_[field];
      const std::size_t code = std::max_element(first, means + starts_[field + 1]) - first;
      traits.emplace_back(field, is_number(field) ? *first > overall_[field] : code);
    }
    std::ranges::sort(traits);
    return traits;
  }

  FlowGroup group_of(std::size_t component) const {
    FlowGroup group = {detector_.mixture.shares[component]};
    for (const Trait& trait : traits_of(component)) {
      group.traits.emplace_back(detector_.schema.field_name(trait.first),
                                value_of(component, trait));
    }
    return group;
  }

 private:
  bool is_number(std::size_t field) const { return field < detector_.schema.number_count(); }

  std::string value_of(std::size_t component, Trait trait) const {
    const auto [field, code] = trait;
    if (is_number(field)) {
      const std::string rounded = fmt::format("{:.2g}", detector_.usual_number(component, field));
      return fmt::format("{}", to_number(rounded).value_or(0));
    }
    if (code == 0) return "(rare values)";
    const std::size_t category = field - detector_.schema.number_count();
    const std::string& value = detector_.encoder.vocabularies[category].values()[code - 1];
    return value.empty() ? "-" : value;
  }

  const Detector& detector_;
  std::vector<std::size_t> starts_;
  std::vector<float> overall_;
};

}  // namespace

std::string FlowGroup::description() const {
  std::vector<std::string> parts;
  parts.reserve(traits.size());
  for (const auto& [field, value] : traits) parts.push_back(fmt::format("{} {}", field, value));
  return join(parts, ", ");
}

FlowGroup group_of(const Detector& detector, std::size_t component) {
  return ClusterTraits(detector).group_of(component);
}

std::vector<FlowGroup> rare_groups(const Detector& detector) {
  constexpr std::size_t kMostGroups = 8;
  struct Merged {
    std::size_t largest;
    double share = 0;
    double weight = 0;
  };
  const Mixture& mixture = detector.mixture;
  if (mixture.shares.empty()) return {};
  const ClusterTraits clusters(detector);
  std::map<std::vector<Trait>, Merged> by_traits;
  for (std::size_t k = 0; k < mixture.components; ++k) {
    if (mixture.anchors[k] == k) continue;
    Merged& merged = by_traits.try_emplace(clusters.traits_of(k), Merged{k}).first->second;
    if (mixture.shares[k] > mixture.shares[merged.largest]) merged.largest = k;
    merged.share += mixture.shares[k];
    merged.weight += mixture.shares[k] * mixture.isolations[k] * mixture.isolations[k];
  }
  std::multimap<double, const Merged*, std::greater<>> by_weight;
  for (const auto& [traits, merged] : by_traits) by_weight.emplace(merged.weight, &merged);
  std::vector<FlowGroup> groups;
  for (const auto& [weight, merged] : by_weight) {
    if (groups.size() == kMostGroups) break;
    groups.emplace_back(clusters.group_of(merged->largest)).share = merged->share;
  }
  return groups;
}

}  // namespace schuss::detect
