#include "schuss/io/image/picture.h"

#include <algorithm>

#include "schuss/base/error.h"
#include "schuss/base/limits.h"
#include "schuss/base/text.h"

namespace schuss {
namespace {

constexpr std::string_view kJpegSignature = "\xff\xd8\xff";

std::string_view whole_picture_file(Input& input) {
  std::size_t wanted = 1 << 12;
  std::string_view file = input.peek(wanted);
  if (!is_picture(file)) throw Error("it is {}", file.empty() ? "empty" : "neither PNG nor JPEG");
  const std::size_t size = input.is_seekable() ? *input.size_bound() : 0;
  while (file.size() == wanted) file = input.peek(wanted = std::max(2 * wanted, size + 1));
  return file;
}

}  // namespace

bool is_picture(std::string_view start) {
  return start.starts_with(kPngSignature) || start.starts_with(kJpegSignature);
}

Picture read_picture(Input& input, const PictureRequest& request) try {
  const std::string_view file = whole_picture_file(input);
  return file.starts_with(kPngSignature) ? decode_png(file, request) : decode_jpeg(file, request);
} catch (const Error& error) {
  throw Error("cannot read {}: {}", input.name(), error.what());
}

void check_picture_size(std::size_t width, std::size_t height) {
  if (std::max(width, height) > limits::kPictureSide || width * height > limits::kPicturePixels) {
    throw Error("it claims to be {} x {} pixels, past the limit of {} in all and {} on a side",
                width, height, with_commas(limits::kPicturePixels),
                with_commas(limits::kPictureSide));
  }
}

std::uint32_t big_endian_number(std::string_view bytes) {
  std::uint32_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<std::uint8_t>(byte);
  return value;
}

// The header points to a count of entries. Each has a tag, a type, a count and a value.
int exif_orientation(std::string_view exif) {
  constexpr std::size_t kOrientationTag = 0x112;
  constexpr std::size_t kEntryBytes = 12;
  const bool big_endian = exif.starts_with("MM");
  const auto number = [&](std::size_t offset, std::size_t size) -> std::size_t {
    if (offset + size > exif.size()) return 0;
    std::string bytes(exif.substr(offset, size));
    if (!big_endian) std::ranges::reverse(bytes);
    return big_endian_number(bytes);
  };
  const std::size_t directory = number(4, 4);
  for (std::size_t i = 0; i < number(directory, 2); ++i) {
    const std::size_t entry = directory + 2 + i * kEntryBytes;
    const std::size_t value = number(entry + 8, 2);
    if (number(entry, 2) == kOrientationTag && value >= 1 && value <= 8) {
      return static_cast<int>(value);
    }
  }
  return 1;
}

}  // namespace schuss
