// A trained model that answers many requests, however small, and from any thread.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <span>

#include "schuss/api/trained_model.h"

namespace schuss {

class Predictor {
 public:
  explicit Predictor(TrainedModel trained) : trained_(std::move(trained)) {}
  ~Predictor() { delete idle_.load(); }

  const TrainedModel& trained() const { return trained_; }
  std::size_t outputs() const { return trained_.model->outputs(); }
  bool has_probabilities() const;

  /// Is called between blocks of rows, and may throw to end the request.
  using Poll = std::function<void()>;

  /// Both are [row][output].
  Buffer<float> scores(const Examples& examples, ThreadPool& pool, const Poll& poll = {}) const;
  /// Throws UsageError if the model has none.
  Buffer<float> probabilities(const Examples& examples, ThreadPool& pool,
                              const Poll& poll = {}) const;

  struct Choices {
    Buffer<std::int32_t> outputs;  ///< Each row's class or cluster.
    double total = 0;              ///< The sum of their scores, by the rows' weights.
  };
  Choices choices(const Examples& examples, ThreadPool& pool, const Poll& poll = {}) const;

 private:
  using Block = std::function<void(std::span<const RowIndex> rows, Scorer& scorer)>;
  void for_each_block(std::size_t rows, const Poll& poll, const Block& block) const;

  TrainedModel trained_;
  // Making a scorer can cost more than scoring a row. A request that finds none here makes its own.
  mutable std::atomic<Scorer*> idle_ = nullptr;
};

}  // namespace schuss
