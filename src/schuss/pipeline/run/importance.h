#pragma once

#include <span>

#include "schuss/models/model.h"
#include "schuss/train/row_order.h"

namespace schuss {

/// Importance sampling for any model that honours its rows' weights. It gives `examples` weights
/// that it can change, so the objective must be made afterwards. The arguments must outlive it.
Importance importance_by_loss(const Model& model, Examples& examples,
                              std::span<const RowIndex> rows, ThreadPool& pool);

}  // namespace schuss
