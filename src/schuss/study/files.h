#pragma once

#include <filesystem>

#include "schuss/study/study.h"

namespace schuss::study {

/// One self-contained page.
std::string report_html(const Study& study);

/// Writes report.html, loss.svg, runs.csv and history.csv into a folder that exists. If any cannot
/// be written, none is replaced.
void write_files(const Study& study, const std::filesystem::path& folder);

}  // namespace schuss::study
