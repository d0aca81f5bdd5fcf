// The figures that --metric can name.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "schuss/base/option.h"
#include "schuss/metrics/metrics.h"

namespace schuss {

/// Gives a Figure's key, which may be written with hyphens.
Syntax<std::string> metric_syntax();

bool higher_is_better(std::string_view key);

/// The figure with that key if there is one, and with no key the first.
std::optional<Figure> figure_for(const std::optional<std::string>& key,
                                 std::span<const Figure> figures);

/// Throws UsageError, naming the choices, unless `metrics` has the figure. `rows` says which rows
/// were measured.
void require_metric(const std::string& key, const Metrics& metrics, std::string_view rows);

}  // namespace schuss
