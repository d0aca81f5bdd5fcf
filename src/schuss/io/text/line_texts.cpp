#include "schuss/io/text/line_texts.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "schuss/base/text.h"
#include "schuss/base/unicode.h"
#include "schuss/data/label_sets.h"
#include "schuss/io/foreign_formats.h"
#include "schuss/io/text/text_sample.h"

namespace schuss {
namespace {

constexpr std::string_view kLabelPrefix = "__label__";
constexpr std::size_t kPeekedBytes = std::size_t{1} << 17;
// Few enough that the features of these lines stay in the cache.
constexpr std::size_t kPromptBytes = std::size_t{1} << 18;

// As in fastText, but for the ends of lines.
constexpr std::string_view kWordEnds(" \t\v\f\0", 5);
constexpr std::string_view kWordEndsInCsv(" \t\v\f\0,\"", 7);

bool parts_words(char c) { return kWordEnds.find(c) != kWordEnds.npos; }

// Then a CR inside a line, as pasted text has, is a space, as it is to fastText.
bool ends_lines_with_lf(std::string_view start) {
  return 2 * std::ranges::count(start, '\n') > std::ranges::count(start, '\r');
}

void replace_with_spaces(std::span<char> text, std::string_view unwanted) {
  const std::string_view view(text.data(), text.size());
  for (std::size_t place = 0; (place = view.find(unwanted, place)) != view.npos;)
    std::fill_n(&text[place], unwanted.size(), ' ');
}

// Where the first word that is a label starts.
std::size_t find_label_word(std::string_view line) {
  std::size_t place = line.find(kLabelPrefix);
  while (place != line.npos && place > 0 && !parts_words(line[place - 1]))
    place = line.find(kLabelPrefix, place + 1);
  return place;
}

// Joined files have byte order marks in their midst, and a writer of CSV quotes some whole lines.
std::string_view pop_bare_line(std::string_view& text) {
  std::string_view line = pop_line(text);
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  line = trim(line);
  const bool is_quoted = line.size() > 2 && line.front() == '"' && line.back() == '"';
  return is_quoted ? line.substr(1, line.size() - 2) : line;
}

std::string_view first_filled_line(std::string_view start) {
  std::string_view line;
  while (line.empty() && !start.empty()) line = pop_bare_line(start);
  return line;
}

bool has_label(std::string_view line) { return find_label_word(line) != line.npos; }

// Whether the first line has a label, or most do.
bool has_labels(std::string_view start) {
  if (has_label(first_filled_line(start))) return true;
  if (start.find(kLabelPrefix) == start.npos) return false;
  std::ptrdiff_t lead = 0;
  while (!start.empty()) {
    if (const auto line = pop_bare_line(start); !line.empty()) lead += has_label(line) ? 1 : -1;
  }
  return lead > 0;
}

bool has_extension(const std::string& file, const std::string& extension) {
  const std::string name = lower_case(file);
  return name.ends_with(extension) || name.ends_with(extension + ".gz");
}

bool may_be_header(std::string_view line) {
  return line.find('\t') != line.npos ||
         (line.find(',') != line.npos && line.find(' ') == line.npos);
}

bool is_header_with(std::string_view line, const std::string& column) {
  std::string cells(line);
  std::ranges::replace_if(
      cells, [](char c) { return c == ';' || c == '\t' || c == '|'; }, ',');
  const std::vector<std::string> names = split(cells, ',');
  return match_names({&column, 1}, names)[0] < names.size();
}

FileLayout layout_of_line_texts() {
  FileLayout layout;
  layout.fields = {{"label", FileLayout::Role::kTextLabel}, {"text", FileLayout::Role::kTexts}};
  layout.has_header = layout.lines = true;
  return layout;
}

}  // namespace

bool holds_line_texts(Input& input, const ReadOptions& options, const FileLayout* trained,
                      const Pieces* pieces) {
  if (trained != nullptr && trained->conll) return false;  // A tagger has its own reader.
  if (options.format) return options.format == "lines";
  if (options.separator || options.header) return false;
  const std::string_view line = first_filled_line(input.peek_ready(kPeekedBytes));
  if (has_label(line)) return true;
  if (options.id || has_extension(input.path(), ".csv") || has_extension(input.path(), ".tsv"))
    return false;
  if (trained != nullptr) {
    const FileLayout::Field* const text = trained->only_text();
    const bool predicts = pieces != nullptr && pieces->prompt;
    if (text == nullptr || !(trained->lines || (predicts && trained->has_header))) return false;
    if (!is_header_with(line, text->name)) return true;
    if (!trained->lines) return false;
  }
  return !options.label && !may_be_header(line) && has_labels(input.peek(kPeekedBytes));
}

class LineTextReader::Worker final : public BlockWorker {
 public:
  explicit Worker(LineTextReader& reader) : reader_(reader) {}

  // This comes before the lines are counted.
  void preview(std::span<char> text) override {
    if (reader_.ends_with_lf_) replace_with_spaces(text, "\r");
  }

  void parse(std::span<char> text) override {
    bytes_.clear();
    ends_.clear();
    names_.clear();
    const bool is_valid = is_utf8({text.data(), text.size()});
    if (is_valid) {  // No-break and ideographic spaces end a label too.
      for (const std::string_view space : {"\u00a0", "\u3000"}) replace_with_spaces(text, space);
    }
    for (std::string_view rest(text.data(), text.size()); !rest.empty();) {
      const std::size_t offset = text.size() - rest.size();
      const std::string_view line = pop_bare_line(rest);
      if (line.empty() && !reader_.keeps_empty_lines_) continue;
      is_valid ? add_row(line, offset) : add_row(as_utf8(line), offset);
    }
  }

