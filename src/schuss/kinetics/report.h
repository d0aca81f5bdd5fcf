// A fitted reaction network, for a terminal and as a page.
#pragma once

#include <string>

#include "schuss/base/thread_pool.h"
#include "schuss/kinetics/fit/fit.h"

namespace schuss::report {

/// The rates, and the findings below them.
std::string kinetics_text(const kinetics::Fit& fit);

/// Adds the starts, their traces, and the data over bands simulated from the fitted network.
std::string kinetics_page(const kinetics::Fit& fit, const kinetics::Observations& data,
                          ThreadPool& pool);

}  // namespace schuss::report
