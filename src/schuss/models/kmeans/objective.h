#pragma once

#include <memory>

#include "schuss/base/thread_pool.h"
#include "schuss/data/examples.h"
#include "schuss/optim/objective.h"

namespace schuss::kmeans {

/// Half the squared distance to the nearest centre. Its Hessian is diagonal, with each centre's
/// share of the rows, so Newton's method is Lloyd's, and second-order SGD has MacQueen's rate of
/// 1 / n_k (Bottou and Bengio 1995). All arguments must outlive the result.
std::unique_ptr<Objective> make_objective(const Layout& layout, const Examples& examples,
                                          ThreadPool& pool);

}  // namespace schuss::kmeans
