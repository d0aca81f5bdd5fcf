// What is done with each column of a table or a narrow matrix.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "schuss/data/columns.h"
#include "schuss/preprocess/feature_encoder.h"
#include "schuss/preprocess/table/category_encoding.h"
#include "schuss/preprocess/table/date_encoding.h"
#include "schuss/preprocess/table/number_encoding.h"
#include "schuss/preprocess/text/text_encoding.h"

namespace schuss {

struct LeftOut {
  static constexpr const char* kEmpty = "it is empty";
  static constexpr const char* kConstant = "it is constant";
  std::string reason;

  bool lacks_variety() const { return reason == kEmpty || reason == kConstant; }
  static std::size_t width() { return 0; }
  static std::string suffix(std::size_t /*feature*/) { return ""; }
  std::string summary() const { return "left out: " + reason; }
  Json to_json() const;
};

struct ColumnEncoding {
  std::string name;
  std::variant<LeftOut, NumberEncoding, DateEncoding, CategoryEncoding, TextEncoding> how;

  /// A text takes its terms from the front of `vocabulary`.
  static ColumnEncoding from_json(const Json& json, std::string_view& vocabulary);
  Json to_json() const;
  /// The terms of a text, which its JSON lacks.
  std::string_view vocabulary() const;

  std::size_t width() const {
    return std::visit([](const auto& encoding) { return encoding.width(); }, how);
  }
};

/// The columns in the JSON of an encoder of columns.
std::vector<ColumnEncoding> stored_columns(const Json& encoder, std::string_view vocabulary);

/// Empty unless the columns are encoded as fields. Throws Error if only some are.
std::vector<Field> fields_of(std::span<const ColumnEncoding> columns);

/// Decides what each column is, and learns its encoding.
std::vector<ColumnEncoding> learn_columns(const TrainingRows& training, ThreadPool& pool);

}  // namespace schuss
