// Reads the columns that --group and --split-by name. All throw Error for one that cannot serve.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "schuss/base/thread_pool.h"
#include "schuss/data/dataset.h"
#include "schuss/pipeline/options.h"

namespace schuss {

/// Numbers each row's group from 0, in the order of the groups' values. A row with no value is a
/// group of its own.
std::vector<std::uint32_t> groups_in(const Dataset& data, const std::string& column);

/// The place of each row's number or date among the distinct values of --split-by, from 0.
std::vector<std::uint32_t> times_in(const Dataset& data, const TrainOptions& options,
                                    ThreadPool& pool);

/// Keeps the groups' column from being a feature, as new groups have none of its values.
void ignore_group_column(Dataset& data, const std::string& column);

/// Keeps the numbers of --split-by from being taken for codes, as later rows have none of them.
void keep_times_in_order(Dataset& data, const std::string& column);

}  // namespace schuss
