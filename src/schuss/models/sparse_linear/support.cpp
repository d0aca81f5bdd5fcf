#include "schuss/models/sparse_linear/support.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "schuss/base/limits.h"
#include "schuss/models/row_reader.h"

namespace schuss::sparse_linear {
namespace {

// Up to so many classes, any pair that occurs is worth a weight. Among more, chance alone makes
// ever more pairs look related, so the evidence must exceed the logarithm of the ratio
// (Bonferroni).
constexpr double kFewClasses = 100;
// A weight costs time in each row that has its feature. With so many rows, it needs twice the
// evidence.
constexpr float kCostlyRows = 4000;

// A feature in the rows of some class.
struct Pair {
  std::uint32_t feature;
  std::uint32_t rows;
  float worth;
};

std::size_t row_length(std::size_t listed, std::size_t classes) {
  return (listed + 1) * Support::kFullRowGain > classes ? classes : listed;
}

// Counts exactly until it has more than `room` pairs, and then forgets those of least worth.
class PairCounter {
 public:
  PairCounter(std::size_t features, std::size_t classes, std::size_t room)
      : room_(room), feature_rows_(features), class_rows_(classes), pairs_(classes) {}

  // A class at a time, so that a dense array can do the counting.
  void add(const Examples& examples, std::span<const RowIndex> rows) {
    const RowReader reader(examples);
    RowReader::Scratch scratch(reader);
    const auto for_each_feature = [&](RowIndex row, const auto& visit) {
      const kernels::FeatureRow x = reader.read(row, scratch);
      for (std::uint32_t i = 0; i < x.count; ++i) {
        if (x.values[i] != 0) visit(x.index(i));
      }
    };
    std::vector<std::vector<RowIndex>> by_class(pairs_.size());
    for (const RowIndex row : rows) {
      for_each_feature(row, [&](std::uint32_t feature) { ++feature_rows_[feature]; });
      for (const std::int32_t k : examples.classes_of(row)) {
        if (k != kUnknownClass) by_class[k].push_back(row);
      }
    }
    rows_ += rows.size();

    std::vector<std::uint32_t> counts(feature_rows_.size());
    std::vector<std::uint32_t> met(feature_rows_.size() + 1);
    for (std::size_t k = 0; k < pairs_.size(); ++k) {
      std::size_t count = 0;
      for (const Pair& pair : pairs_[k]) counts[met[count++] = pair.feature] = pair.rows;
      for (std::size_t i = 0; i < by_class[k].size(); ++i) {
        reader.prefetch(by_class[k], i);
        for_each_feature(by_class[k][i], [&](std::uint32_t feature) {
          met[count] = feature;
          count += counts[feature]++ == 0 ? 1 : 0;
        });
      }
      class_rows_[k] += by_class[k].size();
      replace_pairs(k, std::span(met).first(count), counts);
    }
  }

  // Drops the pairs whose worth is less.
  void keep_from(float worth) {
    held_ = 0;
    for (std::vector<Pair>& own : pairs_) {
      std::erase_if(own, [=](const Pair& pair) { return pair.worth < worth; });
      own.shrink_to_fit();
      held_ += own.size();
    }
  }

  // Keeps at most `count`.
  void keep_best(std::size_t count) {
    if (held_ <= count) return;
    std::vector<float> worths;
    worths.reserve(held_);
    for (const std::vector<Pair>& own : pairs_)
      std::ranges::transform(own, std::back_inserter(worths), &Pair::worth);
    const auto first_out = worths.begin() + static_cast<std::ptrdiff_t>(count);
    std::ranges::nth_element(worths, first_out, std::greater());
    keep_from(least_worth_ = std::nextafter(*first_out, HUGE_VALF));
  }

  std::size_t held() const { return held_; }
  const std::vector<std::vector<Pair>>& by_class() const { return pairs_; }

 private:
  // The evidence is the log-likelihood ratio of a Poisson count, as in a G-test (Dunning 1993).
  void replace_pairs(std::size_t k, std::span<const std::uint32_t> features,
                     std::span<std::uint32_t> counts) {
    std::vector<Pair>& own = pairs_[k];
    held_ -= own.size();
    own.clear();
    const auto share = static_cast<float>(1.0 * class_rows_[k] / rows_);
    for (const std::uint32_t feature : features) {
      const std::uint32_t rows = std::exchange(counts[feature], 0);
      const auto found = static_cast<float>(rows);
      const auto all = static_cast<float>(feature_rows_[feature]);
      const float evidence = found * std::log(found / (all * share)) - found + all * share;
      const float worth = std::max(evidence, 0.0F) / (1 + all / kCostlyRows);
      if (worth >= least_worth_) own.push_back({feature, rows, worth});
    }
    held_ += own.size();
    if (held_ > room_) keep_best(room_ / 2);
  }

