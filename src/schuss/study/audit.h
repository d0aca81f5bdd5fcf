// Finds the training rows whose labels are most likely wrong.
//
// A model can learn a wrong label by heart, so each row is judged by one that never saw it: the
// rows are dealt into folds, and each fold is scored after training on the others.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "schuss/io/table/csv_writer.h"
#include "schuss/pipeline/train.h"

namespace schuss::study {

struct Suspect {
  RowIndex row;
  float label;  ///< A class's place among the classes, or a number.
  float predicted;
  float loss;
  bool corrupted;  ///< By --corrupt-labels.
};

struct Audit {
  std::vector<std::string> classes;  ///< Empty if the labels are numbers to predict.
  std::vector<Suspect> suspects;     ///< Every training row, by falling loss.
  double origin = 0;                 ///< That such numbers are measured from.
  bool interrupted = false;          ///< If so, there are no suspects.
};

/// `settings` serve each fold's run.
Audit audit_labels(const Dataset& data, const TrainOptions& options, std::uint64_t folds,
                   ThreadPool& pool, const RunSettings& settings = {});

/// The first `count` suspects. Rows count from 1, and there is a column for the data's ids if it
/// has any, and one that marks the corrupted rows if there are any.
std::string to_csv(const Audit& audit, const Dataset& data, std::size_t count,
                   const DataCells& cell);

}  // namespace schuss::study
