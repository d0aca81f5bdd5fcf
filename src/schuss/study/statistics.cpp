#include "schuss/study/statistics.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <utility>

#include "schuss/base/random.h"

namespace schuss::study {
namespace {

// The 97.5% point of Student's t. From 5 degrees of freedom, Fisher's series is within 0.2%.
double student_quantile(double freedom) {
  constexpr double kFew[] = {12.706, 4.303, 3.182, 2.776};
  const double whole = std::max(std::floor(freedom + 1e-9), 1.0);
  if (whole < 5) return kFew[static_cast<int>(whole) - 1];
  return kNormal95 + (2.37227 + (2.8225 + 2.5558 / freedom) / freedom) / freedom;
}

double squared_distance(std::span<const float> a, std::span<const float> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus(),
                            [](double x, double y) { return (x - y) * (x - y); });
}

double mean_of(std::span<const float> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double squares_about(std::span<const float> values, double centre) {
  return std::accumulate(values.begin(), values.end(), 0.0,
                         [&](double sum, double x) { return sum + (x - centre) * (x - centre); });
}

// The pairs of rows that both `a` and `b` put together.
double pairs_together(std::span<const float> a, std::span<const float> b) {
  std::map<std::pair<float, float>, double> counts;
  double pairs = 0;
  for (std::size_t i = 0; i < a.size(); ++i) pairs += counts[{a[i], b[i]}]++;
  return pairs;
}

}  // namespace

void Estimate::add(double value) {
  least_ = count_ > 0 ? std::min(least_, value) : value;
  most_ = count_ > 0 ? std::max(most_, value) : value;
  const double step = value - mean_;
  mean_ += step / static_cast<double>(++count_);
  squares_ += step * (value - mean_);
}

double Estimate::mean_variance() const {
  return count_ > 1 ? squares_ / static_cast<double>(count_ * (count_ - 1)) : 0;
}

double Estimate::margin() const { return margin_between(*this, {}); }

double margin_between(const Estimate& a, const Estimate& b) {
  const double variance = a.mean_variance() + b.mean_variance();
  if (!(variance > 0)) return 0;
  // With equal counts Student's test bears unequal variances, and Welch's would leave two pairs of
  // values one degree of freedom, with which nothing differs.
  if (a.count_ == b.count_) return student_quantile(2.0 * (a.count_ - 1)) * std::sqrt(variance);
  const auto part = [&](const Estimate& one) {
    return one.count_ > 1 ? std::pow(one.mean_variance() / variance, 2) / (one.count_ - 1) : 0;
  };
  return student_quantile(1 / (part(a) + part(b))) * std::sqrt(variance);
}

double class_agreement(std::span<const float> a, std::span<const float> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus(), std::equal_to()) /
         static_cast<double>(a.size());
}

double number_agreement(std::span<const float> a, std::span<const float> b) {
  const double mean_a = mean_of(a);
  const double if_unrelated = squares_about(a, mean_a) + squares_about(b, mean_a);
  return if_unrelated > 0 ? 1 - squared_distance(a, b) / if_unrelated : 1;
}

double cluster_agreement(std::span<const float> a, std::span<const float> b) {
  const double in_a = pairs_together(a, a);
  const double in_b = pairs_together(b, b);
  const double by_chance = in_a * in_b / (0.5 * static_cast<double>(a.size() * (a.size() - 1)));
  const double most = (in_a + in_b) / 2;
  return most > by_chance ? (pairs_together(a, b) - by_chance) / (most - by_chance) : 1;
}

double relative_distance(std::span<const float> a, std::span<const float> b) {
  const double size = (squares_about(a, 0) + squares_about(b, 0)) / 2;
  return size > 0 ? std::sqrt(squared_distance(a, b) / size) : 0;
}

// Each value goes to one random place, with a random sign.
std::vector<float> sketch_of(std::span<const float> values, std::size_t size) {
  if (values.size() <= size) return {values.begin(), values.end()};
  std::vector<float> sketch(size);
  Random random(0, Purpose::kSampling);
  for (const float value : values) {
    const std::uint32_t bits = random.bits();
    sketch[bits % size] += bits >> 31 != 0 ? value : -value;
  }
  return sketch;
}

}  // namespace schuss::study
