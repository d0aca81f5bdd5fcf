#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "schuss/base/option.h"
#include "schuss/data/image_style.h"

namespace schuss {

class Extractor;

/// How a file is written. What is unset follows from the file.
struct FormatOptions {
  std::optional<std::string> format;  ///< table, libsvm, conll or lines.
  std::optional<std::string> encoding;
  std::optional<std::string> separator;
  std::optional<std::string> header;   ///< yes or no.
  std::optional<std::string> quotes;   ///< yes or no.
  std::optional<std::string> decimal;  ///< point or comma.
  std::optional<std::vector<std::string>> missing;
  std::optional<std::string> id;        ///< The column to carry through to predictions.
  std::optional<std::string> labels;    ///< A file with a label for each row.
  std::optional<std::string> channels;  ///< first or last.
  std::optional<std::string> invert;    ///< yes or no.
  bool skip_unreadable = false;
};

/// Columns go by name, or by number from 1. Once there is a model, its FileLayout stands for these.
struct ReadOptions : FormatOptions {
  std::optional<std::string> label;  ///< "none" if there is none.
  std::optional<std::string> weight;
  std::optional<std::vector<std::string>> ignore;
  std::optional<std::vector<std::string>> numeric;
  std::optional<std::vector<std::string>> categorical;
  std::optional<std::vector<std::string>> text;
  std::optional<std::string> test_labels;
  std::optional<std::pair<std::size_t, std::size_t>> image_size;  ///< Width and height.
  bool keep_totals = false;  ///< For data in which a last row can be the sum of the rest by chance.
  bool has_categories = true;  ///< Whether messages may suggest --categorical.
  /// To resume a run of release 0.1.0 on a CoNLL file: only blank lines end sentences.
  bool as_first_release = false;
  std::optional<std::string> label_separator = {};
  /// Of a model that goes on training. They hold where the data has such a column, or pictures.
  std::optional<std::string> former_weight = {};
  std::optional<ImageStyle> former_images = {};

  /// Gives the pretrained network that training images go through as they are read, or null.
  std::function<std::shared_ptr<const Extractor>()> load_extractor;
  /// These tell of that slow work: of a download, and of how many images are done.
  std::function<void(const std::string&)> on_notice;
  std::function<void(std::size_t done, std::size_t total)> on_extracted;
};

OptionGroup describe(FormatOptions& options);
OptionGroup describe(ReadOptions& options);

}  // namespace schuss
