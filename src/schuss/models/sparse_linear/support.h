// Which pairs of a feature and a class have a weight.
//
// A word says nothing about most of a thousand classes. Leaving those pairs out makes the model
// small, makes a step's cost independent of the number of classes, and removes noise.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "schuss/kernels/class_rows.h"
#include "schuss/models/family.h"

namespace schuss::sparse_linear {

class Support {
 public:
  /// A feature lists this many classes at most, when it is first learnt.
  static constexpr std::size_t kMostListed = 256;
  /// A full row is read in vectors, so it costs as much as a list of this fraction of its length.
  static constexpr std::size_t kFullRowGain = 6;

  /// `stored` has each feature's number of classes, and then the classes of those that lack some,
  /// in rising order. Throws Error if it does not.
  Support(Array<std::uint32_t> stored, std::size_t features, std::size_t classes);

  /// From the pairs that come together in the training rows more or less often than by chance.
  /// It keeps about `most_weights`, of those with the strongest evidence.
  static Support learn(const Problem& problem, const Examples& examples,
                       std::span<const RowIndex> rows, double most_weights);
  /// `list(feature, classes)` appends a feature's classes, in any order. Long lists are filled up.
  static Support of_lists(
      std::size_t features, std::size_t classes,
      const std::function<void(std::size_t, std::vector<std::uint32_t>&)>& list);

  const Array<std::uint32_t>& stored() const { return stored_; }
  std::size_t features() const { return starts_.size() - 1; }
  std::size_t classes() const { return classes_; }
  std::size_t weights() const { return starts_.back().weight; }
  kernels::ClassRows rows() const { return {starts_.data(), stored_.data(), classes_}; }

  /// Calls `visit(class, place among the weights)` for each of a feature's weights.
  template <class Visit>
  void for_each_weight(std::size_t feature, const Visit& visit) const {
    const auto [weight, place] = starts_[feature];
    const std::uint32_t count = starts_[feature + 1].weight - weight;
    if (count == classes_) {
      for (std::uint32_t k = 0; k < count; ++k) visit(k, weight + k);
    } else {
      for (std::uint32_t i = 0; i < count; ++i) visit(stored_[place + i], weight + i);
    }
  }

  /// None if the pair has no weight.
  std::optional<std::size_t> place_of(std::size_t feature, std::uint32_t k) const;

 private:
  Array<std::uint32_t> stored_;
  std::size_t classes_;
  std::vector<kernels::ClassRows::Start> starts_;
};

}  // namespace schuss::sparse_linear
