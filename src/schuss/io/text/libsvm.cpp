#include "schuss/io/text/libsvm.h"

#include <cmath>
#include <limits>
#include <map>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/data/cell_values.h"
#include "schuss/io/blurred_columns.h"
#include "schuss/kernels/checks.h"
#include "schuss/kernels/text_scan.h"

namespace schuss {
namespace {

constexpr double kNoLabel = std::numeric_limits<double>::quiet_NaN();

}  // namespace

void LibsvmParser::parse(std::span<char> text) {
  using kernels::kTextMargin;
  dialect_.clean(text);
  text_ = text.data();
  std::uint32_t* marks = room_for(marks_, text.size() + 1 + kTextMargin);
  marks[0] = -1;
  const std::size_t fields = kernels::find_marks({text_, text.size()}, {' ', '\t', ':'}, marks + 1);
  kernels::parse_decimals(text_, marks, {marks + 1, fields}, '.',
                          room_for(numbers_, fields + kTextMargin));
  room_for(indices_, fields / 2);
  room_for(doubles_, fields / 2);
  labels_.clear();
  long_labels_.clear();
  ends_.clear();
  entries_ = 0;
  for (std::size_t i = 0; i < fields;) i = parse_line(i);
  round_values();
}

void LibsvmParser::round_values() {
  unrounded_.clear();
  if (entries_ == 0) return;
  const float largest = kernels::narrow(doubles_.data(), 1, entries_, room_for(values_, entries_));
  if (largest < kLargestWholeFloat && blurred_.empty()) return;
  for (std::size_t k = 0; k < entries_; ++k) {
    if (values_[k] == doubles_[k]) continue;
    if (std::abs(values_[k]) >= kLargestWholeFloat ||
        std::ranges::binary_search(blurred_, indices_[k])) {
      unrounded_.push_back({k, doubles_[k]});
    }
  }
}

std::vector<std::uint32_t> LibsvmParser::blurred_columns(std::string_view start,
                                                         const LibsvmDialect& dialect) {
  const std::string margin(kernels::kTextMargin, ' ');
  std::string text = margin;
  for (std::size_t rows = 0; rows < kTellingRows && !start.empty();) {
    const std::string_view line = trim(pop_line(start));
    if (line.empty() || line.starts_with('#')) continue;
    text.append(line).push_back('\n');
    ++rows;
  }
  const std::size_t size = text.size() - margin.size();
  text += margin;
  LibsvmParser parser(dialect);
  try {
    parser.parse({&text[margin.size()], size});
  } catch (const BadText&) {
    return {};  // Reading the file will report it, with its line.
  }
  std::map<std::uint32_t, std::vector<double>> columns;
  for (std::size_t k = 0; k < parser.entries_; ++k)
    columns[parser.indices_[k]].push_back(parser.doubles_[k]);
  std::vector<std::uint32_t> blurred;
  for (auto& [index, values] : columns) {
    // The values of a rare column are too few to judge by.
    const bool is_common = 4 * values.size() >= parser.labels_.size();
    if (is_common && is_blurred_by_floats(values, Constants::kAll)) blurred.push_back(index);
  }
  return blurred;
}

std::string_view LibsvmParser::field(std::size_t i) const {
  const std::uint32_t first = marks_[i] + 1;
  return {text_ + first, marks_[i + 1] - first};
}

// Parses the line that starts at field i, and returns the field after it.
std::size_t LibsvmParser::parse_line(std::size_t i) {
  const std::size_t first_entry = entries_;
  double label = kNoLabel;
  bool started = false;
  bool sorted = true;
  std::int64_t last_index = -1;
  do {
    if (mark_after(i) == ':') {
      started = true;
      i = take_plain_pairs(i, last_index);
      if (mark_after(i) != ':') continue;
      if (field(i) != "qid") {
        take_pair(i);
        sorted = sorted && indices_[entries_ - 1] > last_index;
        last_index = indices_[entries_ - 1];
      }
      i += 2;
    } else if (const std::string_view word = field(i++); !word.empty()) {
      if (started) throw BadText(marks_[i], "{} is not of the form index:value", quote(word));
      const auto number = std::isnan(numbers_[i - 1]) ? to_number(word) : numbers_[i - 1];
      if (!number)
        throw BadText(marks_[i],
                      "the label {} is not one finite number; give each row one label, and number "
                      "any classes",
                      quote(word));
      label = *number;
      if (std::abs(label) >= 1e15 && is_long_integer(word))
        long_labels_.push_back({labels_.size(), std::string(word)});
      started = true;
    }
  } while (!is_line_end(mark_after(i - 1)));
  if (!started) return i;
  if (!sorted) sort_row(first_entry, marks_[i]);
  labels_.push_back(label);
  ends_.push_back(static_cast<std::uint32_t>(entries_));
  return i;
}

// The usual case: plain numbers, a rising index and a space after. Returns the first other field.
std::size_t LibsvmParser::take_plain_pairs(std::size_t i, std::int64_t& last_index) {
  const char* const text = text_;
  const std::uint32_t* const after = marks_.data() + 1;
  const double* const numbers = numbers_.data();
  std::uint32_t* const indices = indices_.data();
  double* const values = doubles_.data();
  std::size_t entry = entries_;
  std::int64_t last = last_index;
  for (; text[after[i]] == ':' && text[after[i + 1]] == ' '; i += 2, ++entry) {
    if (std::isunordered(numbers[i], numbers[i + 1])) break;
    const auto index = static_cast<std::int64_t>(numbers[i]);
    if (index <= last || index > std::int64_t{limits::kSparseIndex} ||
        std::islessgreater(static_cast<double>(index), numbers[i]))
      break;
    indices[entry] = static_cast<std::uint32_t>(index);
    values[entry] = numbers[i + 1];
    last = index;
  }
  entries_ = entry;
  last_index = last;
  return i;
}

void LibsvmParser::take_pair(std::size_t i) {
  const auto number = [&](std::size_t at) {
    return std::isnan(numbers_[at]) ? to_number(field(at)) : numbers_[at];
  };
  const auto pair = [&] { return quote(fmt::format("{}:{}", field(i), field(i + 1))); };
  const std::size_t offset = marks_[i + 1];
  const std::optional<double> index = number(i);
  const std::optional<double> value = number(i + 1);
  if (!index || *index < 0 || *index != std::floor(*index) || mark_after(i + 1) == ':') {
    throw BadText(offset, "{} is not of the form index:value, with a whole index", pair());
  }
  if (*index > limits::kSparseIndex) {
    throw BadText(offset, "the index {} is above the limit of {}", quote(field(i)),
                  with_commas(limits::kSparseIndex));
  }
  if (!value || !std::isfinite(static_cast<float>(*value))) {
    throw BadText(offset, "the value in {} is not a number within 3e38", pair());
  }
  indices_[entries_] = static_cast<std::uint32_t>(*index);
  doubles_[entries_++] = *value;
}

void LibsvmParser::sort_row(std::size_t first, std::size_t offset) {
  std::vector<std::pair<std::uint32_t, double>> row;
  for (std::size_t k = first; k < entries_; ++k) row.emplace_back(indices_[k], doubles_[k]);
  std::sort(row.begin(), row.end());
  for (std::size_t k = 0; k < row.size(); ++k) {
    if (k > 0 && row[k].first == row[k - 1].first) {
      throw BadText(offset, "the index {} occurs twice", row[k].first);
    }
    std::tie(indices_[first + k], doubles_[first + k]) = row[k];
  }
}

class LibsvmReader::Worker final : public BlockWorker {
 public:
  Worker(LibsvmReader& reader, const LibsvmDialect& dialect,
         const std::vector<std::uint32_t>& blurred)
      : reader_(reader), parser_(dialect, blurred) {}

