#pragma once

#include "schuss/pipeline/train.h"
#include "support/testing.h"

namespace schuss {

/// Standard normal features, and as the label their sum plus normal noise.
inline TrainingData noisy_sums(std::size_t rows, std::size_t columns, double noise) {
  Buffer<float> values = random_floats(rows * columns, 1);
  const Buffer<float> errors = random_floats(rows, 2);
  Buffer<double> labels(rows);
  for (std::size_t i = 0; i < values.size(); ++i) labels[i / columns] += values[i];
  for (std::size_t row = 0; row < rows; ++row) labels[row] += noise * errors[row];
  return {{.source = "sums",
           .features = DenseMatrix{rows, columns, std::move(values)},
           .labels = Labels{.values = std::move(labels)}}};
}

inline TrainOptions options_from(const OptionValues& values) {
  TrainOptions options;
  set_options(options, values);
  return options;
}

}  // namespace schuss
