// How the training file was laid out. A model keeps this, so that later files are read alike.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "schuss/base/json.h"
#include "schuss/data/image_style.h"

namespace schuss {

struct Tokenizer;
class Extractor;

struct FileLayout {
  /// kUnused columns may be absent from later files, as may the label and the weight, and the
  /// targets after the first. Those are read into the table, like features.
  enum class Role { kNumbers, kTexts, kNumberLabel, kTextLabel, kWeight, kUnused, kOtherTarget };
  /// The size of a column's numbers, which tells whether a later 10.298 is ten or ten thousand.
  struct Magnitude {
    int power_of_ten;  ///< The nearest to their median.
    bool whole;

    /// It takes a fixed number of values, so that how a file is saved does not change it.
    static constexpr std::size_t kValues = 200;
    /// None if all are 0 or missing.
    static std::optional<Magnitude> of(std::vector<double> values);
  };
  struct Field {
    std::string name;
    Role role;
    std::optional<Magnitude> magnitude;
    /// It has its number in a tagger's template, which does not read it. So later files may lack
    /// it.
    bool unread = false;

    bool is_label() const { return role == Role::kNumberLabel || role == Role::kTextLabel; }
  };

  /// Which of the usual spellings of a missing value name classes among a table's labels.
  enum class ClassWords { kNone, kNa, kAll };

  /// A table's columns, in the file's order. Empty for other data.
  std::vector<Field> fields;
  bool has_header = false;
  bool decimal_comma = false;
  bool conll = false;  ///< Each line is a token, and blank lines end sentences.
  /// Cells that the user declared to be missing values.
  std::vector<std::string> missing;
  ClassWords class_words = ClassWords::kNone;
  /// For a LIBSVM file, the index that stands for the first column: 1, unless the file uses 0.
  std::optional<std::uint32_t> first_index;
  /// For a matrix: a table of just so many columns has no label. layout_of sets this and the next.
  std::optional<std::size_t> columns;
  std::optional<ImageStyle> images;
  /// For sentences, by layout_of too. The tags tell a column of them from other text. The JSON
  /// leaves out those and `unread`, which follow from the rest of a model.
  std::shared_ptr<const Tokenizer> tokenizer;
  std::vector<std::string> tags;

  bool lines = false;  ///< Each line is a text, with its labels as in __label__sport.
  /// What parts the labels in a table's cell. Empty if each cell has one.
  std::string label_separator = {};

  /// The one column that is used, if there is just one and it holds texts.
  const Field* only_text() const;

  // The JSON has neither of these.

  /// Set if the images have been through a pretrained network. `images` is then what that takes.
  std::shared_ptr<const Extractor> extractor;
  /// The width and height that --image-size gave pictures, in case they must be read again.
  std::optional<std::pair<std::size_t, std::size_t>> image_size;

  Json to_json() const;
  static FileLayout from_json(const Json& json);
};

struct Dataset;
/// The data's own layout, with the style of its images or tokens.
FileLayout layout_of(const Dataset& data);

}  // namespace schuss
