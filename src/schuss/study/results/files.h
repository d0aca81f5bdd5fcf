// What a study leaves in its folder. It must have at least one run.
#pragma once

#include <filesystem>
#include <string>

#include "schuss/study/study.h"

namespace schuss::study {

/// One self-contained page.
std::string report_html(const Study& study);

/// Writes report.html, runs.csv, history.csv, curves.csv and an SVG file for each plot into a
/// folder that exists. If any cannot be written, none is replaced.
void write_files(const Study& study, const std::filesystem::path& folder);

}  // namespace schuss::study
