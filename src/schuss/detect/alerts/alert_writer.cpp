#include "schuss/detect/alerts/alert_writer.h"

#include <fmt/compile.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "schuss/base/text.h"

namespace schuss::detect {
namespace {

constexpr std::string_view kUnknownKind = "unknown";

template <std::size_t kBytes>
void copy_both_ends(std::string_view piece, char* to) {
  const std::size_t last = piece.size() - kBytes;
  std::memcpy(to, piece.data(), kBytes);
  std::memcpy(to + last, piece.data() + last, kBytes);
}

// Pieces are short, and two words that overlap copy one sooner than a call could.
[[gnu::always_inline]] inline void put(std::string_view piece, Text& out) {
  const std::size_t size = out.size();
  out.resize(size + piece.size());
  char* const to = out.data() + size;
  if (piece.size() >= 16 && piece.size() <= 32) return copy_both_ends<16>(piece, to);
  if (piece.size() >= 8 && piece.size() < 16) return copy_both_ends<8>(piece, to);
  piece.copy(to, piece.size());
}

template <class Integer>
void append_integer(Integer number, Text& out) {
  const fmt::format_int digits(number);
  put({digits.data(), digits.size()}, out);
}

void append_number(double number, Text& out) {
  if (std::isnan(number)) return put("null", out);
  if (std::abs(number) < 0x1p53) {
    const auto whole = static_cast<std::int64_t>(number);
    if (static_cast<double>(whole) == number) return append_integer(whole, out);
  }
  char digits[32];
  put({digits, fmt::format_to(digits, FMT_COMPILE("{}"), number)}, out);
}

bool is_plain_decimal(std::string_view cell) {
  const auto are_digits = [](std::string_view part) {
    return !part.empty() && std::ranges::all_of(part, [](char c) { return c >= '0' && c <= '9'; });
  };
  const std::string_view whole = cell.substr(0, cell.find('.'));
  return are_digits(whole) && (whole.size() == 1 || whole[0] != '0') &&
         (whole.size() == cell.size() || are_digits(cell.substr(whole.size() + 1)));
}

std::string json_string(std::string_view text) {
  Text quoted;
  append_string(text, quoted);
  return fmt::to_string(quoted);
}

}  // namespace

void append_string(std::string_view text, Text& out) {
  const auto needs_escape = [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; };
  out.push_back('"');
  if (std::ranges::none_of(text, [&](unsigned char c) { return needs_escape(c) || c >= 0x7f; })) {
    put(text, out);
  } else {
    for (const char c : as_utf8(text)) {
      needs_escape(c) || c == 0x7f ? put(fmt::format("\\u{:04x}", int{c}), out) : out.push_back(c);
    }
  }
  out.push_back('"');
}

void append_cell(std::string_view cell, Text& out) {
  is_plain_decimal(cell) ? put(cell, out) : append_string(cell, out);
}

void append_score(float score, Text& out) {
  const auto thousandths = static_cast<std::uint64_t>(std::clamp(score * 1000.0, 0.0, 1e18)) + 1;
  append_integer(thousandths / 1000, out);
  const std::size_t point = out.size();
  append_integer(1000 + thousandths % 1000, out);
  out[point] = '.';
}

void append_time(double time, Text& out) {
  const std::int64_t micros = std::llround(time * 1e6);
  if (micros < 0) out.push_back('-');
  append_integer(std::abs(micros) / 1'000'000, out);
  if (micros % 1'000'000 == 0) return;
  const std::size_t point = out.size();
  append_integer(1'000'000 + std::abs(micros) % 1'000'000, out);
  out[point] = '.';
  while (out[out.size() - 1] == '0') out.resize(out.size() - 1);
}

AlertWriter::AlertWriter(const Detector& detector, const AllowList& allow_list)
    : detector_(detector),
      allow_list_(allow_list),
      direction_(detector.schema.direction_category()),
      signs_(detector.schema),
      scorer_(detector),
      traffic_(detector),
      starts_(detector.encoder.field_starts()),
      usual_values_(detector.mixture.components * detector.schema.field_count()) {
  for (std::size_t role = 0; role < kLabel; ++role) {
    role_keys_.push_back(fmt::format(",\"{}\":", kRoleFacts[role].key));
  }
  for (const Kind& kind : detector.kinds) {
    const std::string name = json_string(kinds_.empty() ? kUnknownKind : kind.name);
    kinds_.push_back(fmt::format(R"(,"kind":{},"reasons":[)", name));
  }
  for (std::size_t field = 0; field < detector.schema.field_count(); ++field) {
    const std::string name = json_string(detector.schema.field_name(field));
    fields_.push_back(fmt::format(R"({{"field":{},"value":)", name));
  }
}

void AlertWriter::write(const FlowBlock& block, bool names_file) {
  opening_ =
      names_file ? fmt::format(R"({{"file":{},"line":)", json_string(block.file)) : R"({"line":)";
  text_.clear();
  alerts_.clear();
  allowed_ = 0;
  traffic_.clear();
  scorer_.score(block, [&](std::size_t flow, const Verdict& verdict) {
    const std::size_t earlier = alerts_.size();
    if (verdict.score > detector_.threshold.score) append_alert(block, flow, verdict);
    traffic_.add(verdict, alerts_.size() > earlier);
  });
}

void AlertWriter::append_alert(const FlowBlock& block, std::size_t flow, const Verdict& verdict) {
  const std::string_view* const texts = block.texts_of(flow);
  const std::span<const std::uint32_t> reasons = scorer_.reasons(flow);
  const bool is_reply = direction_ && texts[kRoles + *direction_] == kReply;
  Alert alert = {flow, verdict.score, kUnknownKind,
                 signs_.behaviour_of(reasons, block.numbers_of(flow), is_reply)};
  alert.incident_kind = name_of(alert.behaviour);
  if (verdict.likely_kind > 0) {
    alert.kind = alert.incident_kind = detector_.kinds[verdict.likely_kind].name;
  }
  if (allow_list_.allows(
          {texts[kSource], texts[kDestination], texts[kDestinationPort], alert.incident_kind})) {
    ++allowed_;
    return;
  }

  const std::size_t start = text_.size();
  put(opening_, text_);
  append_integer(block.first_line + block.lines[flow], text_);
  if (const std::optional<double> time = block.time_of(flow)) {
    put(role_keys_[kTime], text_);
    append_time(*time, text_);
  }
  for (std::size_t role = kId; role < kLabel; ++role) {
    if (texts[role].empty()) continue;
    put(role_keys_[role], text_);
    // An id stays text, since many readers of JSON would round a long number.
    const bool is_name = role == kId || role == kSource || role == kDestination;
    is_name ? append_string(texts[role], text_) : append_cell(texts[role], text_);
  }
  if (is_reply) put(",\"reply\":true", text_);
  put(",\"score\":", text_);
  append_score(verdict.score, text_);
  put(kinds_[verdict.likely_kind], text_);
  for (const std::uint32_t field : reasons) {
    const std::size_t before = text_.size();
    append_reason(block, flow, field);
    put(usual_value(verdict.component, field), text_);
    alert.reasons[alert.reason_count++] = {field, {before, text_.size() - 1 - before}};
  }
  text_.resize(text_.size() - 1);  // The last reason's comma.
  put("]}\n", text_);
  alert.line = {start, text_.size() - start};
  alerts_.push_back(alert);
}

void AlertWriter::append_reason(const FlowBlock& block, std::size_t flow, std::size_t field) {
  put(fields_[field], text_);
  if (field >= block.number_count) {
    const std::string_view value = block.texts_of(flow)[kRoles + field - block.number_count];
    return append_string(value.empty() ? "-" : value, text_);
  }
  const double value = block.numbers_of(flow)[field];
  append_number(field < detector_.schema.numbers.size() ? value : std::round(value), text_);
}

// A number's geometric mean in the component, near enough, or a category's commonest value there.
const std::string& AlertWriter::usual_value(std::size_t component, std::size_t field) {
  std::string& piece = usual_values_[component * fields_.size() + field];
  if (!piece.empty()) return piece;
  const FlowEncoder& encoder = detector_.encoder;
  const float* const means = &detector_.mixture.means[component * starts_.back() + starts_[field]];
  Text value;
  if (field < encoder.centres.size()) {
    const std::string rounded = fmt::format("{:.3g}", detector_.usual_number(component, field));
    append_number(to_number(rounded).value_or(0), value);
  } else {
    const auto& values = encoder.vocabularies[field - encoder.centres.size()].values();
    const auto code = std::max_element(means, means + values.size() + 1) - means;
    const std::string_view usual = code == 0 ? "(rare values)" : std::string_view(values[code - 1]);
    append_string(usual.empty() ? "-" : usual, value);
  }
  return piece = fmt::format(",\"usual\":{}}},", fmt::to_string(value));
}

}  // namespace schuss::detect
