// Where the embedding of a number has its knots, and how closely each is tied to the next.
#pragma once

#include <span>
#include <vector>

#include "schuss/preprocess/table/bins.h"

namespace schuss {

/// See Field.
struct Knots {
  std::vector<float> places;
  std::vector<float> ties;
};

/// Knots lie at quantiles of `values`, which are standardised, and at the ends of the bins. They
/// are tied closely, except across a bin, where the label is known to bend or jump.
Knots place_knots(std::vector<float> values, std::span<const Bin> bins);

Knots load_knots(const Json& json);
Json to_json(const Knots& knots);

}  // namespace schuss
