// Finds the columns of a layout in a file, whether training has just chosen it or a model stored
// it.
#pragma once

#include "schuss/io/text/conll_dialect.h"
#include "schuss/io/text/conll_survey.h"

namespace schuss::conll {

/// How many of a layout's columns a file to tag must have.
std::size_t needed_columns(const FileLayout& layout);
/// The places of the features in a file that has just those.
std::vector<std::size_t> places_of_needed(const FileLayout& layout);

/// The share of a column's cells that are among the layout's tags. Tags that are only punctuation
/// do not count, since text has those too.
double known_share(const Survey& survey, std::size_t column, const FileLayout& layout);

/// Both set the dialect's places from its layout, and return whether the file fits that.
bool locate_by_name(const Survey& survey, ConllDialect& dialect);
/// A file that does not fit is taken to have all the columns, so that its first line is blamed.
bool locate_by_position(const Survey& survey, ConllDialect& dialect);

}  // namespace schuss::conll