  void claim(Forecast& forecast) override {
    const std::size_t first = reader_.bytes_.size();
    std::ranges::copy(bytes_, reader_.bytes_.claim(bytes_.size(), forecast));
    std::ranges::transform(ends_, reader_.ends_.claim(ends_.size(), forecast),
                           [=](std::size_t end) { return first + end; });
    auto& codes = reader_.codes_;
    std::ranges::transform(
        names_, reader_.labels_.claim(names_.size(), forecast), [&](const std::string& name) {
          return name.empty() ? std::nan("") : codes.try_emplace(name, codes.size()).first->second;
        });
  }

  void store() override {}

 private:
  void add_row(std::string_view line, std::size_t offset) {
    const std::size_t start = bytes_.size();
    const auto add_words = [&](std::string_view words) {
      if (!words.empty()) bytes_.append(bytes_.size() > start ? " " : "").append(words);
    };
    labels_.clear();
    for (std::size_t place = 0; (place = find_label_word(line)) != line.npos;) {
      add_words(trim(line.substr(0, place)));
      line.remove_prefix(place + kLabelPrefix.size());
      const std::size_t length = std::min(line.find_first_of(reader_.label_ends_), line.size());
      if (length == 0) throw BadText(offset, "__label__ must be followed by a name, with no space");
      labels_.push_back(line.substr(0, length));
      line.remove_prefix(
          std::min(line.find_first_not_of(reader_.label_ends_, length), line.size()));
    }
    add_words(trim(line));
    ends_.push_back(bytes_.size());
    const bool several =
        std::ranges::count(labels_, labels_.empty() ? "" : labels_[0]) < std::ssize(labels_);
    names_.push_back(several ? label_set_name(labels_)
                             : std::string(labels_.empty() ? "" : labels_[0]));
  }

  LineTextReader& reader_;
  std::string bytes_;
  std::vector<std::size_t> ends_;
  std::vector<std::string> names_;  // Empty for a row without labels.
  std::vector<std::string_view> labels_;
};

LineTextReader::LineTextReader(const FileLayout* trained)
    : layout_(trained != nullptr && trained->only_text() != nullptr ? *trained
                                                                    : layout_of_line_texts()) {}

void LineTextReader::read(Input& input, ThreadPool& pool, Pieces* pieces) {
  const std::string_view start = input.peek_ready(kPeekedBytes);
  keeps_empty_lines_ = (pieces != nullptr && pieces->prompt) || !has_labels(start);
  ends_with_lf_ = ends_lines_with_lf(start);
  label_ends_ = has_extension(input.path(), ".csv") ? kWordEndsInCsv : kWordEnds;
  BlockFormat format = {.make_worker = [this] { return std::make_unique<Worker>(*this); },
                        .pieces = pieces};
  if (ends_with_lf_) {
    format.whole_rows = [](std::string_view text) { return text.rfind('\n') + 1; };
    format.until_row = [](std::string_view text) { return text.find('\n') + 1; };
  }
  read_lines(input, std::move(format), pool, [this] { return ends_.size() > 0; });
}

void read_lines(Input& input, BlockFormat format, ThreadPool& pool,
                const std::function<bool()>& has_rows) {
  const std::string_view start = input.peek_ready(kPeekedBytes);
  refuse_binary_format(input.name(), start);
  if (std::ranges::count(start.substr(0, 256), '\0') > 1) throw not_text(input.name());
  format.skipped_bytes = start.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  Pieces* const pieces = format.pieces;
  if (pieces == nullptr || !pieces->prompt) return read_blocks(input, format, pool);

  Buffer<char> chunk(kPromptBytes);
  const std::span<std::byte> room = std::as_writable_bytes(std::span(chunk));
  input.read(room.first(format.skipped_bytes));
  format.pieces = nullptr;
  BlockReader blocks(input.name(), format, pool);
  for (std::optional<std::size_t> count; (count = input.read_ready(room, -1)) != 0U;) {
    blocks.take({chunk.data(), count.value_or(0)});
    if (has_rows()) pieces->hand_over(pieces->cut());
  }
  blocks.finish();
}

Dataset LineTextReader::take() {
  Buffer<std::uint32_t> codes(ends_.size());
  std::iota(codes.begin(), codes.end(), 0);
  Table table = {codes.size()};
  const Texts texts = {std::move(codes), std::move(ends_).finish(), std::move(bytes_).finish()};
  Labels labels = {"", std::move(labels_).finish(), std::vector<std::string>(codes_.size())};
  for (const auto& [name, code] : std::exchange(codes_, {})) labels.names[code] = name;
  for (const FileLayout::Field& field : layout_.fields) {
    if (field.is_label()) {
      labels.name = field.name;
    } else if (field.role == FileLayout::Role::kTexts) {
      table.columns.push_back({field.name, ColumnUse::kText, {}, texts});
    } else if (field.role != FileLayout::Role::kWeight) {
      table.columns.push_back({field.name, ColumnUse::kIgnore});
    }
  }
  Dataset data = {.features = std::move(table), .layout = layout_};
  if (!labels.names.empty()) data.labels = std::move(labels);
  return data;
}

}  // namespace schuss
