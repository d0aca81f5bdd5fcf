// Where a model goes wrong, as parts of a page.
#pragma once

#include <string>

#include "schuss/data/dataset.h"
#include "schuss/metrics/metrics.h"

namespace schuss::report {

/// A shaded matrix or, for many classes, a list of the commonest confusions.
std::string confusion_html(const Metrics& metrics);

/// The worst mistakes as pictures or as rows. `metrics` was measured on rows of `data`.
std::string worst_mistakes_html(const Metrics& metrics, const Dataset& data);

}  // namespace schuss::report