  void parse(std::span<char> text) override { parser_.parse(text); }

  void claim(Forecast& forecast) override {
    const std::size_t rows = parser_.labels().size();
    first_entry_ = reader_.indices_.size();
    for (const auto& [row, digits] : parser_.long_labels())
      reader_.long_labels_.push_back({reader_.labels_.size() + row, digits});
    labels_ = reader_.labels_.claim(rows, forecast);
    starts_ = reader_.starts_.claim(rows, forecast);
    indices_ = reader_.indices_.claim(parser_.indices().size(), forecast);
    values_ = reader_.values_.claim(parser_.values().size(), forecast);
    if (const std::size_t count = parser_.unrounded().size(); count > 0)
      unrounded_ = reader_.unrounded_.claim(count, forecast);
    std::uint32_t start = 0;
    for (const std::uint32_t end : parser_.ends()) {
      if (end == start) continue;
      reader_.least_index_ = std::min(reader_.least_index_, parser_.indices()[start]);
      reader_.greatest_index_ = std::max(reader_.greatest_index_, parser_.indices()[end - 1]);
      start = end;
    }
  }

  void store() override {
    std::ranges::copy(parser_.labels(), labels_);
    std::ranges::copy(parser_.values(), values_);
    for (const auto [entry, value] : parser_.unrounded())
      *unrounded_++ = {first_entry_ + entry, value};
    // Nearly all files count from 1. For the others, `finish` takes this back.
    std::ranges::transform(parser_.indices(), indices_, [](auto index) { return index - 1; });
    std::size_t start = first_entry_;
    for (const std::uint32_t end : parser_.ends()) {
      *starts_++ = std::exchange(start, first_entry_ + end);
    }
  }