  std::size_t room_;
  std::size_t rows_ = 0;
  std::vector<std::uint32_t> feature_rows_;
  std::vector<std::size_t> class_rows_;
  std::vector<std::vector<Pair>> pairs_;
  std::size_t held_ = 0;
  float least_worth_ = 0;
};

// How many pairs each feature has.
std::vector<std::size_t> pair_counts(const PairCounter& counter, std::size_t features) {
  std::vector<std::size_t> counts(features);
  for (const std::vector<Pair>& pairs : counter.by_class()) {
    for (const Pair& pair : pairs) ++counts[pair.feature];
  }
  return counts;
}

Support strongest_pairs(const PairCounter& counter, std::size_t features) {
  const std::size_t classes = counter.by_class().size();
  std::vector<std::size_t> ends = pair_counts(counter, features);
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), std::size_t{0});
  std::vector<std::pair<float, std::uint32_t>> by_feature(counter.held());
  for (std::uint32_t k = 0; k < classes; ++k) {
    for (const Pair& pair : counter.by_class()[k])
      by_feature[ends[pair.feature]++] = {-pair.worth, k};
  }
  return Support::of_lists(features, classes, [&](std::size_t feature, auto& list) {
    const std::size_t first = feature > 0 ? ends[feature - 1] : 0;
    const auto own = std::span(by_feature).subspan(first, ends[feature] - first);
    if (own.size() > Support::kMostListed)
      std::ranges::nth_element(own, own.begin() + Support::kMostListed);
    for (const auto& pair : own.first(std::min(own.size(), Support::kMostListed)))
      list.push_back(pair.second);
  });
}

}  // namespace

Support::Support(Array<std::uint32_t> stored, std::size_t features, std::size_t classes)
    : stored_(std::move(stored)), classes_(classes) {
  const auto require = [](bool holds) {
    if (!holds) throw Error("the list of the weights' classes does not fit the model");
  };
  require(stored_.size() >= features);
  starts_.reserve(features + 1);
  std::size_t weights = 0;
  std::size_t place = features;
  for (std::size_t feature = 0; feature <= features; ++feature) {
    require(weights <= limits::kParameters);
    starts_.push_back({static_cast<std::uint32_t>(weights), static_cast<std::uint32_t>(place)});
    const std::size_t count = feature < features ? stored_[feature] : 0;
    weights += count;
    if (count == classes || count == 0) continue;
    require(count <= stored_.size() - place);
    const std::span<const std::uint32_t> own(stored_.data() + place, count);
    require(own.back() < classes &&
            std::ranges::adjacent_find(own, std::greater_equal()) == own.end());
    place += count;
  }
  require(place == stored_.size());
}

std::optional<std::size_t> Support::place_of(std::size_t feature, std::uint32_t k) const {
  const auto [weight, place] = starts_[feature];
  const std::size_t count = starts_[feature + 1].weight - weight;
  if (count == classes_) return weight + k;
  const std::span<const std::uint32_t> own(stored_.data() + place, count);
  const auto found = std::ranges::lower_bound(own, k);
  if (found == own.end() || *found != k) return std::nullopt;
  return weight + (found - own.begin());
}

Support Support::of_lists(
    std::size_t features, std::size_t classes,
    const std::function<void(std::size_t, std::vector<std::uint32_t>&)>& list) {
  std::vector<std::uint32_t> stored(features);
  std::vector<std::uint32_t> own;
  for (std::size_t feature = 0; feature < features; ++feature) {
    own.clear();
    list(feature, own);
    std::ranges::sort(own);
    own.erase(std::unique(own.begin(), own.end()), own.end());
    stored[feature] = row_length(own.size(), classes);
    if (stored[feature] < classes) stored.insert(stored.end(), own.begin(), own.end());
  }
  return {Buffer<std::uint32_t>(stored), features, classes};
}

Support Support::learn(const Problem& problem, const Examples& examples,
                       std::span<const RowIndex> rows, double most_weights) {
  const std::size_t features = problem.input.size();
  const std::size_t classes = problem.classes;
  PairCounter counter(features, classes, static_cast<std::size_t>(4 * most_weights));
  if (row_length(0, classes) == classes) return strongest_pairs(counter, features);
  const PartVisitor add = std::bind_front(&PairCounter::add, &counter);
  problem.for_each_part ? problem.for_each_part(add) : add(examples, rows);
  counter.keep_from(static_cast<float>(std::log(static_cast<double>(classes) / kFewClasses)));
  while (true) {
    double weights = 0;
    for (const std::size_t count : pair_counts(counter, features))
      weights += static_cast<double>(row_length(std::min(count, kMostListed), classes));
    if (weights <= most_weights) return strongest_pairs(counter, features);
    const double share = std::clamp(most_weights / weights, 0.5, 0.95);
    counter.keep_best(static_cast<std::size_t>(share * static_cast<double>(counter.held())));
  }
}

}  // namespace schuss::sparse_linear
