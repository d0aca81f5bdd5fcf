// What a run starts from: its options, any checkpoint, and its data.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "schuss/pipeline/large/fed_rows.h"
#include "schuss/pipeline/train.h"

namespace schuss {

struct RunRequest {
  /// `resume` is the path of a checkpoint, or empty. Throws UsageError for a value out of range.
  RunRequest(const TrainOptions& given, const std::string& resume);

  TrainOptions asked;  ///< As the user gave them, now or for the checkpoint's run.
  std::optional<Safetensors> checkpoint;
};

/// The data that it is made from must outlive it.
class RunData {
 public:
  /// Prepares the data, plans the folds, and passes on the notices.
  RunData(const TrainingData& given, const RunRequest& request, ThreadPool& pool,
          const RunSettings& settings);
  explicit RunData(const PreparedData& prepared) : prepared_(&prepared) {}
  RunData(const RunData&) = delete;
  RunData& operator=(const RunData&) = delete;

  const PreparedData& prepared() const { return *prepared_; }
  /// Null for data that came prepared.
  const TrainingData* source() const { return source_; }
  std::span<const Fold> folds() const { return folds_; }
  /// Null unless the data is large.
  FedRows* fed() { return fed_ ? &*fed_ : nullptr; }

 private:
  std::optional<TrainingData> extracted_;
  const TrainingData* source_ = nullptr;
  PreparedData own_;
  const PreparedData* prepared_ = &own_;
  std::vector<Fold> folds_;
  std::optional<FedRows> fed_;
};

}  // namespace schuss
