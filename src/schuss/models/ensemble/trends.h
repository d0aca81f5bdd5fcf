#pragma once

#include "schuss/models/ensemble/ensemble.h"

namespace schuss::ensemble {

/// For each valued slot, whether more than a few of the rows lie beyond its knots, as when training
/// goes on with later data. The members have then learnt what to say there.
std::vector<bool> outrun_slots(const Embedding& embedding, const Examples& examples,
                               std::span<const RowIndex> rows);

/// Sets `slopes`, by which scores that move together go on beyond the range of training. A number
/// gets the slope of its accumulated local effect (Apley and Zhu 2020), in so far as that effect is
/// a straight line. After seasons, steps or noise, the score levels off as a tree's would.
void find_trends(const Ensemble& model, std::span<float> weights, const Examples& examples,
                 std::span<const RowIndex> rows, ThreadPool& pool);

}  // namespace schuss::ensemble
