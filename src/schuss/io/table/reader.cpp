#include "schuss/io/table/reader.h"

#include <cmath>

#include "schuss/base/text.h"
#include "schuss/io/table/label_column.h"
#include "schuss/kernels/text_scan.h"

namespace schuss {
namespace {

// Those between the header and the first filled row count too.
void keep_empty_rows(const TextSample& sample, TableHead& head) {
  head.dialect.cells_of_empty_row = head.names.size();
  const std::string_view above =
      head.dialect.without_empty_end(sample.text().substr(0, head.skipped_bytes - sample.offset()));
  if (!head.has_header && !above.empty()) return;  // They set a title apart.
  head.skipped_bytes = sample.offset() + above.size();
  head.skipped_lines = kernels::count_line_ends(above);
}

Buffer<float> weights_from(const Column& column) {
  Buffer<float> weights(column.numbers.size());
  std::ranges::copy(column.numbers, weights.begin());
  return weights;
}

template <class T>
void drop_last(Array<T>& values) {
  if (values.empty()) return;
  values = {std::span(values).first(values.size() - 1), std::make_shared<Array<T>>(values)};
}

}  // namespace

class TableReader::Worker final : public BlockWorker {
 public:
  Worker(TableReader& reader, const TableHead& head, std::span<const WantedColumn> wanted)
      : reader_(reader),
        dialect_(head.dialect),
        parser_(head, wanted),
        wanted_(wanted),
        claims_(wanted.size()) {}

  void parse(std::span<char> text) override {
    text_ = {text.data(), text.size()};
    parser_.parse(text.first(dialect_.without_empty_end(text_).size()));
  }

  void claim(Forecast& forecast) override {
    const std::size_t rows = parser_.rows();
    reader_.rows_ += rows;
    for (const SkippedRow& row : parser_.skipped()) {
      if (reader_.skipped_totals_++ > 0) continue;
      const std::size_t line =
          first_line_number + kernels::count_line_ends(text_.substr(0, row.offset));
      reader_.notices_.push_back("skipped " + totals_at(reader_.file_, line));
    }
    for (std::size_t i = 0; i < claims_.size(); ++i) {
      Sink& sink = reader_.sinks_[i];
      if (wanted_[i].is_numbers()) {
        claims_[i].numbers = sink.numbers.claim(rows, forecast);
        continue;
      }
      const BlockTexts& texts = parser_.texts(i);
      claims_[i] = {.first_entry = static_cast<std::uint32_t>(sink.ends.size()),
                    .first_byte = sink.bytes.size(),
                    .codes = sink.codes.claim(rows, forecast),
                    .ends = sink.ends.claim(texts.ends.size(), forecast),
                    .bytes = sink.bytes.claim(texts.bytes.size(), forecast)};
    }
  }

  void store() override {
    for (std::size_t i = 0; i < claims_.size(); ++i) {
      const Claim claim = claims_[i];
      if (wanted_[i].is_numbers()) {
        parser_.copy_numbers(i, claim.numbers);
        continue;
      }
      const BlockTexts& texts = parser_.texts(i);
      std::ranges::transform(texts.codes, claim.codes,
                             [&](auto code) { return claim.first_entry + code; });
      std::ranges::transform(texts.ends, claim.ends,
                             [&](auto end) { return claim.first_byte + end; });
      std::ranges::copy(texts.bytes, claim.bytes);
    }
  }

 private:
  struct Claim {
    double* numbers;
    std::uint32_t first_entry;
    std::uint64_t first_byte;
    std::uint32_t* codes;
    std::uint64_t* ends;
    char* bytes;
  };

