#include "schuss/detect/columns/schema.h"

#include <algorithm>

#include "schuss/base/text.h"
#include "schuss/detect/columns/column_kinds.h"
#include "schuss/detect/logs/host_counts.h"
#include "schuss/io/table/layout.h"

namespace schuss::detect {
namespace {

class ColumnFinder {
 public:
  ColumnFinder(const FlowHead& head, const FlowSchema& schema) : names_(head.table.names) {
    const bool is_as_trained = head.format->is_known() && head.format->name == schema.format;
    if (!head.has_names || (!schema.layout.has_header && !is_as_trained)) name_by_position(schema);
    std::ranges::transform(names_, names_.begin(), usual_column_name);
  }

  std::optional<std::size_t> find(const std::string& name) const {
    const std::string usual = usual_column_name(name);
    if (const auto exact = place_among(names_, usual)) return exact;
    const std::size_t place = name.empty() ? names_.size() : match_names({&usual, 1}, names_)[0];
    return place < names_.size() ? std::optional(place) : std::nullopt;
  }

 private:
  // With another width, no column is found. Labels that were given beside the flows come last,
  // under their own name, wherever training had them.
  void name_by_position(const FlowSchema& schema) {
    const bool ends_with_labels = !names_.empty() && names_.back() == "label";
    const std::size_t width = names_.size() - ends_with_labels;
    std::vector<FileLayout::Field> fields = schema.layout.fields;
    if (width < fields.size()) std::erase_if(fields, [](auto& f) { return f.is_label(); });
    std::fill_n(names_.begin(), width, "");
    if (width != fields.size()) return;
    std::ranges::transform(fields, names_.begin(), &FileLayout::Field::name);
  }

  std::vector<std::string> names_;
};

[[noreturn]] void refuse(const FlowHead& head, const FlowSchema& schema,
                         std::vector<std::string> absent) {
  std::ranges::transform(absent, absent.begin(), quote);
  std::string cause;
  if (!head.has_names) {
    cause = fmt::format("; it has no header and {} columns, and the training data had {}",
                        head.table.names.size(), schema.layout.fields.size());
  } else if (head.format->name != schema.format) {
    cause = fmt::format("; its layout is {}, and the model's is {}", head.format->name,
                        printable(schema.format));
  }
  throw Error("{} lacks columns that the model needs: {}{}. Train a model on flows like these",
              head.file, join(absent, ", "), cause);
}

}  // namespace

std::optional<std::size_t> place_among(std::span<const std::string> names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional<std::size_t>(found - names.begin());
}

std::optional<std::size_t> FlowSchema::sent_bytes_number() const {
  return sent_bytes.empty() ? std::nullopt : place_among(numbers, sent_bytes);
}

std::optional<std::size_t> FlowSchema::direction_category() const {
  return place_among(categories, kDirection);
}

std::size_t FlowSchema::host_count_fields() const {
  if (!counts_hosts) return 0;
  return kHostCountNames.size() + (counts_hours ? kHourCountNames.size() : 0);
}

std::string FlowSchema::field_name(std::size_t field) const {
  if (field < numbers.size()) return numbers[field];
  if (field >= number_count()) return categories[field - number_count()];
  const std::size_t count = field - numbers.size();
  return count < kHostCountNames.size() ? kHostCountNames[count]
                                        : kHourCountNames[count - kHostCountNames.size()];
}

Binding bind_columns(const FlowHead& head, const FlowSchema& schema, const FlowOptions& reading) {
  const ColumnFinder finder(head, schema);
  std::vector<std::string> absent;
  const auto need = [&](const std::string& name) {
    const std::optional<std::size_t> place = finder.find(name);
    if (!place && std::ranges::count(absent, name) == 0) absent.push_back(name);
    return place.value_or(0);
  };

  Binding binding;
  for (std::size_t role = 0; role < kRoles; ++role) {
    const std::string& name = schema.roles[role];
    std::optional<std::size_t> place = finder.find(name);
    if (!place) place = find_role(role, head.table.names);
    if (!place && role == kTime && !name.empty()) place = find_times(head);
    const bool counted = schema.counts_hosts && role != kId && role != kSourcePort && role < kLabel;
    const bool paired = schema.direction_category() && role >= kSource && role <= kDestinationPort;
    if (!place && (paired || (counted && !name.empty()))) need(name);
    binding.texts.push_back(place);
  }
  for (const std::string& name : schema.numbers) binding.numbers.push_back(need(name));
  for (const std::string& name : schema.categories) {
    binding.texts.push_back(name == kDirection ? std::nullopt : std::optional(need(name)));
  }
  if (!absent.empty()) refuse(head, schema, std::move(absent));

  const auto& [label, id] = std::tie(reading.table.label, reading.table.id);
  std::optional<std::size_t>& label_place = binding.texts[kLabel];
  // A column that training took for a feature has no role, whatever its name.
  const auto categories = std::span(binding.texts).subspan(kRoles);
  for (std::size_t role = 0; role < kRoles; ++role) {
    std::optional<std::size_t>& place = binding.texts[role];
    if (!schema.roles[role].empty() || role == kDestinationPort) continue;
    if (std::count(binding.numbers.begin(), binding.numbers.end(), place) +
            std::ranges::count(categories, place) >
        0) {
      place.reset();
    }
  }
  binding.texts[kEvent] = finder.find(std::string(head.format->event_key));
  if (!label_place) label_place = binding.texts[kKind];
  if (label == "none") {
    label_place.reset();
  } else if (label) {
    label_place = find_column(head.file, head.table, "label", *label);
  }
  if (id) binding.texts[kId] = find_column(head.file, head.table, "id", *id);
  return binding;
}

}  // namespace schuss::detect
