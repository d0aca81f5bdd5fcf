#include "schuss/io/text/conll.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "schuss/base/array_of.h"
#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/base/unicode.h"
#include "schuss/io/table/head.h"

namespace schuss {
namespace {

using ConllRole = FileLayout::Role;
using LineCells = std::vector<std::string_view>;

constexpr bool is_gap(char c) { return c == ' ' || c == '\t'; }

// Takes the first line from `text`, and gives it without its end and the white space before that.
std::string_view take_line(std::string_view& text) {
  std::size_t end = std::ranges::find_if(text, is_line_end) - text.begin();
  const std::string_view rest = text;
  text.remove_prefix(std::min(end + (text.substr(end, 2) == "\r\n" ? 2 : 1), text.size()));
  while (end > 0 && is_gap(rest[end - 1])) --end;
  return rest.substr(0, end);
}

void split_at_gaps(std::string_view line, LineCells& cells) {
  cells.clear();
  for (std::size_t i = 0; i < line.size(); ++i) {
    const std::size_t first = i;
    while (i < line.size() && !is_gap(line[i])) ++i;
    if (i > first) cells.push_back(line.substr(first, i - first));
  }
}

// Where tabs give the right count, cells may hold spaces or nothing.
void split_line(std::string_view line, std::size_t expected, LineCells& cells) {
  split_at_gaps(line, cells);
  if (cells.size() == expected || expected == 1) return;
  if (std::ranges::count(line, '\t') + 1 != static_cast<std::ptrdiff_t>(expected)) return;
  cells.resize(expected);
  for (std::string_view& cell : cells) {
    cell = trim(line.substr(0, line.find('\t')));
    line.remove_prefix(line.find('\t') + 1);
  }
}

// # is also a token, so only what cannot be one is a comment, such as "# sent_id = 1".
bool is_comment(std::string_view line, bool tabbed) {
  return line.starts_with("# ") &&
         (line.find(" = ") != line.npos || (tabbed && line.find('\t') == line.npos));
}

// In CoNLL-U, 3-4 is the written form of two words that follow, and 5.1 a word that is not written.
bool is_beside_words(std::string_view line) {
  return line.substr(0, line.find('\t')).find_first_of("-.") != line.npos;
}

// What most of the first lines are like, so that a faulty one is blamed even if it is the first.
struct ConllSurvey {
  std::size_t lines = 0;
  std::size_t sentences = 0;
  std::size_t columns = 0;
  std::size_t chunk_tags = 0;    // Lines that end in a tag such as B-NP.
  std::size_t outside_tags = 0;  // Lines that end in O.
  bool tabbed = false;
  bool universal = false;  // Words have ten columns, and count from 1 in each sentence.

  explicit ConllSurvey(std::string_view text) {
    constexpr std::size_t kMostLines = 1000;
    std::map<std::size_t, std::size_t> lines_by_columns;
    std::size_t tabbed_lines = 0;
    std::size_t first_words = 0;
    LineCells cells;
    for (bool inside = false; !text.empty() && lines < kMostLines;) {
      const std::string_view line = take_line(text);
      if (line.starts_with("# ")) continue;
      if (!std::exchange(inside, !line.empty()) && inside) ++sentences;
      if (!inside) continue;
      split_at_gaps(line, cells);
      if (++lines_by_columns[cells.size()] > lines_by_columns[columns]) columns = cells.size();
      const std::string_view tag = cells.back();
      ++lines;
      if (trim(line).find('\t') != line.npos) ++tabbed_lines;
      if (line.starts_with("1\t") && std::ranges::count(line, '\t') == 9) ++first_words;
      if (tag == "O") ++outside_tags;
      if (tag.size() > 2 && tag[1] == '-' && tag.find_first_of("BIESLU") == 0) ++chunk_tags;
    }
    tabbed = 2 * tabbed_lines > lines;
    universal = columns == 10 && 2 * first_words > sentences && first_words <= sentences &&
                lines > sentences;
  }
};

FileLayout chosen_layout(const std::string& file, const ConllSurvey& survey, ReadOptions options) {
  const std::size_t columns = survey.columns;
  if (survey.universal && !options.label) options.label = "4";  // The part of speech.
  if (columns < 2) {
    throw Error("{} needs a token and a tag on each line, with spaces or tabs between them", file);
  }
  FileLayout layout = conll_layout(columns);
  layout.fields.back().role = ConllRole::kTexts;
  const auto role_of = [&](std::string_view option, const std::string& number) -> ConllRole& {
    const std::size_t place = to_unsigned(number).value_or(0) - 1;
    if (place < columns) return layout.fields[place].role;
    throw Error("{} has no column {} for --{}; it has columns 1 to {}", file, quote(number), option,
                columns);
  };
  for (const std::string& number : options.ignore.value_or(std::vector<std::string>())) {
    role_of("ignore", number) = ConllRole::kUnused;
  }
  ConllRole& label = role_of("label", options.label.value_or(std::to_string(columns)));
  if (std::exchange(label, ConllRole::kTextLabel) == ConllRole::kUnused) {
    throw UsageError("--ignore names the column of the tags; choose another with --label");
  }
  // CoNLL-U's other annotations would give the tag away, and new text has only its words.
  for (std::size_t i = 0; survey.universal && !options.ignore && i < columns; ++i) {
    if (i != 1 && !layout.fields[i].is_label()) layout.fields[i].role = ConllRole::kUnused;
  }
  if (std::ranges::count(layout.fields, ConllRole::kTexts, &FileLayout::Field::role) == 0) {
    throw UsageError("--ignore leaves no column of tokens");
  }
  return layout;
}

// `later` counts from `base`.
void append_offsets(std::vector<std::uint64_t>& offsets, std::span<const std::uint64_t> later,
                    std::uint64_t base) {
  for (const std::uint64_t offset : later) offsets.push_back(base + offset);
}

// The length up to the end of the first blank line, not counting a line that `text` starts within.
std::size_t until_sentence(std::string_view text) {
  std::string_view rest = text.substr(0, whole_lines(text));
  const std::size_t size = rest.size();
  for (take_line(rest); !rest.empty();) {
    if (take_line(rest).empty()) return size - rest.size();
  }
  return 0;
}

class ConllWorker final : public BlockWorker {
 public:
  ConllWorker(ConllRows& all, const ConllDialect& dialect) : all_(all), dialect_(dialect) {}

