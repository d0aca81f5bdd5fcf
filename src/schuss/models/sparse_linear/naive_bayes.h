// The weights of multinomial naive Bayes. Descent gives rare features too little weight, since the
// common ones soon explain their rows. Counts have no such fault, so a mix of the two does better
// than either (Wang and Manning 2012).
#pragma once

#include "schuss/models/sparse_linear/support.h"

namespace schuss::sparse_linear {

class NaiveBayes {
 public:
  /// Both must outlive it.
  NaiveBayes(const Support& support, const Examples& examples)
      : support_(support), examples_(examples) {}

  void add(std::span<const RowIndex> rows);
  /// In the order of the model's own.
  Buffer<float> weights() const;

 private:
  const Support& support_;
  const Examples& examples_;
  Buffer<float> sums_{support_.weights()};
  std::vector<double> totals_ = std::vector<double>(support_.classes());
};

}  // namespace schuss::sparse_linear