  TableReader& reader_;
  Dialect dialect_;
  std::string_view text_;
  TableParser parser_;
  std::span<const WantedColumn> wanted_;
  std::vector<Claim> claims_;
};

TableReader::TableReader(const ReadOptions& options, const FileLayout* trained)
    : options_(options),
      rows_go_by_place_(trained != nullptr || options.labels),
      may_doubt_labels_(trained == nullptr) {
  if (trained != nullptr)
    chosen_ = {*trained, std::vector(trained->fields.size(), ColumnUse::kAuto)};
}

void TableReader::read(Input& input, const TextSample& sample, ThreadPool& pool, Pieces* pieces) {
  striped_ = pieces != nullptr && pieces->parts > 1;
  const std::string& file = file_ = input.name();
  const FileLayout& layout = chosen_.layout;
  const bool known = !layout.fields.empty();
  TableHead head = read_table_head(file, sample, options_, known ? &layout : nullptr);
  notices_.insert(notices_.end(), head.notices.begin(), head.notices.end());
  if (!known) {
    ReadOptions options = options_;
    if (!options.label && layout.columns == head.names.size() - (options.id ? 1 : 0))
      options.label = "none";
    chosen_ = choose_layout(file, head, options);
    notices_.insert(notices_.end(), chosen_.notices.begin(), chosen_.notices.end());
  }
  const std::vector<std::optional<std::size_t>> places = locate_fields(file, head, layout);
  if (files_++ == 0) open_sinks(head, places);

  std::vector<WantedColumn> wanted;
  for (const Sink& sink : sinks_) {
    if (sink.field && !places[*sink.field]) {
      throw Error("{} lacks the column {}, which the first file has", file,
                  quote(layout.fields[*sink.field].name));
    }
    wanted.push_back(
        {sink.field ? *places[*sink.field] : find_column(file, head, "id", *options_.id),
         sink.form});
    if (!sink.field) id_name_ = head.names[wanted.back().position];
  }
  const bool weighted = std::ranges::count(sinks_, WantedColumn::Form::kWeights, &Sink::form) > 0;
  const bool keeps_empty = rows_go_by_place_ && !weighted && head.names.size() > 1;
  if (keeps_empty) keep_empty_rows(sample, head);
  // Empty rows then wait for a block with a filled one, so only the file's last are left out.
  const auto whole_rows = [&](std::string_view text) {
    const std::string_view rows =
        without_open_summary(text.substr(0, head.dialect.whole_rows(text)));
    return (keeps_empty ? head.dialect.without_empty_end(rows) : rows).size();
  };
  read_blocks(input,
              {head.skipped_bytes, head.skipped_lines, whole_rows,
               [&] { return std::make_unique<Worker>(*this, head, wanted); }, pieces},
              pool);
}

void TableReader::open_sinks(const TableHead& head,
                             std::span<const std::optional<std::size_t>> places) {
  using Form = WantedColumn::Form;
  using enum FileLayout::Role;
  for (std::size_t field = 0; field < places.size(); ++field) {
    const FileLayout::Role role = chosen_.layout.fields[field].role;
    if (!places[field] || role == kUnused) continue;
    // A file to predict for may have any placeholder where the labels were.
    const bool spelt = head.columns[*places[field]].spelt;
    if (spelt && role == kNumbers) chosen_.uses[field] = ColumnUse::kNumber;
    const bool is_amount = role == kNumberLabel || role == kOtherTarget;
    const bool numbers =
        role == kNumbers || (is_amount && (head.columns[*places[field]].numeric ||
                                           chosen_.uses[field] == ColumnUse::kNumber));
    sinks_.push_back({field, role == kWeight      ? Form::kWeights
                             : numbers && !spelt  ? Form::kNumbers
                             : role == kTextLabel ? Form::kClasses
                                                  : Form::kTexts});
  }
  if (options_.id) sinks_.push_back({std::nullopt, Form::kVerbatim});
}

std::vector<Column> TableReader::close_sinks(ThreadPool& pool) {
  std::vector<Column> columns(sinks_.size());
  pool.run_ranges(sinks_.size(), rows_ < 10'000 ? sinks_.size() + 1 : 1,
                  [&](std::size_t first, std::size_t count) {
                    for (std::size_t i = first; i < first + count; ++i) {
                      Sink& sink = sinks_[i];
                      columns[i] = {sink.field ? chosen_.layout.fields[*sink.field].name : id_name_,
                                    sink.field ? chosen_.uses[*sink.field] : ColumnUse::kIgnore,
                                    std::move(sink.numbers).finish(),
                                    {std::move(sink.codes).finish(), std::move(sink.ends).finish(),
                                     std::move(sink.bytes).finish()}};
                    }
                  });
  return columns;
}

Dataset TableReader::take(ThreadPool& pool, bool are_last) {
  std::vector<Column> columns = close_sinks(pool);
  if (!options_.keep_totals) totals_.add(columns, rows_, are_last);
  if (are_last && files_ == 1 && striped_ && totals_.could_be_totals()) {
    throw Error("{} may end in a row of totals, which only all its rows can tell", file_);
  }
  const auto last_row = are_last && files_ == 1 && rows_ > 0 ? totals_.last_row() : LastRow::kData;
  if (last_row != LastRow::kData) notices_.push_back(last_row_notice(file_, last_row));
  if (last_row == LastRow::kTotals) {
    --rows_;
    for (Column& column : columns) {
      drop_last(column.numbers);
      drop_last(column.texts.codes);
    }
  }

  Dataset data = {.layout = chosen_.layout, .notices = std::exchange(notices_, {})};
  Table table = {std::exchange(rows_, 0)};
  std::size_t next = 0;
  for (std::size_t i = 0; i < data.layout.fields.size(); ++i) {
    const FileLayout::Field& field = data.layout.fields[i];
    if (field.role == FileLayout::Role::kUnused)
      table.columns.push_back({field.name, ColumnUse::kIgnore});
    if (next == sinks_.size() || sinks_[next].field != i) continue;
    Column& column = columns[next++];
    if (field.is_label()) {
      data.labels = labels_from(column, data.layout.class_words);
      if (!may_doubt_labels_) continue;
      if (const auto doubt = doubt_about_labels(column, data.layout.class_words)) {
        data.notices.push_back(file_ + ": " + *doubt);
        may_doubt_labels_ = false;
      }
    } else if (field.role == FileLayout::Role::kWeight) {
      data.weights = weights_from(column);
    } else {
      table.columns.push_back(std::move(column));
    }
  }
  if (options_.id) data.id = std::move(columns.back());
  data.features = std::move(table);
  const auto is_nan = [](double value) { return std::isnan(value); };
  if (data.labels && std::ranges::all_of(data.labels->values, is_nan)) data.labels.reset();
  return data;
}

}  // namespace schuss