  void parse(std::span<char> text) override {
    block_ = {};
    block_.parse({text.data(), text.size()}, dialect_);
  }
  void claim(Forecast& forecast) override {
    all_.append(block_);
    forecast.claimed_bytes += block_.bytes();
  }
  void store() override {}

 private:
  ConllRows& all_;
  const ConllDialect& dialect_;
  ConllRows block_;
};

}  // namespace

bool is_conll(std::string_view start) {
  const ConllSurvey survey(start);
  if (survey.universal && survey.sentences > 1) return true;
  return survey.columns > 1 && (survey.sentences > 1 || survey.outside_tags > 0) &&
         survey.chunk_tags > 0 &&
         10 * (survey.chunk_tags + survey.outside_tags) >= 9 * survey.lines;
}

std::size_t whole_sentences(std::string_view text) {
  for (text = text.substr(0, whole_lines(text)); !text.empty();) {
    std::size_t start = text.size() - (text.ends_with("\r\n") ? 2 : 1);
    while (start > 0 && is_gap(text[start - 1])) --start;
    if (start == 0 || is_line_end(text[start - 1])) break;
    while (start > 0 && !is_line_end(text[start - 1])) --start;
    text = text.substr(0, start);
  }
  return text.size();
}

FileLayout conll_layout(std::size_t columns) {
  FileLayout layout = {.conll = true};
  for (std::size_t i = 0; i < columns; ++i) {
    layout.fields.push_back({default_column_name(i), ConllRole::kTexts});
  }
  layout.fields.back().role = ConllRole::kTextLabel;
  return layout;
}

ConllDialect ConllDialect::of(const std::string& file, std::string_view start,
                              const ReadOptions& options, const FileLayout* trained) {
  if (options.weight || options.id || options.numeric || options.categorical || options.text ||
      options.separator || options.header || options.quotes || options.decimal || options.missing ||
      options.labels) {
    throw Error(
        "{} is a CoNLL file, for which the only options of reading are --label, --ignore and "
        "--encoding",
        file);
  }
  const ConllSurvey survey(start);
  if (trained != nullptr) {
    if (!trained->conll)
      throw Error("{} holds sentences, but the model was not trained on a CoNLL file", file);
    return {*trained, survey.columns + 1 != trained->fields.size(), survey.tabbed,
            survey.universal};
  }
  if (trim(start).empty()) throw Error("{} is empty: it has no rows", file);
  return {chosen_layout(file, survey, options), true, survey.tabbed, survey.universal};
}

void ConllRows::TextList::add(std::string_view text) {
  bytes.insert(bytes.end(), text.begin(), text.end());
  ends.push_back(bytes.size());
}

void ConllRows::TextList::append(const TextList& later) {
  append_offsets(ends, later.ends, bytes.size());
  bytes.insert(bytes.end(), later.bytes.begin(), later.bytes.end());
}

Texts ConllRows::TextList::finish() && {
  if (ends.size() > limits::kSentenceCells) {
    throw Error("the sentences have more than the limit of {} cells",
                with_commas(limits::kSentenceCells));
  }
  Buffer<std::uint32_t> codes(ends.size());
  std::iota(codes.begin(), codes.end(), 0U);
  return {std::move(codes), array_of(std::move(ends)), array_of(std::move(bytes))};
}

std::uint32_t ConllRows::code_of(std::string_view tag) {
  const auto [entry, fresh] = tag_codes_.try_emplace(std::string(tag), tag_names_.size());
  if (fresh) tag_names_.emplace_back(tag);
  return entry->second;
}

void ConllRows::parse(std::string_view text, const ConllDialect& dialect) {
  const std::size_t columns = dialect.layout.fields.size() - (dialect.labelled ? 0 : 1);
  LineCells cells;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t offset = text.size() - rest.size();
    const std::string_view line = take_line(rest);
    const bool inside = lines_.ends.size() > starts_.back();
    if (line.empty()) {
      if (inside) starts_.push_back(lines_.ends.size());
      continue;
    }
    if (!is_utf8(line) || line.find('\0') != line.npos) throw not_utf8(offset);
    if ((!inside && is_comment(line, dialect.tabbed)) ||
        (dialect.universal && is_beside_words(line))) {
      lines_.bytes.insert(lines_.bytes.end(), line.begin(), line.end());
      lines_.bytes.push_back('\n');
      continue;
    }
    split_line(line, columns, cells);
    if (cells.size() != columns) {
      throw BadText(offset,
                    "each token needs {} columns, but {} has {}; a line must be one token with all "
                    "its columns",
                    columns, quote(line), cells.size());
    }
    lines_.add(line);
    auto cell = cells.begin();
    for (const FileLayout::Field& field : dialect.layout.fields) {
      if (field.is_label() && !dialect.labelled) continue;
      if (field.is_label() && cell->empty()) throw BadText(offset, "{} has no tag", quote(line));
      if (field.is_label()) tags_.push_back(code_of(*cell));
      if (field.role == ConllRole::kTexts) cells_.add(*cell);
      ++cell;
    }
  }
  if (lines_.ends.size() > starts_.back()) starts_.push_back(lines_.ends.size());
}