 private:
  LibsvmReader& reader_;
  LibsvmParser parser_;
  std::size_t first_entry_ = 0;
  double* labels_ = nullptr;
  std::uint64_t* starts_ = nullptr;
  std::uint32_t* indices_ = nullptr;
  float* values_ = nullptr;
  LibsvmParser::Unrounded* unrounded_ = nullptr;
};

void LibsvmReader::read(Input& input, const TextSample& sample, ThreadPool& pool, Pieces* pieces) {
  const LibsvmDialect dialect = LibsvmDialect::of_export(sample.text()).value_or(LibsvmDialect());
  std::string_view rows = sample.text();
  for (std::size_t i = 0; i < dialect.title_lines; ++i) pop_line(rows);
  const std::string_view title = sample.text().substr(0, sample.text().size() - rows.size());
  if (!title.empty())
    notices_.push_back(
        fmt::format("{}: skipped {} above the rows", input.name(), quote(trim(title))));
  const std::vector<std::uint32_t> blurred = LibsvmParser::blurred_columns(rows, dialect);
  read_blocks(input,
              {.skipped_bytes = sample.offset() + title.size(),
               .skipped_lines = dialect.title_lines,
               .make_worker = [&] { return std::make_unique<Worker>(*this, dialect, blurred); },
               .pieces = pieces},
              pool);
}

Dataset LibsvmReader::finish() && {
  Forecast last;
  *starts_.claim(1, last) = indices_.size();
  Buffer<std::uint32_t> indices = std::move(indices_).finish();
  if (least_index_ == 0) {
    for (std::uint32_t& index : indices) ++index;
  }
  Buffer<double> labels = std::move(labels_).finish();
  Dataset data;
  data.notices = std::move(notices_);
  data.layout.first_index = least_index_;
  SparseMatrix matrix = {labels.size(), greatest_index_ + 1 - least_index_,
                         std::move(starts_).finish(), std::move(indices),
                         std::move(values_).finish()};
  if (unrounded_.size() > 0) {
    Buffer<double> doubles(matrix.values.size());
    std::ranges::copy(matrix.values, doubles.begin());
    for (const auto [entry, value] : std::move(unrounded_).finish()) doubles[entry] = value;
    matrix.unrounded = std::move(doubles);
  }
  data.features = std::move(matrix);
  if (!std::ranges::all_of(labels, [](double label) { return std::isnan(label); })) {
    data.labels = with_long_labels(std::move(labels), std::exchange(long_labels_, {}));
  }
  return data;
}

}  // namespace schuss
