#include "schuss/detect/logs/json_flows.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <limits>
#include <map>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/kernels/text_scan.h"

namespace schuss::detect {
namespace {

using simdjson::dom::element;
using simdjson::dom::element_type;
using simdjson::dom::object;

static_assert(simdjson::SIMDJSON_PADDING <= kernels::kTextMargin);

class LineParser {
 public:
  LineParser() {
    if (parser_.allocate(4096, limits::kJsonNesting)) throw std::bad_alloc();
  }

  /// Nothing unless the line is an object. It lasts until the next call.
  std::optional<object> parse(std::string_view line, bool has_margin) {
    object members;
    const bool failed = parser_.parse(line.data(), line.size(), !has_margin).get(members) != 0;
    return failed ? std::nullopt : std::optional(members);
  }

  /// Calls `use(name, value)` for each value that is no object, however deep it lies.
  template <class Use>
  void for_each_value(object members, const Use& use) {
    const std::size_t depth = path_.size();
    for (const auto [key, value] : members) {
      if (value.is_object()) {
        path_.append(key).push_back('.');
        for_each_value(value.get_object().value_unsafe(), use);
      } else {
        use(depth == 0 ? key : std::string_view(path_.append(key)), value);
      }
      path_.resize(depth);
    }
  }

 private:
  simdjson::dom::parser parser_;
  std::string path_;
};

bool is_other_event(object members, const FlowFormat& format) {
  std::string_view event;
  return !format.event.empty() && members[format.event_key].get(event) == 0 &&
         event != format.event;
}

std::string text_of(element value) {
  if (value.is_string()) return std::string(value.get_string().value_unsafe());
  if (value.is_bool()) return value.get_bool().value_unsafe() ? "true" : "false";
  return value.is_null() ? "" : simdjson::minify(value);
}

class JsonParser final : public FlowParser {
 public:
  explicit JsonParser(BlockBuilder& out) : plan_(*out.plan()), out_(out) {
    const ParsePlan& plan = plan_;
    const FlowFormat& format = *plan.head.format;
    const auto& [numbers, texts] = plan.binding;
    std::map<std::size_t, Key> keys;
    for (std::size_t i = 0; i < numbers.size(); ++i) keys[numbers[i]].number = i;
    for (std::size_t i = 0; i < texts.size(); ++i) {
      if (texts[i] && i != kEvent) keys[*texts[i]].texts.push_back(i);
    }
    for (std::size_t i = 0; plan.wants_other_keys && i < plan.head.table.names.size(); ++i) {
      keys.try_emplace(i);
    }
    for (auto& [column, key] : keys) {
      key.column = column;
      key.name = plan.head.table.names[column];
      key.is_feature = key.number || (!key.texts.empty() && key.texts.back() >= kRoles);
      key.is_required =
          key.is_feature && format.features.has(key.name) && !format.optional.has(key.name);
      keys_.push_back(std::move(key));
    }
  }

  void parse(std::span<char> block, std::uint32_t first, std::size_t /*count*/) override {
    std::string_view lines(block.data(), block.size());
    for (std::uint32_t line = first; !lines.empty(); ++line) {
      const std::string_view text = trim(pop_line(lines));
      if (text.empty()) continue;
      const std::optional<object> members = parser_.parse(text, true);
      if (!members) {
        out_.reject(line, fmt::format("{} is not a JSON object", quote(as_utf8(text))));
      } else if (is_other_event(*members, *plan_.head.format)) {
        out_.block().other_events.push_back(line);
      } else {
        take_flow(*members, line);
      }
    }
  }

 private:
  struct Key {
    std::string_view name;
    std::size_t column = 0;
    std::optional<std::size_t> number;
    std::vector<std::size_t> texts;
    bool is_feature = false;
    bool is_required = false;
    bool is_present = false;
  };

  // Lines have their keys in much the same order, so the search starts after the last one found.
  Key* find(std::string_view name) {
    for (std::size_t tried = 0; tried < keys_.size(); ++tried) {
      if (++next_ >= keys_.size()) next_ = 0;
      if (keys_[next_].name == name) return &keys_[next_];
    }
    return nullptr;
  }

  std::string_view kept_text(element value) {
    switch (value.type()) {
      case element_type::STRING:
        return out_.keep(out_.text_in(value.get_string().value_unsafe()));
      case element_type::DOUBLE:
        return out_.keep(value.get_double().value_unsafe());
      case element_type::INT64:  // Not through a double, which would round an id.
        return out_.keep(fmt::format_int(value.get_int64().value_unsafe()).c_str());
      default:
        return out_.keep(text_of(value));
    }
  }

