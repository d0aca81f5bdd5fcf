// One PNG or JPEG file, decoded. libjpeg is loaded when the first JPEG file is.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "schuss/data/features.h"
#include "schuss/io/file/input.h"

namespace schuss {

inline constexpr std::string_view kPngSignature = "\x89PNG\r\n\x1a\n";

struct Picture {
  /// As stored, before it is turned upright. There is one channel for grey, and three for colour.
  Shape shape;
  bool deep = false;    ///< Whether samples have 16 bits.
  int orientation = 1;  ///< EXIF's code, from 1 to 8.
  /// What a decoder shrank it by. A sample at the right or the bottom may then be a partial one.
  std::size_t shrinkage = 1;
  /// As [y][x][channel]. What is transparent has been laid on a plain ground.
  std::variant<Buffer<std::uint8_t>, Buffer<std::uint16_t>> samples;

  Shape sample_shape() const {
    return {shape.channels, divide_up(shape.height, shrinkage), divide_up(shape.width, shrinkage)};
  }
  bool is_on_its_side() const { return orientation > 4; }
  Shape upright_shape() const {
    return is_on_its_side() ? Shape{shape.channels, shape.width, shape.height} : shape;
  }
};

struct PictureRequest {
  bool header_only = false;
  /// A decoder may shrink the picture, as long as it keeps this many pixels along each upright
  /// side.
  std::size_t least_width = SIZE_MAX;
  std::size_t least_height = SIZE_MAX;
};

/// Whether a file that starts with these eight bytes is PNG or JPEG.
bool is_picture(std::string_view start);

/// Takes nothing from `input`, so it can be called again. Throws Error with the file's name.
Picture read_picture(Input& input, const PictureRequest& request);

/// These throw Error with the reason alone.
Picture decode_png(std::string_view file, const PictureRequest& request);
Picture decode_jpeg(std::string_view file, const PictureRequest& request);
void check_picture_size(std::size_t width, std::size_t height);

/// The number in up to four bytes, of which the first is the most significant.
std::uint32_t big_endian_number(std::string_view bytes);

/// The orientation in EXIF data that starts at its TIFF header, or 1 if it gives none.
int exif_orientation(std::string_view exif);

/// A PNG file of grey or colour bytes, given as [y][x][channel].
std::string encode_png(const std::uint8_t* samples, Shape shape);

}  // namespace schuss
