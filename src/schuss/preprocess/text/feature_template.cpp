#include "schuss/preprocess/text/feature_template.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "schuss/base/error.h"
#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/base/unicode.h"

namespace schuss {
namespace {

using View = FeatureTemplate::View;

// Affixes ignore case, which the shapes tell, so that "Running" and "RUNNING" learn from "running".
constexpr std::string_view kWordPatterns = R"(Ubias
Uword:%x[0,0]
Uw-2:%lower[-2,0]
Uw-1:%lower[-1,0]
Uw:%lower[0,0]
Uw+1:%lower[1,0]
Uw+2:%lower[2,0]
Uww-1:%lower[-1,0]/%lower[0,0]
Uww+1:%lower[0,0]/%lower[1,0]
Ushape-1:%shape[-1,0]
Ushape:%shape[0,0]
Ushape+1:%shape[1,0]
Ushapes-1:%shape[-1,0]/%shape[0,0]
Ushapes+1:%shape[0,0]/%shape[1,0]
Ulength:%length[0,0]
Ushapelength:%shape[0,0]/%length[0,0]
Uprefix1:%lowerprefix1[0,0]
Uprefix2:%lowerprefix2[0,0]
Uprefix3:%lowerprefix3[0,0]
Uprefix4:%lowerprefix4[0,0]
Usuffix1:%lowersuffix1[0,0]
Usuffix2:%lowersuffix2[0,0]
Usuffix3:%lowersuffix3[0,0]
Usuffix4:%lowersuffix4[0,0]
Usuffix5:%lowersuffix5[0,0]
Usuffix3-1:%lowersuffix3[-1,0]
Usuffix3+1:%lowersuffix3[1,0]
B
)";

constexpr std::string_view kColumnPatterns = R"(U{0}a:%x[-2,{0}]
U{0}b:%x[-1,{0}]
U{0}c:%x[0,{0}]
U{0}d:%x[1,{0}]
U{0}e:%x[2,{0}]
U{0}ab:%x[-2,{0}]/%x[-1,{0}]
U{0}bc:%x[-1,{0}]/%x[0,{0}]
U{0}cd:%x[0,{0}]/%x[1,{0}]
U{0}de:%x[1,{0}]/%x[2,{0}]
U{0}abc:%x[-2,{0}]/%x[-1,{0}]/%x[0,{0}]
U{0}bcd:%x[-1,{0}]/%x[0,{0}]/%x[1,{0}]
U{0}cde:%x[0,{0}]/%x[1,{0}]/%x[2,{0}]
U{0}bw:%x[-1,{0}]/%lower[0,0]
U{0}wd:%lower[0,0]/%x[1,{0}]
)";

// Longer words are rare, and alike.
constexpr std::size_t kLongestLength = 9;

std::optional<View> view_named(std::string_view name) {
  if (name == "x") return View{View::Kind::kCell};
  if (name == "length") return View{View::Kind::kLength};
  if (name == "shape") return View{View::Kind::kShape};
  const bool lower = name.starts_with("lower");
  if (lower) name.remove_prefix(5);
  if (lower && name.empty()) return View{View::Kind::kCell, lower};
  if (!name.starts_with("prefix") && !name.starts_with("suffix")) return std::nullopt;
  const std::uint64_t characters = to_unsigned(name.substr(6)).value_or(0);
  if (characters == 0) return std::nullopt;
  return View{name[0] == 'p' ? View::Kind::kPrefix : View::Kind::kSuffix, lower, characters};
}

bool continues_character(char byte) { return (byte & 0xc0) == 0x80; }

// A for capitals, a for small letters, u for other letters and 0 for digits, once for each run.
void write_shape(std::string_view cell, std::string& shape) {
  constexpr std::array<std::string_view, Character::kOther> kMarks = {"A", "a", "u", "0", ""};
  while (!cell.empty()) {
    const auto [bytes, kind] = take_character(cell);
    const std::string_view mark = kind == Character::kOther ? bytes : kMarks[kind];
    if (!shape.ends_with(mark)) shape += mark;
  }
}

std::string_view viewed(std::string_view cell, const View& view, std::string& scratch) {
  std::size_t bytes = 0;
  switch (view.kind) {
    case View::Kind::kCell:
      break;
    case View::Kind::kLength:
      return scratch = std::to_string(std::min(character_count(cell), kLongestLength));
    case View::Kind::kShape:
      scratch.clear();
      write_shape(cell, scratch);
      return scratch;
    case View::Kind::kPrefix:
      for (std::size_t taken = 0; bytes < cell.size(); ++bytes) {
        if (!continues_character(cell[bytes]) && taken++ == view.characters) break;
      }
      return cell.substr(0, bytes);
    case View::Kind::kSuffix:
      for (std::size_t taken = 0; bytes < cell.size() && taken < view.characters;) {
        if (!continues_character(cell[cell.size() - ++bytes])) ++taken;
      }
      return cell.substr(cell.size() - bytes);
  }
  return cell;
}

}  // namespace

std::string default_template(std::size_t columns) {
  std::string text(kWordPatterns);
  for (std::size_t column = 1; column < columns; ++column) {
    text += fmt::format(kColumnPatterns, column);
  }
  return text;
}

FeatureTemplate::FeatureTemplate(std::string_view text, std::size_t columns,
                                 std::string_view name) {
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    const std::string_view line = trim(text.substr(0, end));
    text.remove_prefix(std::min(end + (text.substr(end, 2) == "\r\n" ? 2 : 1), text.size()));
    try {
      if (!line.empty() && line[0] != '#') add_line(line, columns);
    } catch (const Error& error) {
      throw Error("{}, line {}: {}", name, number, error.what());
    }
  }
  if (unigram_patterns_ == 0) throw Error("{} has no U pattern, such as U00:%x[0,0]", name);
}

