// Learns each column's encoding: guesses what it holds, checks that against the labels, and then
// counts its categories or words, or measures its numbers.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/data/population.h"
#include "schuss/preprocess/evidence.h"
#include "schuss/preprocess/field.h"
#include "schuss/preprocess/table/column_encoding.h"
#include "schuss/preprocess/table/column_review.h"
#include "schuss/preprocess/table/column_values.h"
#include "schuss/preprocess/table/leading_text.h"
#include "schuss/preprocess/table/units.h"
#include "schuss/preprocess/text/vocabulary.h"

namespace schuss {
namespace {

// Numeric columns are learnt from a sample of about this many values in all.
constexpr std::size_t kSampledValues = std::size_t{1} << 22;
// Piecewise-linear bins for one column, and for all together.
constexpr std::size_t kBinsForColumn = 24;
constexpr std::size_t kBinsForTable = 160;
constexpr std::size_t kBinsForFields = 640;  // These add knots and no features, which costs less.

// Whether the rows of a rare value tell much about each other's labels.
bool rare_values_predict(const ColumnGuess& guess, const TrainingRows& training) {
  constexpr std::size_t kMostValues = 1000;
  std::unordered_set<std::string_view> rare;
  for (const auto& [text, count] : guess.values) {
    if (count > 1 && count < CategoryEncoding::kLeastRows && rare.size() < kMostValues)
      rare.insert(text);
  }
  if (rare.empty()) return false;
  std::vector<RowIndex> rows;
  std::ranges::copy_if(training.rows, std::back_inserter(rows),
                       [&](RowIndex row) { return rare.contains(guess.texts[row]); });
  return Evidence::of_labels(training.answers, rows)
             .held_out_share(RowGroups::by_text(guess.texts, rows)) > 0.25;
}

// Whether spellings that differ only in case have different labels, as the genotypes AaBb and aabb
// do.
bool case_predicts(const ColumnGuess& guess, const TrainingRows& training) {
  constexpr std::size_t kMostValues = 1000;
  if (guess.values.size() > kMostValues) return false;
  std::unordered_map<std::string, double> keys;
  std::unordered_map<std::string_view, double> key_of_text;
  for (const ValueCount& value : guess.values)
    key_of_text[value.text] = keys.emplace(category_key(value.text), keys.size()).first->second;
  if (keys.size() == guess.values.size()) return false;
  const std::vector<RowIndex> rows = spread_sample(training.rows, 4096);
  std::vector<double> folded;
  folded.reserve(rows.size());
  for (const RowIndex row : rows) folded.push_back(key_of_text[guess.texts[row]]);
  const Evidence labels = Evidence::of_labels(training.answers, rows);
  return labels.held_out_share(RowGroups::by_text(guess.texts, rows)) >
         labels.held_out_share(RowGroups::by_value(folded)) + 0.02;
}

// Whether the values are floats so large, for their range, that few floats lie within it.
bool is_blurred_by_rounding(const NumberSample& sample) {
  constexpr double kFewSteps = 100;
  if (sample.zeros() > 0 || sample.values.empty()) return false;
  const auto is_float = [](double x) { return x == static_cast<float>(x); };
  if (!std::ranges::all_of(sample.values, is_float)) return false;
  const auto [least, greatest] = std::ranges::minmax(sample.values);
  const double step = std::abs(greatest) * std::numeric_limits<float>::epsilon();
  return step >= 1 && greatest - least < kFewSteps * step;
}

// Such as [0.25, -1.5e-3], which is how an embedding comes from a data frame or a Parquet file.
bool is_list_of_fractions(std::string_view text) {
  return text.starts_with('[') && text.ends_with(']') && std::ranges::count(text, '.') > 1 &&
         text.find_first_not_of("[] ,\n0123456789.e+-Nanoif") == text.npos;
}

class ColumnLearner {
 public:
  ColumnLearner(const TrainingRows& training, ThreadPool& pool)
      : training_(training),
        pool_(pool),
        data_(training.data),
        table_(std::get_if<Table>(&data_.features)),
        encodings_(columns_in(data_)),
        guesses_(encodings_.size()),
        percent_signs_(encodings_.size()),
        drifts_(encodings_.size()) {}

