// A trained model that answers many requests, however small, and from any thread.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <span>

#include "schuss/pipeline/decision.h"
#include "schuss/pipeline/trained_model.h"

namespace schuss {

class Predictor {
 public:
  explicit Predictor(TrainedModel trained) : trained_(std::move(trained)), decider_(trained_) {}
  ~Predictor();

  const TrainedModel& trained() const { return trained_; }
  std::size_t outputs() const { return trained_.model->outputs(); }
  bool has_probabilities() const { return decider_.has_probabilities(); }

  /// Is called between blocks of rows, and may throw to end the request.
  using Poll = std::function<void()>;

  /// Both fill `out` as [row][output]. A Number is a float or a double.
  template <class Number>
  void scores(const Examples& examples, std::span<Number> out, ThreadPool& pool,
              const Poll& poll = {}) const;
  /// Throws UsageError if the model has none.
  void probabilities(const Examples& examples, std::span<float> out, ThreadPool& pool,
                     const Poll& poll = {}) const;

  /// For a multi-label model: 1 for the classes that it gives a row, and 0 for the others.
  void indicators(const Examples& examples, std::span<std::uint8_t> out, ThreadPool& pool,
                  const Poll& poll = {}) const;

  /// Gives each row's class or cluster. Returns the sum of their scores, by the rows' weights.
  double choices(const Examples& examples, std::span<std::int32_t> out, ThreadPool& pool,
                 const Poll& poll = {}) const;

 private:
  template <class Use>
  void for_each_block(const Examples& examples, ThreadPool& pool, const Poll& poll,
                      const Use& use) const;

  TrainedModel trained_;
  Decider decider_;
  // Making a scorer can cost more than scoring a row. A request that finds none here makes its own.
  mutable std::array<std::atomic<Scorer*>, 64> idle_ = {};
};

}  // namespace schuss
