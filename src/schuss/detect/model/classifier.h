// The model of known attacks: a small `ensemble`, as tables get by default, with a field for each
// of a flow's numbers and categories. Class 0 is benign.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "schuss/detect/model/class_margins.h"
#include "schuss/detect/model/fitting.h"
#include "schuss/models/ensemble/ensemble.h"
#include "schuss/preprocess/table/knots.h"

namespace schuss::detect {

struct Classifier {
  std::vector<Knots> knots;  ///< For each number, in the units of its feature.
  std::shared_ptr<const ensemble::Ensemble> model;
  Array<float> weights;

  /// `classes` has the flows of each class.
  static Classifier fit(std::span<const FlowValues* const> classes, const FlowEncoder& encoder,
                        const Fitting& fitting);
  /// Without weights, which a file has. Throws Error if the spec is no ensemble's.
  static Classifier of_shape(const std::string& spec, std::size_t classes, std::vector<Knots> knots,
                             const FlowEncoder& encoder);

  std::size_t parameters() const { return model->layout().parameters(); }
  /// `references` are the components' means, as [component][feature]. The classifier and the
  /// encoder must outlive the result.
  std::unique_ptr<ClassMargins> margins(const FlowEncoder& encoder,
                                        std::span<const float> references) const;
};

}  // namespace schuss::detect