  std::vector<ColumnEncoding> run() && {
    guess_columns();
    choose_form();
    learn_texts(of_kinds(ColumnKind::kCategory, ColumnKind::kText));
    const std::vector<std::size_t> numbers = of_kinds(ColumnKind::kNumber, ColumnKind::kIdentifier);
    // Numbers that are used as stored are never clipped, so only identifiers are left to review.
    trends_ = training_.options.scale != "none" || !of_kinds(ColumnKind::kIdentifier).empty()
                  ? review_columns(training_, data_, guesses_, pool_)
                  : std::vector<bool>(guesses_.size());
    predicts_ = trends_;
    // Beyond the range of a field, the scores of several classes level off.
    if (as_fields_ && std::ranges::any_of(training_.answers.classes, [](auto c) { return c > 1; }))
      trends_.assign(trends_.size(), false);
    std::vector<std::size_t> codes;
    std::ranges::copy_if(numbers, std::back_inserter(codes),
                         [&](std::size_t i) { return guesses_[i].kind == ColumnKind::kCategory; });
    learn_texts(codes);
    learn_numbers(of_kinds(ColumnKind::kNumber, ColumnKind::kDate));
    return std::move(encodings_);
  }

 private:
  std::vector<std::size_t> of_kinds(auto... kinds) const {
    std::vector<std::size_t> columns;
    for (std::size_t i = 0; i < guesses_.size(); ++i) {
      if (((guesses_[i].kind == kinds) || ...)) columns.push_back(i);
    }
    return columns;
  }

  void guess_columns() {
    if (table_ == nullptr) {
      for (std::size_t i = 0; i < encodings_.size(); ++i)
        encodings_[i].name = matrix_column_name(i, data_.layout.first_index.value_or(1));
      return;
    }
    pool_.run(guesses_.size(), [&](std::size_t i, int /*thread*/) {
      guesses_[i] = guess_column(table_->columns[i], training_, guesses_.size() == 1);
    });
    for (std::size_t i = 0; i < guesses_.size(); ++i) {
      Column& column = table_->columns[i];
      const ColumnKind kind = guesses_[i].kind;
      encodings_[i] = {
          column.name,
          LeftOut{kind == ColumnKind::kIgnored ? "as asked" : "a row number or an identifier"}};
      if (column.use == ColumnUse::kAuto) refuse_embeddings(column.name, guesses_[i].values);
      if (kind != ColumnKind::kDate && may_be_serial_dates(column, training_)) {
        training_.doubts.push_back(fmt::format(
            "the column {} is not taken for dates; if it has a spreadsheet's dates, put the word "
            "date in its name",
            quote(column.name)));
      }
      if (kind == ColumnKind::kDate)
        column.numbers = numbers_of(column, guesses_[i].dates, data_.source, pool_);
      if (kind != ColumnKind::kNumber || !column.has_texts()) continue;
      column.numbers =
          numbers_of(without_unit(column, guesses_[i].unit), std::nullopt, data_.source, pool_);
      const PercentSigns has_sign = percent_signs_in(column);
      if (const PercentStyle style = PercentStyle::of(column.numbers, has_sign); style.signs) {
        std::string doubt;  // Applying the encoding will tell of it.
        column.numbers = style.adopt(column.numbers, has_sign, doubt);
        percent_signs_[i] = true;
      }
    }
  }

  // As words, they would lose their meaning. Lists of ids and other nested values do not.
  void refuse_embeddings(const std::string& column, std::span<const ValueCount> values) const {
    if (values.size() <= CategoryEncoding::kFewValues) return;
    const auto seen = values.first(CategoryEncoding::kFewValues);
    if (2 * std::ranges::count_if(seen, is_list_of_fractions, &ValueCount::text) <=
        std::ssize(seen))
      return;
    throw Error(
        "{}: the column {} holds lists of numbers, such as {}; give each number a column of its "
        "own, or name the column in --ignore",
        data_.source, quote(column),
        quote(std::ranges::find_if(seen, is_list_of_fractions, &ValueCount::text)->text));
  }