  void take_flow(object members, std::uint32_t line) {
    out_.start();
    std::fill_n(out_.numbers(), plan_.number_count, std::numeric_limits<double>::quiet_NaN());
    std::fill_n(out_.texts(), plan_.binding.texts.size(), std::string_view());
    for (Key& key : keys_) key.is_present = false;
    bool rejected = false;
    parser_.for_each_value(members, [&](std::string_view name, element value) {
      Key* const key = find(name);
      if (key == nullptr && plan_.wants_other_keys) out_.block().other_keys.emplace(name);
      if (key == nullptr || rejected) return;
      key->is_present = true;
      const std::string_view text = key->texts.empty() ? "" : kept_text(value);
      for (const std::size_t i : key->texts) out_.texts()[i] = text;
      if (!key->number || value.get(out_.numbers()[*key->number]) == 0) return;
      const std::optional<double> number = out_.number_in(text_of(value), key->column, line);
      out_.numbers()[*key->number] = number.value_or(0);
      rejected = !number;
    });
    if (rejected) return;

    bool has_features = false;
    for (const Key& key : keys_) {
      if (key.is_required && !key.is_present) {
        return out_.reject(line, fmt::format("the flow lacks {}", quote(key.name)));
      }
      has_features |= key.is_feature && key.is_present;
    }
    has_features ? out_.finish(line)
                 : out_.reject(line, "the line has none of the model's features");
  }

  const ParsePlan& plan_;
  BlockBuilder& out_;
  LineParser parser_;
  std::vector<Key> keys_;
  std::size_t next_ = 0;
};

// A log may label only some of its flows, and none of the first.
std::optional<std::string> implied_label(const FlowHead& head, const FileLayout* known) {
  const std::vector<std::string>& names = head.table.names;
  if (kRoleFacts[kLabel].names.find_in(names) || kRoleFacts[kKind].names.find_in(names)) return {};
  if (known == nullptr) return head.format->is_known() ? std::optional("label") : std::nullopt;
  const auto label = std::ranges::find_if(known->fields, &FileLayout::Field::is_label);
  if (!known->has_header) return {};
  return label == known->fields.end() ? "label" : label->name;
}

// Suricata's log may start with events of other types. Each has its details under its type's name.
bool starts_as_suricata(const FlowHead& head, const HeadHints& hints) {
  const std::vector<std::string>& names = head.table.names;
  const std::optional<std::size_t> type = NameList("event_type").find_in(names);
  if (!type || !NameList("timestamp").find_in(names)) return false;
  if (hints.layout != nullptr) return hints.format == kSuricata;
  return !head.samples[*type].empty() &&
         std::ranges::all_of(head.samples[*type], [&](const std::string& event) {
           const auto is_detail = [&](auto& name) { return name.starts_with(event + '.'); };
           return event != "flow" && std::ranges::any_of(names, is_detail);
         });
}

}  // namespace

void read_json_head(FlowHead& head, std::string_view lines, const HeadHints& hints) {
  head.syntax = FlowHead::Syntax::kJson;
  head.table.has_header = true;
  std::vector<std::string>& names = head.table.names;
  std::map<std::string, std::size_t, std::less<>> places;
  const auto place_of = [&](std::string_view name) {
    const auto [place, is_new] = places.emplace(name, names.size());
    if (is_new) names.emplace_back(name);
    head.samples.resize(names.size());
    return place->second;
  };
  LineParser parser;
  const auto gather = [&](const FlowFormat& format) {
    for (std::string_view rest = lines; !rest.empty();) {
      const std::optional<object> members = parser.parse(pop_line(rest), false);
      if (!members || is_other_event(*members, format)) continue;
      parser.for_each_value(*members, [&](std::string_view name, element value) {
        const std::size_t place = place_of(name);
        std::string text = text_of(value);
        if (!head.table.is_missing(trim(text))) head.samples[place].push_back(std::move(text));
      });
    }
  };
  gather({});
  if (names.empty()) throw Error("{} starts as JSON, but no line is a whole object", head.file);

  head.format = starts_as_suricata(head, hints) ? &format_named(kSuricata) : &format_with(names);
  const FlowFormat& format = *head.format;
  std::vector<NameList> implied = {format.optional};
  if (!format.event_columns.empty()) {
    names.clear();
    places.clear();
    head.samples.clear();
    gather(format);
    if (names.empty()) implied = {format.event_columns, format.features, format.optional};
  }
  for (const NameList& list : implied) {
    for (const std::string& name : list.names()) place_of(name);
  }
  for (const std::string& key : hints.optional_keys) {
    if (match_names({&key, 1}, names)[0] == names.size()) place_of(key);
  }
  for (const FlowRole role : {kSource, kDestination}) {
    const std::optional<std::size_t> place = find_role(role, names);
    if (place && !ipv6_twin(names[*place]).empty()) place_of(ipv6_twin(names[*place]));
  }
  if (const auto label = implied_label(head, hints.layout)) place_of(*label);
}

std::unique_ptr<FlowParser> make_json_parser(BlockBuilder& builder) {
  return std::make_unique<JsonParser>(builder);
}

}  // namespace schuss::detect
