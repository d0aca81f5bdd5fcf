#include "schuss/sklearn/options.h"

namespace schuss::sklearn {

std::vector<OptionGroup> describe(Options& options) {
  using namespace syntax;
  std::vector<OptionGroup> groups = describe(options.train);
  groups.push_back(
      {"scikit-learn",
       {{"stand-in", options.stand_in, choice({"linear", "mlp", "kmeans"}),
         "The kind of estimator whose conventions to follow"},
        {"learning-rate", options.learning_rate,
         choice({"constant", "optimal", "invscaling", "adaptive"}), "scikit-learn's schedule"},
        {"power-t", options.power_t, non_negative(), "The exponent of invscaling"},
        {"tol", options.tol, non_negative(), "The least progress that counts in its stop test"},
        {"stalls", options.stalls, integer(1), "Stop after so many epochs without progress"},
        {"average-after", options.average_after, integer(1),
         "Return the mean of the weights from this example on"},
        {"no-bias", options.train.model.no_bias, flag(), "Keep a linear model's biases at zero"}}});
  return groups;
}

}  // namespace schuss::sklearn
