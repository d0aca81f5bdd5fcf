#include "schuss/detect/columns/labels.h"

#include <fnmatch.h>

#include <algorithm>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/base/unicode.h"
#include "schuss/data/cell_values.h"

namespace schuss::detect {
namespace {

std::string label_key(std::string_view label) {
  const std::optional<double> number = to_number(label);
  return number ? fmt::format("{}", *number) : folded(tidy_label(label));
}

// A pattern is a label's key, or has a * and is matched as a shell would.
bool matches_any(std::span<const std::string> patterns, const std::string& key) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return pattern == key || (pattern.find('*') != pattern.npos &&
                              fnmatch(pattern.c_str(), key.c_str(), FNM_NOESCAPE) == 0);
  });
}

}  // namespace

KindNumbers::KindNumbers(const FlowSchema& schema, const FlowOptions& options,
                         std::span<const Kind> known)
    : benign_(options.benign.value_or(schema.benign)),
      unlabelled_(format_named(schema.format).unlabelled.names()) {
  std::ranges::transform(unlabelled_, unlabelled_.begin(), label_key);
  std::ranges::transform(benign_, benign_.begin(), label_key);
  for (std::uint32_t kind = 1; kind < known.size(); ++kind) {
    names_.push_back(known[kind].name);
    numbers_[label_key(known[kind].name)] = kind;
  }
}

std::optional<std::uint32_t> KindNumbers::kind_of(const FlowBlock& block, std::size_t row) {
  constexpr std::size_t kMostRemembered = 1 << 14;
  const std::string_view* const texts = block.texts_of(row);
  cells_.assign(texts[kLabel]).append(1, '\n').append(texts[kKind]);
  if (const auto found = known_cells_.find(cells_); found != known_cells_.end())
    return found->second;
  const std::optional<std::uint32_t> kind = look_up(texts[kLabel], texts[kKind]);
  has_labels_ = has_labels_ || kind;
  if (known_cells_.size() < kMostRemembered) known_cells_[cells_] = kind;
  return kind;
}

std::optional<std::uint32_t> KindNumbers::look_up(std::string_view label, std::string_view detail) {
  const std::string key = label_key(label);
  if (matches_any(benign_, key)) return 0;
  // A kind that the detector already has stays one, whatever its name.
  const auto says_nothing = [&](std::string_view text) {
    return spells_missing(text) || (kNoLabels.has(text) && !numbers_.contains(label_key(text)));
  };
  if (says_nothing(label) || matches_any(unlabelled_, key)) return std::nullopt;
  std::string name = tidy_label(says_nothing(detail) ? label : detail);
  if (std::ranges::count(kAttackFlags.names(), label_key(name)) > 0) name = "attack";
  const auto [place, is_new] = numbers_.emplace(label_key(name), names_.size());
  if (is_new) names_.push_back(name);
  if (names_.size() > limits::kAttackKinds + 1) {
    throw Error(
        "the labels name more than the limit of {} kinds of attack, such as {}; check --label",
        with_commas(limits::kAttackKinds), quote(name));
  }
  return place->second;
}

Error KindNumbers::no_benign_flows(const FlowSource& source) const {
  if (!has_labels_) return Error("{} has no flows", source.name());
  std::vector<std::string> shown;
  for (std::size_t kind = 1; kind < std::min<std::size_t>(names_.size(), 9); ++kind) {
    shown.push_back(quote(names_[kind]));
  }
  return Error(
      "no flow of {} is labelled {}; its labels include {}. Name the benign ones with --benign, "
      "where * stands for any text",
      source.name(), printable(join(benign_, " or ")), join(shown, ", "));
}

}  // namespace schuss::detect