  // A linear model does more with words than a small embedding of them can. But it has no way to
  // disregard a column, so one that is only noise is left out.
  void choose_form() {
    using enum PreprocessOptions::Fields;
    as_fields_ = training_.options.fields == kAlways;
    if (training_.options.fields != kIfSuited) return;
    as_fields_ = !is_mostly_words();
    if (of_kinds(ColumnKind::kText).empty() || !TextAndColumns::can_judge(training_.answers))
      return;
    const TextAndColumns evidence(training_, data_, guesses_, pool_);
    as_fields_ = as_fields_ && !evidence.text_leads();
    if (as_fields_) return;
    for (const std::size_t i : evidence.idle_columns()) {
      if (table_->columns[i].use != ColumnUse::kAuto) continue;
      guesses_[i] = {ColumnKind::kIgnored};
      encodings_[i].how = LeftOut{"beside the text, it shows no sign of predicting the label"};
    }
  }

  bool is_mostly_words() const {
    const std::vector<RowIndex> rows = spread_sample(training_.rows, 256);
    std::size_t words = 0;
    for (const std::size_t i : of_kinds(ColumnKind::kText)) {
      for (const RowIndex row : rows) words += count_words(guesses_[i].texts[row]);
    }
    const std::size_t others =
        of_kinds(ColumnKind::kNumber, ColumnKind::kDate, ColumnKind::kCategory).size();
    return words > 0 && words >= kWordsPerOtherColumn * static_cast<double>(others * rows.size());
  }

  // A sample lacks most rare values and words, so these are counted in all rows.
  void learn_texts(std::span<const std::size_t> columns) {
    if (columns.empty()) return;
    const Population* const population = data_.population.get();
    const std::size_t room = population != nullptr ? population->room / columns.size() : SIZE_MAX;
    std::vector<std::optional<TermCounter>> terms(columns.size());
    std::vector<NameCounter> values(population != nullptr ? columns.size() : 0);
    for (std::size_t k = 0; k < columns.size(); ++k) {
      const ColumnGuess& guess = guesses_[columns[k]];
      if (guess.kind == ColumnKind::kText)
        terms[k].emplace(guess.texts, training_.rows, room, as_fields_);
    }
    if (population != nullptr) {
      population->for_each_part([&](const Dataset& part) {
        const std::vector<RowIndex> rows = rows_of_part(part);
        pool_.run(columns.size(), [&](std::size_t k, int /*thread*/) {
          const Texts texts = texts_of(std::get<Table>(part.features).columns[columns[k]]);
          terms[k] ? terms[k]->add(texts, rows) : add_values(texts, rows, room, values[k]);
        });
      });
    }
    pool_.run(columns.size(), [&](std::size_t k, int /*thread*/) {
      const ColumnGuess& guess = guesses_[columns[k]];
      if (terms[k]) {
        if (population == nullptr) terms[k]->add_sample(guess.texts, training_.rows);
        encodings_[columns[k]].how = TextEncoding::learn(*terms[k]);
        terms[k].reset();
      } else {
        learn_categories(columns[k], population != nullptr ? values[k].counted() : guess.values);
      }
    });
  }

  static void add_values(const Texts& texts, std::span<const RowIndex> rows, std::size_t room,
                         NameCounter& counter) {
    for (const ValueCount& value : count_values(texts, rows)) {
      counter.add(
          NameKey(value.text).value, [&] { return value.text; }, value.count);
    }
    counter.shrink_to(room);
  }

