// How noisy gradients are (McCandlish, Kaplan, Amodei and others 2018).
//
// If one row's gradient has mean G and covariance S, a batch of b rows has a variance of tr(S) / b.
// That equals |G|^2 at the noise scale B = tr(S) / |G|^2. A step on b rows makes 1 / (1 + B / b) of
// a full batch's progress, so batches beyond B cost more rows and save few steps.
#pragma once

#include <optional>
#include <span>

#include "schuss/optim/objective.h"
#include "schuss/study/run.h"

namespace schuss::study {

/// The mean squared distance of a batch's gradient from that of all `rows`, as measured on batches
/// of that size. There is none if the rows make fewer than two batches but more than one.
std::optional<double> batch_variance(Objective& objective, std::span<const float> weights,
                                     std::span<const RowIndex> rows, std::uint64_t batch_size,
                                     std::uint64_t seed);

/// B, with the penalty in G. It is at most the number of rows, past which it would say nothing.
double noise_scale(Objective& objective, std::span<const float> weights,
                   std::span<const RowIndex> rows, Penalty penalty, std::uint64_t seed);

/// The mean of B along a run with this batch size, weighted by the progress made at each B.
double useful_batch(std::span<const NoisePoint> noise, double batch_size);

/// The B for which S (1 + B / b) best fits the `updates` that batches of these `sizes` needed to
/// reach one target. There is none unless it lies within those sizes.
std::optional<double> knee_of(std::span<const double> sizes, std::span<const double> updates);

}  // namespace schuss::study
