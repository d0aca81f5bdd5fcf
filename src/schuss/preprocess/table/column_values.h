// A column's values in the form that its encoding takes, whichever form they came in.
#pragma once

#include <optional>
#include <string>

#include "schuss/base/thread_pool.h"
#include "schuss/data/dates.h"
#include "schuss/data/table.h"
#include "schuss/preprocess/percentages.h"

namespace schuss {

/// The order that a column's own dates show, if it matters. Throws Error if they leave it open,
/// which suggests --date-order if the command `has_option`.
DateOrder find_date_order(const Column& column, const std::string& source, bool has_option = true);

/// A column's values as numbers or, given a format, as dates. Throws Error for any other text.
Array<double> numbers_of(const Column& column, std::optional<DateFormat> dates,
                         const std::string& source, ThreadPool& pool);
/// The column must outlive the result.
PercentSigns percent_signs_in(const Column& column);
/// A column's values as texts.
Texts texts_of(const Column& column);

}  // namespace schuss
