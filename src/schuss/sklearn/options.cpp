#include "schuss/sklearn/options.h"

namespace schuss::estimator {

std::vector<OptionGroup> describe(Options& options) {
  using namespace syntax;
  OptionGroup own = {
      "Estimator",
      {{"validation", options.validation, fraction(), "Hold out this share of each class"},
       {"recipe", options.recipe, choice({"native", "linear", "perceptron", "clusters"}),
        "Whose conventions to follow: schuss's own, or those of one of scikit-learn's families"},
       {"gain", options.gain, choice({"constant", "optimal", "invscaling", "adaptive"}),
        "scikit-learn's schedule"},
       {"power", options.power, non_negative(), "The exponent of invscaling"},
       {"search", options.search, flag(),
        "In a fit, condition the features and find the rate, in place of that schedule"},
       {"tolerance", options.tolerance, non_negative(), "The least progress that counts"},
       {"stalls", options.stalls, integer(1), "Stop after so many epochs without progress"},
       {"average-after", options.average_after, integer(1),
        "Return the mean of the weights from this example on"},
       {"no-bias", options.model.no_bias, flag(), "Keep a linear model's biases at zero"},
       {"starts", options.starts, integer(1), "Keep the best of so many sets of first centres"},
       {"random-start", options.random_start, flag(), "Start centres on random rows"},
       {"start-rows", options.start_rows, integer(1), "Rows to choose the first centres from"}}};
  return {describe(options.model), describe_method(options.trainer),
          describe_stopping(options.trainer), describe(options.preprocess), std::move(own)};
}

}  // namespace schuss::estimator
