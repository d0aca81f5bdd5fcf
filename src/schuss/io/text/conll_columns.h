// Chooses which columns of a CoNLL file to train on, and which has the tags.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "schuss/io/text/conll_dialect.h"
#include "schuss/io/text/conll_survey.h"

namespace schuss::conll {

/// A layout's name for a first column that numbers the tokens.
inline constexpr std::string_view kTokenNumber = "token number";

/// The last column, unless that holds no tags of chunks and another that is not ignored does.
std::size_t likely_tag_column(const Survey& survey, std::span<const std::size_t> ignored);

FileLayout chosen_layout(const std::string& file, const Survey& survey, const ReadOptions& options);

/// Adds notices of the choices that could have gone another way.
void tell_of_doubts(const std::string& file, const Survey& survey, const ReadOptions& options,
                    ConllDialect& dialect);

}  // namespace schuss::conll
