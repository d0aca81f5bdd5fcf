#include "schuss/io/text/conll_survey.h"

#include <algorithm>
#include <map>
#include <span>
#include <unordered_set>
#include <utility>

#include "schuss/base/text.h"
#include "schuss/data/table.h"

namespace schuss::conll {
namespace {

// As `predict --probabilities` writes it: B-NP/0.123456
bool is_marginal(std::string_view cell) {
  constexpr std::size_t kDigits = 8;
  const std::size_t slash = cell.rfind('/');
  return slash != cell.npos && slash + 1 + kDigits == cell.size() && cell[slash + 2] == '.' &&
         to_number(cell.substr(slash + 1));
}

template <class Test>
bool most(const std::vector<std::string_view>& lines, const Test& test) {
  return 2 * std::ranges::count_if(lines, test) > std::ssize(lines);
}

}  // namespace

const Names& universal_names() {
  static const Names names = {"ID",    "FORM", "LEMMA",  "UPOS", "XPOS",
                              "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"};
  return names;
}

std::optional<std::size_t> place_of(const Names& names, const std::string& name) {
  const std::size_t place = match_names({&name, 1}, names)[0];
  return place < names.size() ? std::optional(place) : std::nullopt;
}

Survey::Survey(std::string_view text) {
  gather_lines(text);
  tabbed = most(lines_, [](std::string_view line) { return trim(line).find('\t') != line.npos; });
  Cells cells;
  has_phrases = tabbed && most(lines_, [&](std::string_view line) {
                  split_at_gaps(line, cells);
                  return std::ssize(cells) > std::ranges::count(trim(line), '\t') + 1;
                });
  count_columns();
  const std::size_t after_ten = columns == universal_names().size() ? marginals : 0;
  if (!declared && counts_words_in_ten_columns(after_ten)) {
    names = universal_names();
    marginals = after_ten;
  }
  if (!names.empty()) columns = names.size();
  count_tags();
}

double Survey::share(const std::function<bool(const Cells&)>& test) const {
  Cells cells;
  const auto passed = std::ranges::count_if(lines_, [&](std::string_view line) {
    split_line(line, columns + marginals, cells);
    return cells.size() == columns + marginals && test(cells);
  });
  return share_of(passed);
}

double Survey::distinct_share(std::size_t column) const {
  std::unordered_set<std::string_view> seen;
  return share([&](const Cells& cells) { return seen.insert(cells[column]).second; });
}

double Survey::capitals_share(std::size_t column) const {
  return share([column](const Cells& cells) {
    const auto has = [&](char first, char last) {
      return std::ranges::any_of(cells[column], [=](char c) { return c >= first && c <= last; });
    };
    return has('A', 'Z') && !has('a', 'z');
  });
}

bool Survey::last_repeats(std::size_t column) const {
  return share([&](const Cells& cells) { return cells[column] == cells[columns - 1]; }) > 0.5;
}

bool Survey::marks_chunks(std::size_t column) const {
  const double chunks = chunk_share(column);
  return chunks > 0 && chunks + outside_share(column) >= 0.9;
}

bool Survey::is_nested(std::size_t column) const {
  const auto is_stray = [&](const Cells& cells) {
    return cells[column] != "O" && cells[column - 1] == "O";
  };
  return column > 0 && marks_chunks(column - 1) && outside_share(column - 1) > 0.5 &&
         2 * (1 - outside_share(column)) < chunk_share(column - 1) && share(is_stray) == 0;
}

bool Survey::counts_tokens() const {
  std::size_t counted = 0;
  std::size_t ranges = 0;
  std::size_t sentence = 0;
  std::uint64_t previous = 0;
  Cells cells;
  for (const std::string_view line : lines_) {
    const bool first = sentence < sentences && line.data() == first_lines_[sentence].data();
    sentence += first ? 1 : 0;
    split_at_gaps(line, cells);
    const auto number = to_unsigned(cells[0]);
    if (!number) {
      const auto from = to_unsigned(cells[0].substr(0, cells[0].find('-')));
      if (first && from) previous = 0;
      ranges += from == previous + 1 ? 1 : 0;
      continue;
    }
    counted += *number == previous + 1 || (first && *number <= 1) ? 1 : 0;
    previous = *number;
  }
  return counted > ranges && 10 * (counted + ranges) >= 9 * lines_.size() &&
         lines_.size() > sentences;
}

bool Survey::has_universal_tags() const {
  const std::size_t place = *place_of(universal_names(), "UPOS");
  const auto is_tag = [=](const Cells& cells) {
    constexpr std::string_view kCommonest[] = {"NOUN", "PROPN", "VERB", "PUNCT"};
    return std::ranges::count(kCommonest, cells[place]) > 0;
  };
  return columns == universal_names().size() && share(is_tag) > 0.2;
}

double Survey::share_of(std::size_t lines) const {
  return static_cast<double>(lines) / std::max<double>(lines_.size(), 1);
}

// A line that starts with # may be a comment or a token, and so is no evidence.
void Survey::gather_lines(std::string_view text) {
  constexpr std::size_t kMostLines = 1000;
  std::vector<std::string_view> hashed;
  std::size_t comments = 0;
  bool inside = false;
  bool after_comment = false;
  Cells cells;
  while (!text.empty() && lines_.size() < kMostLines) {
    const std::string_view line = take_line(text);
    if (line.empty() || starts_document(line)) {
      has_documents = has_documents || !line.empty();
      inside = after_comment = false;
    } else if (declares_columns(line) && lines_.empty()) {
      split_at_gaps(line.substr(line.find('=') + 1), cells);
      names.assign(cells.begin(), cells.end());
      declared = !names.empty();
    } else if (line.starts_with('#')) {
      has_metadata = has_metadata || is_metadata(line);
      split_at_gaps(line, cells);
      after_comment = after_comment || (cells[0] == "#" && cells.size() > 2);
      if (!is_metadata(line)) hashed.push_back(line);
    } else {
      if (!std::exchange(inside, true)) {
        first_lines_.push_back(line);
        comments += after_comment ? 1 : 0;
      }
      lines_.push_back(line);
    }
  }
  if (lines_.empty()) lines_ = first_lines_ = hashed;
  sentences = first_lines_.size();
  commented = sentences > 2 && 10 * comments >= 9 * sentences;
}

// Tabs count if more lines agree on the number of columns that way, or if as many do and the tags
// of the marginals have spaces.
void Survey::count_columns() {
  std::size_t most_lines = 0;
  Cells cells;
  for (const auto split : {split_at_gaps, split_at_tabs}) {
    std::map<std::pair<std::size_t, std::size_t>, std::size_t> lines_by_shape;
    for (const std::string_view line : lines_) {
      split(line, cells);
      const std::size_t own =
          std::find_if_not(cells.rbegin(), cells.rend() - 1, is_marginal).base() - cells.begin();
      const std::size_t lines = ++lines_by_shape[{own, cells.size()}];
      const bool has_spaced_marginal =
          std::ranges::any_of(std::span(cells).subspan(own),
                              [](std::string_view cell) { return cell.find(' ') != cell.npos; });
      if (lines < most_lines || (lines == most_lines && !has_spaced_marginal)) continue;
      most_lines = lines;
      columns = own;
      marginals = cells.size() - own;
    }
    if (!tabbed) break;
  }
}

// In one pass, since the file may turn out to be a wide table.
void Survey::count_tags() {
  chunks_.resize(columns);
  outside_.resize(columns);
  Cells cells;
  for (const std::string_view line : lines_) {
    split_line(line, columns + marginals, cells);
    if (cells.size() != columns + marginals) continue;
    for (std::size_t i = 0; i < columns; ++i) {
      chunks_[i] += is_chunk_tag(cells[i]) ? 1 : 0;
      outside_[i] += cells[i] == "O" ? 1 : 0;
    }
  }
}

// A sentence of CoNLL-U starts with the word 1, the range 1-2, or the empty node 0.1.
// Only its words have the `appended` cells.
bool Survey::counts_words_in_ten_columns(std::size_t appended) const {
  Cells cells;
  const auto has = [&](std::string_view line, std::size_t width) {
    split_line(line, width, cells);
    return cells.size() == width;
  };
  const auto has_ten = [&](std::string_view line) {
    return has(line, universal_names().size() + appended) || has(line, universal_names().size());
  };
  const auto is_first = [&](std::string_view line) {
    return has_ten(line) && (cells[0] == "1" || cells[0].starts_with("1-") || cells[0] == "0.1");
  };
  const auto is_word_one = [&](std::string_view line) { return has_ten(line) && cells[0] == "1"; };
  if (!most(lines_, has_ten) || !most(first_lines_, is_first)) return false;
  return std::ranges::count_if(lines_, is_word_one) <= std::ssize(first_lines_) ||
         (sentences == 1 && (has_metadata || has_universal_tags()));
}

}  // namespace schuss::conll