  void learn_categories(std::size_t i, std::span<const ValueCount> values) {
    const Column& column = table_->columns[i];
    const bool automatic = column.use == ColumnUse::kAuto;
    std::size_t rows = 0;
    std::size_t present = 0;
    for (const auto& [text, count] : values) {
      rows += count;
      present += text.empty() ? 0 : count;
    }
    auto& how = encodings_[i].how;
    if (values.size() < 2) {
      how = LeftOut{present == 0 ? LeftOut::kEmpty : LeftOut::kConstant};
      return;
    }
    const bool unique = present >= 10 && 20 * values.size() >= 19 * present && 2 * present > rows;
    std::size_t least_rows = automatic ? CategoryEncoding::kLeastRows : 1;
    if (automatic && !unique && values.size() > CategoryEncoding::kFewValues &&
        (as_fields_ || !data_.weights.empty() || rare_values_predict(guesses_[i], training_))) {
      least_rows = 2;
    }
    std::size_t covered = 0;
    if (automatic && unique) {
      how = LeftOut{"an identifier"};
    } else {
      how = CategoryEncoding::learn(values, {least_rows, training_.options.scale != "none",
                                             as_fields_, case_predicts(guesses_[i], training_)});
      for (const ValueCount& value : values) {
        if (value.count >= least_rows || values.size() <= CategoryEncoding::kFewValues)
          covered += value.count;
      }
      if (std::get<CategoryEncoding>(how).named() == 0)
        how = LeftOut{"each of its values is too rare to learn from"};
    }
    // Codes that seldom repeat may yet predict by their order, as neighbouring zip codes do.
    if (automatic && 2 * covered < rows && !column.has_texts())
      guesses_[i].kind = ColumnKind::kIdentifier;
  }

  // Under --scale none, one pass over a whole column tells all, and is quicker than drawing a
  // sample. Returns whether that settled it, as it does unless the column is empty or past the
  // limit.
  bool learn_as_stored(std::size_t i) {
    if (table_ == nullptr || guesses_[i].kind == ColumnKind::kDate) return false;
    const Array<double>& numbers = table_->columns[i].numbers;
    if (training_.options.scale != "none" || numbers.size() != training_.rows.size()) return false;
    const kernels::NumberSurvey survey = kernels::survey_numbers(numbers.data(), numbers.size());
    if (survey.missing == numbers.size() || survey.largest > limits::kTableNumber) return false;
    NumberEncoding encoding =
        NumberEncoding::as_stored(survey, numbers.size(), training_.options.keeps_origin);
    encoding.percent_signs = percent_signs_[i];
    encodings_[i].how = std::move(encoding);
    return true;
  }