void FeatureTemplate::add_line(std::string_view line, std::size_t columns) {
  if (!is_utf8(line) || line.find('\0') != line.npos) throw Error("the text is not UTF-8");
  const std::string kind = lower_case(line.substr(0, 1));
  if (kind != "u" && kind != "b") {
    throw Error("a pattern starts with U or B, and a comment with #, but this is {}", quote(line));
  }
  if (patterns_.size() == limits::kTemplatePatterns) {
    throw Error("that is past the limit of {} patterns", with_commas(limits::kTemplatePatterns));
  }
  const std::vector<std::string> parts = split(line, '%');
  Pattern pattern = {Literal(parts.front())};
  for (const std::string& part : std::span(parts).subspan(1)) {
    pattern.macros.push_back(parse_macro(part, columns));
  }
  text_.append(line).append("\n");
  if (kind == "u") {
    patterns_.insert(patterns_.begin() + unigram_patterns_++, std::move(pattern));
  } else if (pattern.macros.empty()) {
    shared_pair_ = true;
  } else {
    patterns_.push_back(std::move(pattern));
  }
}

// `text` runs from after a % to the next.
FeatureTemplate::Macro FeatureTemplate::parse_macro(std::string_view text, std::size_t columns) {
  const std::size_t open = text.find('[');
  const std::size_t comma = text.find(',', open);
  const std::size_t close = text.find(']', comma);
  const std::string written = quote(fmt::format("%{}", text.substr(0, std::max(close, close + 1))));
  const auto between = [&](std::size_t a, std::size_t b) {
    return close != text.npos ? trim(text.substr(a + 1, b - a - 1)) : "";
  };
  std::optional<View> view = view_named(lower_case(text.substr(0, open)));
  const std::optional<double> offset = to_number(between(open, comma));
  const std::optional<std::uint64_t> column = to_unsigned(between(comma, close));
  if (!view || !offset || *offset != std::floor(*offset) || !column) {
    throw Error(
        "{} is not a macro such as %x[-1,0]; in place of x may stand lower, shape, length, "
        "prefix3, suffix3, lowerprefix3 or lowersuffix3",
        written);
  }
  if (std::abs(*offset) > limits::kTemplateReach) {
    throw Error("{} looks further than the limit of {} tokens", written, limits::kTemplateReach);
  }
  if (*column >= columns) {
    throw Error("{} names column {}, but apart from the tags the data has columns 0 to {}", written,
                *column, columns - 1);
  }
  view->column = *column;
  const std::size_t index = std::ranges::find(views_, *view) - views_.begin();
  if (index == views_.size()) views_.push_back(*view);
  reach_ = std::max(reach_, static_cast<std::size_t>(std::abs(*offset)));
  return {static_cast<int>(*offset), index, Literal(text.substr(close + 1))};
}

TemplateExpander::TemplateExpander(const FeatureTemplate& patterns, const Sentences& sentences)
    : template_(patterns), sentences_(sentences) {
  for (std::size_t distance = 1; distance <= patterns.reach(); ++distance) {
    before_.push_back(fmt::format("_B-{}", distance));
    after_.push_back(fmt::format("_B+{}", distance));
  }
}

std::string_view TemplateExpander::text_at(std::size_t row, std::ptrdiff_t t, const View& view) {
  if (t < 0) return before_[-t - 1];
  const std::size_t token = sentences_.starts[row] + t;
  if (token >= sentences_.starts[row + 1]) return after_[token - sentences_.starts[row + 1]];
  const std::string_view cell = sentences_.cells[token * sentences_.columns + view.column];
  if (!view.lower) return viewed(cell, view, scratch_);
  if (std::exchange(lowered_row_, row) != row) {
    lowered_.assign((sentences_.starts[row + 1] - sentences_.starts[row]) * sentences_.columns, {});
  }
  std::string& lowered = lowered_[t * sentences_.columns + view.column];
  if (lowered.empty()) lowered = folded(cell);
  return viewed(lowered, view, scratch_);
}

std::span<const std::uint64_t> TemplateExpander::keys(std::size_t row) {
  const std::ptrdiff_t length = sentences_.starts[row + 1] - sentences_.starts[row];
  const std::ptrdiff_t reach = template_.reach();
  viewed_.clear();
  for (const View& view : template_.views()) {
    for (std::ptrdiff_t t = -reach; t < length + reach; ++t) {
      viewed_.emplace_back(text_at(row, t, view));
    }
  }
  keys_.resize(template_.patterns().size() * length);
  std::uint64_t* keys = keys_.data();
  for (const FeatureTemplate::Pattern& pattern : template_.patterns()) {
    std::fill_n(keys, length, pattern.start.key.value);
    for (const FeatureTemplate::Macro& macro : pattern.macros) {
      const NameKey* cells = &viewed_[macro.view * (length + 2 * reach) + reach + macro.offset];
      const NameKey literal = macro.after.key;
      for (std::ptrdiff_t t = 0; t < length; ++t) keys[t] = literal.after(cells[t].after(keys[t]));
    }
    keys += length;
  }
  return keys_;
}

std::string TemplateExpander::name(std::size_t row, std::size_t pattern, std::size_t t) {
  std::string text = template_.patterns()[pattern].start.text;
  for (const auto& [offset, view, after] : template_.patterns()[pattern].macros) {
    text += text_at(row, static_cast<std::ptrdiff_t>(t) + offset, template_.views()[view]);
    text += after.text;
  }
  return text;
}

}  // namespace schuss
