// Takes a table's column as its labels.
#pragma once

#include <optional>
#include <string>

#include "schuss/data/labels.h"
#include "schuss/data/layout.h"
#include "schuss/data/table.h"

namespace schuss {

Labels labels_from(const Column& column, FileLayout::ClassWords words);

/// Says how a label such as NA was taken, if it could have been meant the other way.
std::optional<std::string> doubt_about_labels(const Column& column, FileLayout::ClassWords words);

}  // namespace schuss
