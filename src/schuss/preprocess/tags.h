// The labels of sentences, which have one for each token.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "schuss/data/dataset.h"

namespace schuss {

/// The tags that `rows` have, sorted. Tags that differ only in case stay apart.
std::vector<std::string> learn_tags(const Dataset& data, std::span<const RowIndex> rows);

/// Fills the tags of `sequences`. One that training never saw may match a class in another case.
void apply_tags(std::span<const std::string> classes, const Dataset& data, Sequences& sequences,
                std::vector<std::string>& notices);

}  // namespace schuss
