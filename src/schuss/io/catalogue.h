// Public data sets that users can name.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace schuss {

std::vector<std::string> data_set_names();

/// The folder that holds the named data set, in the user's cache or from a system package. Nothing
/// if there is no such name; an Error if it has yet to be fetched.
std::optional<std::filesystem::path> find_data_set(const std::string& name);

/// Downloads whatever the user's cache lacks, checks it, and returns its folder. `mirror` replaces
/// the publisher's address.
std::filesystem::path fetch_data_set(const std::string& name,
                                     const std::optional<std::string>& mirror,
                                     const std::function<void(const std::string&)>& on_notice);

}  // namespace schuss
