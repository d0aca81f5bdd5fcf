#include "schuss/io/text/conll.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "schuss/base/array_of.h"
#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/base/unicode.h"
#include "schuss/io/table/head.h"
#include "schuss/io/text/conll_lines.h"
#include "schuss/io/text/entity_spans.h"
#include "schuss/io/text/line_texts.h"

namespace schuss {
namespace {

using conll::is_gap;
using conll::take_line;

// Outside CoNLL-U, # is also a token, so a line before a sentence is a comment if it cannot be one.
bool is_comment(std::string_view line, const conll::Cells& cells, bool first_of_block,
                const ConllDialect& dialect) {
  if (cells.size() != dialect.columns + dialect.appended) return true;
  if (dialect.commented && first_of_block && cells[0] == "#") return true;
  return line.find('\t') == line.npos &&
         (conll::is_metadata(line) || (dialect.tabbed && cells[0] == "#"));
}

// In CoNLL-U, 3-4 is the written form of two words that follow, and 5.1 a word that is not written.
bool is_range_or_empty_node(std::string_view id) { return id.find_first_of("-.") != id.npos; }

// In CoNLL-U, a comment or the first word.
bool opens_sentence(const conll::Cells& cells, std::size_t id) {
  if (id == 0 && cells[0].starts_with('#')) return true;
  return id < cells.size() && (cells[id] == "1" || cells[id].starts_with("1-"));
}

// Six decimals, as CRF++ writes them.
void append_probability(float probability, std::string& out) {
  char digits[] = "0.000000";
  long millionths = std::lround(std::min(1.0F, probability) * 1e6);
  for (int i = 7; i > 1; --i, millionths /= 10) digits[i] += static_cast<char>(millionths % 10);
  digits[0] += static_cast<char>(millionths);
  out.append(digits, sizeof digits - 1);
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

const Tokenizer& tokenizer_of(const FileLayout& layout) {
  static const Tokenizer plain;
  return layout.tokenizer ? *layout.tokenizer : plain;
}

class ConllWorker final : public BlockWorker {
 public:
  ConllWorker(ConllRows& all, const ConllDialect& dialect, std::size_t& overlaps)
      : all_(all), dialect_(dialect), all_overlaps_(overlaps) {}

  void parse(std::span<char> text) override {
    block_ = {};
    overlaps_ = block_.parse({text.data(), text.size()}, dialect_);
  }
  void claim(Forecast& forecast) override {
    all_.append(block_);
    all_overlaps_ += overlaps_;
    forecast.claimed_bytes += block_.bytes();
  }
  void store() override {}

 private:
  ConllRows& all_;
  const ConllDialect& dialect_;
  std::size_t& all_overlaps_;
  ConllRows block_;
  std::size_t overlaps_ = 0;
};

}  // namespace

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

void append_tagged_line(std::string_view entry, std::span<const std::string> names, std::size_t tag,
                        std::span<const float> marginals, std::string& out) {
  const std::size_t mark = entry.find('\0');
  const std::size_t start = out.size() + (entry.rfind('\n', mark) + 1);
  out += entry.substr(0, mark);
  // After a lone word, only a tab can show that a space is part of the tag.
  const auto written = marginals.empty() ? names.subspan(tag, 1) : names;
  if (std::ranges::any_of(written, [](auto& name) { return name.find(' ') != name.npos; }) &&
      out.find(' ', start) == out.size() - 1) {
    out.back() = '\t';
  }
  out += names[tag];
  std::size_t end = mark + 1;
  while (entry[end] != '\0' && entry[end] != '\n') ++end;
  out += entry.substr(mark + 1, end - mark - 1);
  const bool in_misc = entry[end] == '\0';
  const char gap = marginals.empty() || out.find('\t', start) == out.npos ? ' ' : '\t';
  for (std::size_t k = 0; k < marginals.size(); ++k) {
    if (in_misc) {
      k == 0 && out.ends_with("\t_") ? out.pop_back() : out.push_back('|');
      out.append("P(").append(names[k]).append(")=");
    } else {
      ((out += gap) += names[k]) += '/';
    }
    append_probability(marginals[k], out);
  }
  out += entry.substr(in_misc ? end + 1 : end);
}

std::pair<std::size_t, std::size_t> blank_lines_around(const Sentences& sentences,
                                                       std::size_t row) {
  if (sentences.texts.codes.empty() || sentences.texts[row].empty()) return {};
  const std::string_view last = sentences.lines[sentences.starts[row + 1] - 1];
  constexpr std::size_t kOwnEnds = 2;  // Of the last token, and of the sentence.
  return {sentences.lines[sentences.starts[row]].find_first_not_of('\n'),
          last.size() - 1 - last.find_last_not_of('\n') - kOwnEnds};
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

// A line that is no token goes with the token before it, or else with the sentence's first.
void ConllRows::keep_line(std::string_view line, std::string_view added) {
  for (const std::string_view part : {line, added, std::string_view("\n")}) lines_.extend(part);
  if (is_inside_sentence()) lines_.ends.back() = lines_.bytes.size();
}

// CoNLL-U gets the tag in its column, and so does a file that lacks that column. Any other gets it
// after the columns that it has, as conlleval expects.
void ConllRows::keep_token_line(std::string_view line, std::span<const std::string_view> cells,
                                const ConllDialect& dialect) {
  const auto start_of = [&](std::size_t cell) { return cells[cell].data() - line.data(); };
  const auto end_of = [&](std::size_t cell) { return start_of(cell) + cells[cell].size(); };
  const char gap = line.find('\t') != line.npos ? '\t' : ' ';
  std::size_t done = 0;
  const auto keep_until = [&](std::size_t end, std::initializer_list<char> added) {
    lines_.extend(line.substr(done, end - done));
    lines_.bytes.insert(lines_.bytes.end(), added);
    done = end;
  };
  const std::size_t end = end_of(dialect.columns - 1);
  if (dialect.universal && dialect.labelled) {
    keep_until(start_of(dialect.tag), {'\0'});
    done = end_of(dialect.tag);
    if (dialect.misc) keep_until(end_of(*dialect.misc), {'\0'});
  } else if (!dialect.labelled && dialect.tag < dialect.columns) {
    keep_until(start_of(dialect.tag), {'\0', gap});
  } else {
    keep_until(end, {dialect.universal ? '\t' : gap, '\0'});
  }
  keep_until(end, {'\n'});
  lines_.end_entry();
}

void ConllRows::end_sentence() {
  const bool has_lines_waiting =
      lines_.bytes.size() > (lines_.ends.empty() ? 0 : lines_.ends.back());
  if (is_inside_sentence() || has_lines_waiting) keep_line("");
  if (!is_inside_sentence()) return;
  starts_.push_back(lines_.ends.size());
  texts_.end_entry();
  extents_.resize(2 * starts_.back());
}

void ConllRows::add_cells(std::span<const std::string_view> cells, const ConllDialect& dialect) {
  for (const std::size_t feature : dialect.features) {
    if (feature != ConllDialect::kAbsent) cells_.extend(cells[feature]);
    cells_.end_entry();
  }
}

// Its lines are those of a CoNLL file of its tokens, as they are written.
void ConllRows::add_tokens(const AnnotatedText& annotated, const ConllDialect& dialect) {
  using namespace std::string_view_literals;
  if (annotated.tokens.empty()) return;
  for (std::size_t t = 0; t < annotated.tokens.size(); ++t) {
    const auto& [source, spelling, is_part] = annotated.tokens[t];
    const std::string_view cell = spelling;
    add_cells({&cell, 1}, dialect);
    lines_.extend(is_part ? cell : source);
    if (dialect.labelled) {
      tags_.push_back(code_of(annotated.tags[t]));
      lines_.extend("\t" + annotated.tags[t]);
    }
    lines_.extend(dialect.labelled ? "\t\0\n"sv : " \0\n"sv);
    lines_.end_entry();
    extents_.push_back(source.begin() - annotated.text.begin());
    extents_.push_back(source.end() - annotated.text.begin());
  }
  texts_.extend(annotated.text);
  end_sentence();
}

bool ConllRows::add_text(std::string_view text, const ConllDialect& dialect) {
  if (text.size() > limits::kRowBytes) throw row_too_long(0, limits::kRowBytes);
  const AnnotatedText plain = {text, tokenizer_of(dialect.layout)(text)};
  add_tokens(plain, dialect);
  return !plain.tokens.empty();
}

std::size_t ConllRows::parse(std::string_view text, const ConllDialect& dialect) {
  if (dialect.form == ConllDialect::Form::kSpans) {
    return for_each_annotated_text(text, dialect.labelled, tokenizer_of(dialect.layout),
                                   [&](const AnnotatedText& one) { add_tokens(one, dialect); });
  }
  if (dialect.form == ConllDialect::Form::kColumns) {
    parse_columns(text, dialect);
    return 0;
  }
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = pop_line(rest);
    if (!is_utf8(line) || line.find('\0') != line.npos) throw not_utf8(line.begin() - text.begin());
    if (!add_text(line, dialect)) keep_line("");
  }
  return 0;
}

void ConllRows::parse_columns(std::string_view text, const ConllDialect& dialect) {
  const std::size_t width = dialect.columns + dialect.appended;
  const bool gains_column = dialect.universal && !dialect.labelled;
  conll::Cells cells;
  bool after_blank = true;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t offset = text.size() - rest.size();
    const std::string_view line = take_line(rest);
    const bool first_of_block = std::exchange(after_blank, line.empty());
    if (line.empty()) {
      end_sentence();
      continue;
    }
    if (!is_utf8(line) || line.find('\0') != line.npos) throw not_utf8(offset);
    conll::split_line(line, width, cells);
    if (dialect.ids_start_sentences && is_inside_sentence() && opens_sentence(cells, *dialect.id))
      end_sentence();
    if (conll::starts_document(line) && !dialect.as_first_release) {
      if (is_inside_sentence()) end_sentence();
      // conlleval wants as many cells here as a token has.
      const bool gains_tag = cells.size() == dialect.columns;
      keep_line(line, !gains_tag ? "" : dialect.tabbed ? "\tO" : " O");
    } else if (gains_column && conll::declares_columns(line)) {
      keep_line(line, " " + dialect.tag_name);
    } else if (line.starts_with('#') &&
               (dialect.id == 0U ||
                (!is_inside_sentence() && is_comment(line, cells, first_of_block, dialect)))) {
      keep_line(line);
    } else if (dialect.id && *dialect.id < cells.size() &&
               is_range_or_empty_node(cells[*dialect.id])) {
      keep_line(line, gains_column ? "\t_" : "");
    } else if (cells.size() != width) {
      throw BadText(offset,
                    "each token needs {} columns, but {} has {}; a line must be one token with all "
                    "its columns{}",
                    width, quote(line), cells.size(),
                    dialect.may_be_text ? ", or give --format lines if each is a sentence" : "");
    } else {
      if (dialect.labelled) {
        if (cells[dialect.tag].empty()) throw BadText(offset, "{} has no tag", quote(line));
        tags_.push_back(code_of(cells[dialect.tag]));
      }
      add_cells(cells, dialect);
      keep_token_line(line, cells, dialect);
      if (dialect.stops && conll::is_stop(cells[*dialect.stops])) end_sentence();
    }
  }
  if (is_inside_sentence()) end_sentence();
}

void ConllRows::append(const ConllRows& later) {
  append_offsets(starts_, std::span(later.starts_).subspan(1), starts_.back());
  cells_.append(later.cells_);
  lines_.append(later.lines_);
  texts_.append(later.texts_);
  extents_.insert(extents_.end(), later.extents_.begin(), later.extents_.end());
  std::vector<std::uint32_t> codes;
  codes.reserve(later.tag_names_.size());
  for (const std::string& name : later.tag_names_) codes.push_back(code_of(name));
  for (const double code : later.tags_) tags_.push_back(codes[static_cast<std::size_t>(code)]);
}

Dataset ConllRows::finish(const FileLayout& layout) && {
  if (!lines_.ends.empty()) lines_.ends.back() = lines_.bytes.size();  // Any closing comments.
  Dataset data = {.layout = layout};
  const std::size_t columns =
      std::ranges::count(layout.fields, FileLayout::Role::kTexts, &FileLayout::Field::role);
  if (tags_.size() == starts_.back()) {
    data.labels = Labels{"tag", array_of(std::move(tags_)), std::move(tag_names_)};
  }
  data.features = Sentences{.rows = starts_.size() - 1,
                            .starts = array_of(std::move(starts_)),
                            .cells = std::move(cells_).finish(),
                            .columns = columns,
                            .lines = std::move(lines_).finish(),
                            .texts = std::move(texts_).finish(),
                            .extents = array_of(std::move(extents_))};
  return data;
}

void ConllReader::read(Input& input, const TextSample& sample, ThreadPool& pool, Pieces* pieces) {
  const bool later = dialect_.has_value();
  dialect_ =
      ConllDialect::of(input.name(), sample.text(), options_, later ? &dialect_->layout : trained_);
  if (trained_ == nullptr && !dialect_->labelled) {
    throw Error("{} lacks the column of tags, which the first file has", input.name());
  }
  notices_.insert(notices_.end(), dialect_->notices.begin(), dialect_->notices.end());
  const bool in_lines = dialect_->form != ConllDialect::Form::kColumns;
  std::size_t overlaps = 0;
  read_blocks(
      input,
      {.skipped_bytes = sample.offset(),
       .whole_rows = in_lines ? whole_lines : whole_sentences,
       .make_worker = [&] { return std::make_unique<ConllWorker>(rows_, *dialect_, overlaps); },
       .pieces = pieces,
       .until_row = in_lines ? first_line : until_sentence},
      pool);
  if (overlaps == 0) return;
  notices_.push_back(fmt::format("{}: left out {} entit{} that overlap{} a longer one",
                                 input.name(), with_commas(overlaps), overlaps == 1 ? "y" : "ies",
                                 overlaps == 1 ? "s" : ""));
}

void ConllReader::read_plain_text(Input& input, ThreadPool& pool, Pieces* pieces) {
  dialect_ = ConllDialect::of_texts(input.name(), *trained_);
  std::size_t overlaps = 0;
  read_lines(
      input,
      {.make_worker = [&] { return std::make_unique<ConllWorker>(rows_, *dialect_, overlaps); },
       .pieces = pieces},
      pool, [this] { return !rows_.empty(); });
}

Dataset ConllReader::take() {
  Dataset data = std::exchange(rows_, {}).finish(dialect_->layout);
  data.notices = std::exchange(notices_, {});
  return data;
}

std::string read_template(const std::string& path) {
  Input input(path);
  std::string_view text = input.peek(limits::kTemplateBytes + 1);
  if (text.size() > limits::kTemplateBytes) {
    throw Error("{} is past a template's limit of {} bytes", input.name(),
                with_commas(limits::kTemplateBytes));
  }
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return std::string(text);
}

}  // namespace schuss
