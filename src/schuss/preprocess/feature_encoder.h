// The part of a Preprocessor that handles features. There is one for each kind of data.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "schuss/base/json.h"
#include "schuss/base/thread_pool.h"
#include "schuss/data/dataset.h"
#include "schuss/data/examples.h"
#include "schuss/preprocess/field.h"
#include "schuss/preprocess/growth.h"
#include "schuss/preprocess/options.h"
#include "schuss/preprocess/source_column.h"

namespace schuss {

/// What encoders learn from.
struct TrainingRows {
  const Dataset& data;
  std::span<const RowIndex> rows;  ///< Rising, never empty, and none of weight 0.
  Task task;
  const Examples& answers;  ///< Classes or targets, with no features yet.
  const PreprocessOptions& options;
  std::vector<std::string>& doubts;  ///< For guesses that could have gone the other way.
};

/// Immutable once it is learnt, so copies of a Preprocessor share one.
class FeatureEncoder {
 public:
  virtual ~FeatureEncoder() = default;

  /// Gives examples with their features and scaling.
  virtual Examples apply(const Dataset& data, ThreadPool& pool,
                         std::vector<std::string>& notices) const = 0;
  virtual Shape shape() const = 0;
  /// See Sequences.
  virtual std::size_t pair_features() const { return 0; }
  virtual std::vector<Field> fields() const { return {}; }
  /// The columns of the training table or matrix, and whether each of them gives features.
  virtual std::size_t source_columns() const { return 0; }
  virtual bool uses_column(std::size_t /*column*/) const { return true; }
  virtual SourceColumn source_column(std::size_t /*column*/) const { return {}; }
  virtual std::size_t column_of(std::size_t feature) const { return feature; }
  /// See Preprocessor::feature_origins.
  virtual std::vector<double> origins() const { return {}; }
  virtual std::string feature_name(std::size_t feature) const = 0;
  virtual std::vector<std::string> summary() const = 0;
  /// An object whose "kind" tells which function loads it.
  virtual Json to_json() const = 0;
  /// What is too bulky for JSON. A model file keeps it as a tensor of bytes.
  virtual std::string vocabulary() const { return {}; }

  /// An encoder that also has the new columns and categories of a table. Null if there are none.
  virtual std::shared_ptr<const FeatureEncoder> grown(const TrainingRows& /*training*/,
                                                      ThreadPool& /*pool*/) const {
    return nullptr;
  }
  /// Fills in what `growth` says of features, if this has grown from `earlier`.
  virtual void trace(const FeatureEncoder& /*earlier*/, Growth& /*growth*/) const {}
};

using SharedEncoder = std::shared_ptr<const FeatureEncoder>;

/// Standardises each channel.
SharedEncoder learn_image_encoder(const TrainingRows& training, ThreadPool& pool);
SharedEncoder load_image_encoder(const Json& json);

/// Keeps the columns as they are: for wide sparse numbers, and for matrices under --scale none.
bool suits_matrix_encoder(const TrainingRows& training, ThreadPool& pool);
SharedEncoder learn_matrix_encoder(const TrainingRows& training, ThreadPool& pool);
SharedEncoder load_matrix_encoder(const Json& json);

/// Gives each column an encoding of its own: for all other tables and matrices.
SharedEncoder learn_column_encoder(const TrainingRows& training, ThreadPool& pool);
SharedEncoder load_column_encoder(const Json& json, std::string_view vocabulary);

/// Numbers the features of tokens, which a template makes or the caller has named.
SharedEncoder learn_sentence_encoder(const TrainingRows& training, ThreadPool& pool);
SharedEncoder load_sentence_encoder(const Json& json, std::string_view vocabulary);

}  // namespace schuss