  void learn_numbers(std::vector<std::size_t> columns) {
    std::erase_if(columns, [this](std::size_t i) { return learn_as_stored(i); });
    if (columns.empty()) return;
    std::vector<RowIndex> rows = spread_sample(
        training_.rows, std::clamp<std::size_t>(kSampledValues / columns.size(), 5000, 100'000));
    std::vector<NumberSample> samples = sample_numbers(data_, columns, rows, pool_);
    const bool sampled = rows.size() < training_.rows.size();
    if (sampled && training_.options.scale != "none") take_in_outliers(columns, rows, samples);
    if (table_ == nullptr) tell_of_rounding(columns, samples);
    // Outliers may be yet to come from a pipe, or from a stream too wide to be watched for them.
    const bool unseen_rows = data_.sample_share && !data_.population;
    if (unseen_rows || (data_.sample_share && encodings_.size() > Population::kWatchedColumns))
      trends_.assign(trends_.size(), false);
    if (as_fields_ && !unseen_rows) find_drift(columns, samples);
    learn_samples(
        columns, samples,
        std::min(kBinsForColumn, (as_fields_ ? kBinsForFields : kBinsForTable) / columns.size()));

    // A column that is constant in the sample may yet vary in a few other rows.
    std::erase_if(columns, [this](std::size_t i) { return encodings_[i].width() > 0; });
    if (sampled && !columns.empty())
      learn_samples(columns, sample_numbers(data_, columns, training_.rows, pool_), 0);
  }

  // Rows in order show which columns move with time. Otherwise any date may.
  void find_drift(std::span<const std::size_t> columns, std::span<const NumberSample> samples) {
    for (std::size_t k = 0; k < columns.size(); ++k)
      drifts_[columns[k]] = samples[k].follows_row_order();
    if (std::ranges::count(drifts_, true) > 0) return;
    for (const std::size_t i : of_kinds(ColumnKind::kDate))
      drifts_[i] = !guesses_[i].dates.is_clock();
  }

  void tell_of_rounding(std::span<const std::size_t> columns,
                        std::span<const NumberSample> samples) const {
    const auto blurred = std::ranges::find_if(samples, is_blurred_by_rounding);
    if (blurred == samples.end()) return;
    training_.doubts.push_back(
        fmt::format("{} lies near {:g}, where single precision may hide how it varies; give "
                    "its values in double precision",
                    encodings_[columns[blurred - samples.begin()]].name, blurred->values[0]));
  }

  // One huge value that the encoding has not allowed for would ruin training.
  void take_in_outliers(std::span<const std::size_t> columns, std::vector<RowIndex>& rows,
                        std::vector<NumberSample>& samples) {
    const std::vector<RowIndex> outliers =
        find_outliers(data_, columns, samples, training_.rows, pool_);
    if (outliers.empty()) return;
    rows.insert(rows.end(), outliers.begin(), outliers.end());
    std::ranges::sort(rows);
    rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
    samples.clear();
    samples = sample_numbers(data_, columns, rows, pool_);
  }

  void learn_samples(std::span<const std::size_t> columns, std::span<const NumberSample> samples,
                     std::size_t most_bins) {
    const Responses responses(training_, samples.front().rows);
    pool_.run(columns.size(), [&](std::size_t k, int /*thread*/) {
      const NumberSample& sample = samples[k];
      const std::size_t i = columns[k];
      ColumnEncoding& encoding = encodings_[i];
      if (std::ranges::any_of(sample.values,
                              [](double x) { return std::abs(x) > limits::kTableNumber; })) {
        throw Error("{}: the column {} has numbers beyond the limit of {:g}", data_.source,
                    quote(encoding.name), limits::kTableNumber);
      }
      const bool empty = !sample.values.empty() && std::isnan(sample.values[0]);
      if (sample.is_constant() && (empty || training_.options.scale != "none")) {
        encoding.how = LeftOut{empty ? LeftOut::kEmpty : LeftOut::kConstant};
      } else if (guesses_[i].kind == ColumnKind::kDate) {
        auto date = DateEncoding::learn(sample, guesses_[i].dates, training_, responses, most_bins);
        complete(date.time, sample, i);
        encoding.how = std::move(date);
      } else {
        auto number = NumberEncoding::learn(sample, training_, responses, most_bins);
        complete(number, sample, i);
        number.percent_signs = percent_signs_[i];
        number.unit = guesses_[i].unit;
        encoding.how = std::move(number);
      }
    });
  }

  // Where columns are many for the rows, those that show no sign of predicting would drown the rest
  // (Fan and Lv 2008). Together they get as much say as the rows can support.
  float doubtful_relevance() const {
    constexpr double kRowsPerColumn = 40;
    const double rows = static_cast<double>(training_.rows.size()) / data_.sample_share.value_or(1);
    const auto doubtful = static_cast<double>(std::ranges::count(predicts_, false));
    return static_cast<float>(std::min(1.0, std::sqrt(rows / (kRowsPerColumn * doubtful))));
  }

  void complete(NumberEncoding& number, const NumberSample& sample, std::size_t column) const {
    if (as_fields_ && number.bins.empty() && !predicts_[column])
      number.relevance = doubtful_relevance();
    if (as_fields_) number.make_field(sample);
    if (trends_[column]) number.extrapolate(sample);
    number.drifts =
        drifts_[column] && number.knots.places.size() > 4;  // Or its last fifth has no knot.
  }

  const TrainingRows& training_;
  ThreadPool& pool_;
  Dataset data_;  // The training data, where columns of texts get the numbers that they spell.
  Table* table_;  // Null for a matrix.
  bool as_fields_ = false;

  // For each column:
  std::vector<ColumnEncoding> encodings_;
  std::vector<ColumnGuess> guesses_;
  std::vector<bool> percent_signs_;
  std::vector<bool> predicts_;
  std::vector<bool> trends_;
  std::vector<bool> drifts_;
};

}  // namespace

std::vector<ColumnEncoding> learn_columns(const TrainingRows& training, ThreadPool& pool) {
  return ColumnLearner(training, pool).run();
}

}  // namespace schuss
