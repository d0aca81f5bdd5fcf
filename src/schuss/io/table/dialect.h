#pragma once

#include <span>
#include <string>

#include "schuss/data/layout.h"
#include "schuss/io/read_options.h"
#include "schuss/io/table/cells.h"
#include "schuss/io/text/text_lines.h"
#include "schuss/io/text/text_sample.h"

namespace schuss {

/// The separator that cuts the first rows most evenly, unless the options or the file name one.
Dialect find_dialect(const TextSample& sample, const FormatOptions& options,
                     const FileLayout* known);

/// The rows of the sample that are surely whole.
std::string_view sample_rows(const TextSample& sample, Dialect dialect);

/// The commonest number of cells in a row; of equally common ones, the largest.
std::size_t usual_width(std::span<const Cells::Row> rows);

}  // namespace schuss
