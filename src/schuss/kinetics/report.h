// A fitted reaction network, for a terminal and as a page.
#pragma once

#include <string>

#include "schuss/base/thread_pool.h"
#include "schuss/kinetics/fit/fit.h"

namespace schuss::report {

/// The rates, and the findings below them.
std::string kinetics_text(const kinetics::Fit& fit);

/// Adds the data over bands from the fitted network, a forecast, and the starts with their traces.
std::string kinetics_page(const kinetics::Fit& fit, const kinetics::Observations& data,
                          std::optional<double> forecast, ThreadPool& pool);

}  // namespace schuss::report