void ConllRows::append(const ConllRows& later) {
  append_offsets(starts_, std::span(later.starts_).subspan(1), starts_.back());
  cells_.append(later.cells_);
  lines_.append(later.lines_);
  std::vector<std::uint32_t> codes;
  codes.reserve(later.tag_names_.size());
  for (const std::string& name : later.tag_names_) codes.push_back(code_of(name));
  for (const double code : later.tags_) tags_.push_back(codes[static_cast<std::size_t>(code)]);
}

Dataset ConllRows::finish(const FileLayout& layout) && {
  Dataset data = {.layout = layout};
  const std::size_t columns =
      std::ranges::count(layout.fields, ConllRole::kTexts, &FileLayout::Field::role);
  if (tags_.size() == starts_.back()) {
    data.labels = Labels{"tag", array_of(std::move(tags_)), std::move(tag_names_)};
  }
  data.features = Sentences{.rows = starts_.size() - 1,
                            .starts = array_of(std::move(starts_)),
                            .cells = std::move(cells_).finish(),
                            .columns = columns,
                            .lines = std::move(lines_).finish()};
  return data;
}

void ConllReader::read(Input& input, const TextSample& sample, ThreadPool& pool, Pieces* pieces) {
  const bool later = dialect_.has_value();
  dialect_ =
      ConllDialect::of(input.name(), sample.text(), options_, later ? &dialect_->layout : trained_);
  if (trained_ == nullptr) dialect_->labelled = true;
  read_blocks(input,
              {.skipped_bytes = sample.offset(),
               .whole_rows = whole_sentences,
               .make_worker = [this] { return std::make_unique<ConllWorker>(rows_, *dialect_); },
               .pieces = pieces,
               .until_row = until_sentence},
              pool);
}

std::string read_template(const std::string& path) {
  Input input(path);
  std::string_view text = input.peek(limits::kTemplateBytes + 1);
  if (text.size() > limits::kTemplateBytes) {
    throw Error("{} is past a template's limit of {} bytes", input.name(),
                with_commas(limits::kTemplateBytes));
  }
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  return std::string(text);
}

}  // namespace schuss
