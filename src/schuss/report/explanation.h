// The importance and the effects of a model's columns, for the terminal and for pages.
#pragma once

#include <string>

#include "schuss/pipeline/explain/column_importance.h"
#include "schuss/report/table.h"

namespace schuss::report {

/// The first `most` columns, with their shares of the total and what raises the prediction.
Table importance_table(const ImportanceSummary& summary, std::size_t most);
/// A sentence on what the figures measure.
std::string importance_caption(const ImportanceSummary& summary);

std::string importance_html(const ImportanceSummary& summary);

}  // namespace schuss::report
