// Means over seeds, and how alike two runs are.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace schuss::study {

/// Standard errors in half of a 95% interval.
inline constexpr double kNormal95 = 1.95996;

class Estimate {
 public:
  void add(double value);

  std::size_t count() const { return count_; }
  double mean() const { return mean_; }
  double least() const { return least_; }
  double most() const { return most_; }
  /// Half the width of the mean's 95% interval (Student). It is 0 for a single value.
  double margin() const;

  /// The same for the difference of two means (Student for equal counts, and else Welch).
  friend double margin_between(const Estimate& a, const Estimate& b);

 private:
  double mean_variance() const;

  std::size_t count_ = 0;
  double mean_ = 0;
  double squares_ = 0;
  double least_ = 0;
  double most_ = 0;
};

/// Each is 1 for runs that predict the same. For classes it is the share of equal predictions.
double class_agreement(std::span<const float> a, std::span<const float> b);
/// Lin's concordance correlation.
double number_agreement(std::span<const float> a, std::span<const float> b);
/// The adjusted Rand index, to which the clusters' numbering means nothing.
double cluster_agreement(std::span<const float> a, std::span<const float> b);

/// |a - b|, as a share of the two lengths' root mean square.
double relative_distance(std::span<const float> a, std::span<const float> b);

/// At most `size` numbers that keep the distances between long vectors, to about 1 / sqrt(2 size)
/// of each: a count sketch (Charikar, Chen and Farach-Colton 2002). A short vector is kept whole.
std::vector<float> sketch_of(std::span<const float> values, std::size_t size);

}  // namespace schuss::study
