// The encodings of a table's columns as ONNX operators. All numeric columns go through one set of
// operators side by side, so the graph's depth does not grow with the table's width.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "schuss/base/text.h"
#include "schuss/base/time_units.h"
#include "schuss/base/unicode.h"
#include "schuss/onnx/categories.h"
#include "schuss/onnx/features.h"
#include "schuss/onnx/text.h"
#include "schuss/preprocess/table/column_encoding.h"

namespace schuss::onnx {
namespace {

Integers counting(std::size_t first, std::size_t count) {
  Integers numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

class ColumnWriter {
 public:
  ColumnWriter(const FileLayout& layout, Graph& graph) : layout_(layout), graph_(graph) {
    for (const FileLayout::Field& field : layout.fields) {
      if (field.role == FileLayout::Role::kNumbers) numeric_names_.insert(field.name);
    }
  }

  Name table(std::span<const ColumnEncoding> columns) {
    std::vector<Name> inputs;
    for (const ColumnEncoding& column : columns)
      inputs.push_back(column.width() > 0 ? add_input(column) : "");
    std::vector<Name> numbers;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (columns[i].width() == 0) continue;
      if (const auto* text = std::get_if<TextEncoding>(&columns[i].how)) {
        add_block(add_text(*text, columns[i].name, inputs[i], graph_),
                  counting(first_, text->width()));
      } else if (const auto* category = std::get_if<CategoryEncoding>(&columns[i].how)) {
        add_category(*category, inputs[i], numeric_names_.contains(columns[i].name));
      } else {
        const auto* date = std::get_if<DateEncoding>(&columns[i].how);
        numbers_.push_back(
            {date != nullptr ? &date->time : &std::get<NumberEncoding>(columns[i].how), first_});
        numbers.push_back(date != nullptr ? seconds_of(date->format, upright(inputs[i]))
                                          : upright(inputs[i]));
        if (date != nullptr) add_calendar(*date, numbers.back());
      }
      first_ += columns[i].width();
    }
    if (!numbers.empty()) add_numbers(side_by_side(numbers));
    return in_model_order();
  }

  Name matrix(std::span<const ColumnEncoding> columns) {
    const auto is_blurred_by_floats = [](const ColumnEncoding& column) {
      const auto* number = std::get_if<NumberEncoding>(&column.how);
      if (number == nullptr) return false;
      if (number->is_as_stored()) return number->centre != 0;
      return number->greatest > number->least &&
             needs_origin(number->least, (number->greatest - number->least) / 2);
    };
    const Type type =
        std::ranges::any_of(columns, is_blurred_by_floats) ? Type::kDouble : Type::kFloat;
    const Name x = graph_.input("input", type, std::vector{columns.size()});
    Integers used;
    for (std::size_t i = 0; i < columns.size(); first_ += columns[i++].width()) {
      if (columns[i].width() == 0) continue;
      numbers_.push_back({&std::get<NumberEncoding>(columns[i].how), first_});
      used.push_back(static_cast<std::int64_t>(i));
    }
    add_numbers(graph_.cast(pick(x, used), Type::kDouble));
    return in_model_order();
  }

 private:
  struct Number {
    const NumberEncoding* encoding;
    std::size_t first;  // Its first feature.
  };

  Name add_input(const ColumnEncoding& column) {
    if (std::holds_alternative<TextEncoding>(column.how))
      return graph_.input(column.name, Type::kString, std::vector<std::size_t>{0});
    const bool named = std::holds_alternative<CategoryEncoding>(column.how) &&
                       !numeric_names_.contains(column.name);
    return graph_.input(column.name, named ? Type::kString : Type::kDouble, {});
  }

  // From N values to N rows of one.
  Name upright(const Name& x) { return graph_("Unsqueeze", {x, graph_.list(Integers{1})}); }
  Name side_by_side(const std::vector<Name>& parts) {
    return graph_("Concat", parts, {{"axis", std::int64_t{1}}});
  }
  Name pick(const Name& x, const Integers& columns) {
    return graph_("Gather", {x, graph_.list(columns)}, {{"axis", std::int64_t{1}}});
  }

  void add_block(const Name& block, const Integers& features) {
    blocks_.push_back(block);
    features_.insert(features_.end(), features.begin(), features.end());
  }

  Name in_model_order() {
    Integers places(features_.size());
    for (std::size_t place = 0; place < places.size(); ++place) {
      places.at(features_[place]) = static_cast<std::int64_t>(place);
    }
    const Name all = side_by_side(blocks_);
    return std::ranges::is_sorted(places) ? all : pick(all, places);
  }

  // False for NaN, for the infinities, and for what --missing lists.
  Name is_present(const Name& x) {
    Name present = graph_("Less", {graph_("Abs", {x}), graph_.scalar(HUGE_VAL)});
    for (const std::string& spelling : layout_.missing) {
      if (const std::optional<double> code = to_number(spelling)) {
        present =
            graph_("And", {present, graph_("Not", {graph_("Equal", {x, graph_.scalar(*code)})})});
      }
    }
    return present;
  }

  template <class Field>
  Name for_each_number(const Field& field) {
    std::vector<std::decay_t<std::invoke_result_t<Field, NumberEncoding>>> values;
    for (const Number& number : numbers_) values.push_back(std::invoke(field, *number.encoding));
    return graph_.list(values);
  }

  // Runtimes have Asinh in single precision only, whose errors a steep bin would magnify.
  Name compressed(const Name& x) {
    const auto has_knee = [](const Number& number) { return number.encoding->knee > 0; };
    if (std::ranges::none_of(numbers_, has_knee)) return x;
    const Name knee = for_each_number(&NumberEncoding::knee);
    const Name u =
        graph_("Div", {graph_("Sub", {x, for_each_number(&NumberEncoding::origin)}), knee});
    const Name root = graph_("Sqrt", {graph_("Add", {graph_("Mul", {u, u}), graph_.scalar(1.0)})});
    const Name size = graph_("Log", {graph_("Add", {graph_("Abs", {u}), root})});
    return graph_("Where", {graph_("Greater", {knee, graph_.scalar(0.0)}),
                            graph_("Mul", {graph_("Sign", {u}), size}), x});
  }

  void add_numbers(const Name& x) {
    const Name present = is_present(x);
    Name z = graph_("Sub", {compressed(x), for_each_number(&NumberEncoding::centre)});
    z = graph_("Mul", {z, for_each_number(&NumberEncoding::scale)});
    z = graph_("Max", {z, for_each_number(&NumberEncoding::low)});
    z = graph_("Min", {z, for_each_number(&NumberEncoding::high)});
    z = graph_("Where",
               {present, graph_.cast(z, Type::kFloat), for_each_number(&NumberEncoding::gap)});

    // For each kind of feature, the column that it comes from and its place in the model.
    struct {
      Integers columns, features;
    } values, bins, flags;
    std::vector<float> lows, rises, means;
    for (std::int64_t column = 0; column < std::ssize(numbers_); ++column) {
      const NumberEncoding& encoding = *numbers_[column].encoding;
      auto feature = static_cast<std::int64_t>(numbers_[column].first);
      const auto add_to = [&](auto& kind) {
        kind.columns.push_back(column);
        kind.features.push_back(feature++);
      };
      add_to(values);
      for (const Bin& bin : encoding.bins) {
        add_to(bins);
        lows.push_back(bin.low);
        rises.push_back(bin.high - bin.low);
        means.push_back(bin.mean);
      }
      if (encoding.flags_missing && !encoding.is_field()) add_to(flags);
    }
    add_block(z, values.features);
    const Name counts = graph_.cast(present, Type::kFloat);
    if (!bins.columns.empty()) {
      Name bin = graph_("Sub", {pick(z, bins.columns), graph_.list(lows)});
      bin = graph_("Div", {bin, graph_.list(rises)});
      bin = graph_("Clip", {bin, graph_.scalar(0.0F), graph_.scalar(1.0F)});
      bin = graph_("Sub", {bin, graph_.list(means)});
      add_block(graph_("Mul", {bin, pick(counts, bins.columns)}), bins.features);
    }
    if (!flags.columns.empty()) {
      add_block(graph_("Sub", {graph_.scalar(1.0F), pick(counts, flags.columns)}), flags.features);
    }
  }

  Name as_code(const Name& x) {
    return graph_("Where", {is_present(x), x, graph_.scalar(HUGE_VAL)});
  }

  void add_category(const CategoryEncoding& encoding, const Name& x, bool numeric) {
    const auto values = encoding.to_json().at("values").get<std::vector<std::string>>();
    const Name feature =
        upright(numeric ? look_up_codes(values, as_code(x), graph_)
                        : look_up_categories(encoding, layout_.missing, x, graph_));
    if (encoding.is_field()) {
      const Name unlisted = graph_("Less", {feature, graph_.scalar<std::int64_t>(0)});
      const Name level =
          graph_("Where", {unlisted, graph_.scalar<std::int64_t>(std::ssize(values)), feature});
      return add_block(graph_.cast(level, Type::kFloat), counting(first_, 1));
    }
    const Name flags = graph_.cast(
        graph_("Equal", {feature, graph_.list(counting(0, values.size()))}), Type::kFloat);
    add_block(graph_("Sub", {flags, graph_.list(encoding.centres())}),
              counting(first_, values.size()));
    if (encoding.width() == values.size()) return;
    const Name is_named = graph_("ReduceSum", {flags, graph_.list(Integers{1})});
    add_block(graph_("Sub", {graph_.scalar(1.0F), is_named}), counting(first_ + values.size(), 1));
  }

  Name seconds_of(DateFormat format, const Name& x) {
    if (format.form == DateFormat::kDigits) return seconds_in_digits(x);
    if (format.form != DateFormat::kSerial && format.form != DateFormat::kMilliseconds) return x;
    const Name kept = graph_("Where", {is_present(x), x, graph_.scalar(HUGE_VAL)});
    if (format.form == DateFormat::kMilliseconds) return graph_("Div", {kept, graph_.scalar(1e3)});
    const Name days = graph_("Sub", {kept, graph_.scalar(DateFormat::kSerialOf1970)});
    return graph_("Round", {graph_("Mul", {days, graph_.scalar(kSecondsInDay)})});
  }

  // As date_in_digits. Years start on 1 March here, and each fourth has a leap day, except in 1900.
  Name seconds_in_digits(const Name& x) {
    const auto by = [&](const char* op, const Name& value, double number) {
      return graph_(op, {value, graph_.scalar(number)});
    };
    const auto whole = [&](const Name& value, double unit) {
      return graph_("Floor", {by("Div", value, unit)});
    };
    Name full = graph_("Where", {by("Less", x, 1e8), by("Mul", x, 1e4), x});
    full = graph_("Where", {by("Less", full, 1e12), by("Mul", full, 100), full});
    const auto pair = [&](double place) {
      return graph_("Sub", {whole(full, place), by("Mul", whole(full, 100 * place), 100)});
    };
    const auto carry = [&](const Name& larger, double factor, const Name& smaller) {
      return graph_("Add", {by("Mul", larger, factor), smaller});
    };
    const Name months = by("Sub", carry(whole(full, 1e10), 12, pair(1e8)), 3);
    const Name years = whole(months, 12);
    const Name in_months = whole(by("Add", by("Mul", carry(years, -12, months), 153), 2), 5);
    Name days = graph_("Add", {whole(by("Mul", years, 1461), 4), in_months});
    days = graph_("Add", {days, graph_.cast(by("Less", years, 1900), Type::kDouble)});
    days = by("Sub", graph_("Add", {days, pair(1e6)}), 719'484);
    const Name seconds = carry(carry(carry(days, 24, pair(1e4)), 60, pair(100)), 60, pair(1));
    const Name present = graph_("And", {is_present(x), by("Greater", x, 0)});
    return graph_("Where", {present, seconds, graph_.scalar(HUGE_VAL)});
  }

  // The calendar repeats every 400 years. Counting from a 1 March puts each leap day last.
  void add_calendar(const DateEncoding& encoding, const Name& seconds) {
    if (encoding.width() == encoding.time.width()) return;
    constexpr std::int64_t kCycleDays = 146'097;
    constexpr double kHoursBefore1970 = 24 * (719'468 + 100.0 * kCycleDays);
    const auto by = [&](const char* op, const Name& x, std::int64_t n) {
      return graph_(op, {x, graph_.scalar(n)});
    };
    const Name present = is_present(seconds);
    Name hours = graph_("Div", {graph_("Where", {present, seconds, graph_.scalar(0.0)}),
                                graph_.scalar(kSecondsInHour)});
    hours = graph_.cast(graph_("Add", {hours, graph_.scalar(kHoursBefore1970)}), Type::kInteger);
    const Name days = by("Div", hours, 24);

    std::size_t first = first_ + encoding.time.width();
    const auto add_cycle = [&](const Name& count, std::int64_t length) {
      if (encoding.time.is_field()) {
        const Name level =
            graph_("Where", {present, by("Mod", count, length), graph_.scalar(length)});
        return add_block(graph_.cast(level, Type::kFloat), counting(first++, 1));
      }
      const Name flags =
          graph_("Equal", {by("Mod", count, length), graph_.list(counting(0, length))});
      add_block(graph_.cast(graph_("And", {flags, present}), Type::kFloat),
                counting(first, length));
      first += length;
    };
    if (encoding.months) {
      // Four times a day's number, plus 3, divides evenly into centuries and then into years.
      const auto day_within = [&](const Name& day, std::int64_t days_in_four) {
        return by("Div", by("Mod", by("Add", by("Mul", day, 4), 3), days_in_four), 4);
      };
      const Name day_of_year = day_within(day_within(days, kCycleDays), 4 * 365 + 1);
      add_cycle(by("Add", by("Div", by("Add", by("Mul", day_of_year, 5), 2), 153), 2), 12);
    }
    if (encoding.weekdays) add_cycle(by("Add", days, 2), 7);
    if (encoding.hours) add_cycle(hours, 24);
  }

  const FileLayout& layout_;
  Graph& graph_;
  std::set<std::string> numeric_names_;
  std::vector<Number> numbers_;
  std::size_t first_ = 0;  // The first feature of the column in hand.
  std::vector<Name> blocks_;
  Integers features_;  // For each column of the blocks side by side, its feature in the model.
};

void refuse_inexpressible(std::span<const ColumnEncoding> columns) {
  for (const ColumnEncoding& column : columns) {
    const auto* category = std::get_if<CategoryEncoding>(&column.how);
    if (category == nullptr || !category->is_hashed()) continue;
    throw Error(
        "ONNX cannot express the hashing of the column {} ({}); to export, train with --ignore for "
        "it",
        quote(column.name), category->summary());
  }
}

// What the graph leaves to its caller, and would otherwise get wrong in silence.
void tell_of_limits(std::span<const ColumnEncoding> columns, std::vector<std::string>& notices) {
  for (const ColumnEncoding& column : columns) {
    const auto* text = std::get_if<TextEncoding>(&column.how);
    if (text != nullptr && column.width() > 0) {
      notices.push_back(fmt::format(
          "ONNX cannot cut text into words, so the input {} takes each row's words in lower case; "
          "the metadata has their word_pattern",
          quote(column.name)));
      if (text->has_ngrams()) {
        notices.back() += fmt::format(
            "; the input {} takes the characters of the runs that run_pattern finds, with a space "
            "around each run",
            quote(column.name + kCharactersSuffix));
      }
    }
    const auto* category = std::get_if<CategoryEncoding>(&column.how);
    if (category != nullptr && !is_ascii(category->to_json().at("values").dump())) {
      notices.push_back(fmt::format(
          "ONNX cannot normalise Unicode, so give the input {} in the form NFKC, or as the "
          "training data spelt it",
          quote(column.name)));
    }
  }
}

}  // namespace

Name add_column_features(const Json& encoder, const Preprocessor& preprocessor, Graph& graph,
                         std::vector<std::string>& notices) {
  const std::vector<ColumnEncoding> columns = stored_columns(encoder, preprocessor.vocabulary());
  refuse_inexpressible(columns);
  tell_of_limits(columns, notices);
  ColumnWriter writer(preprocessor.layout(), graph);
  return encoder.at("named").get<bool>() ? writer.table(columns) : writer.matrix(columns);
}

}  // namespace schuss::onnx
