// A quicker way through the commonest PNG files. libpng spends half its time in zlib, which ISA-L
// outruns, and a third in branches that photographs make unpredictable.
#pragma once

#include <optional>
#include <string_view>

#include "schuss/data/features.h"

namespace schuss {

/// The samples of a file with 8 bits and no palette, transparency or interlacing, whose header
/// libpng has accepted. Gives nothing for another file or a damaged one, which libpng then reads.
std::optional<Buffer<std::uint8_t>> plain_png_samples(std::string_view file, Shape shape);

}  // namespace schuss
