#include "schuss/io/image/png_rows.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <memory>

#include "schuss/kernels/pixels.h"

namespace schuss {
namespace {

using Byte = std::uint8_t;

std::uint32_t png_number(std::string_view bytes) {
  std::uint32_t value = 0;
  for (const char byte : bytes.substr(0, 4)) value = value << 8 | static_cast<Byte>(byte);
  return value;
}

// A chunk is a length, a type, data and a checksum. The IDAT chunks make one zlib stream.
bool inflate_png(std::string_view chunks, std::span<Byte> out) {
  constexpr std::size_t kFrameBytes = 12;
  const auto state = std::make_unique_for_overwrite<inflate_state>();
  isal_inflate_init(state.get());
  state->crc_flag = ISAL_ZLIB;
  state->next_out = out.data();
  state->avail_out = static_cast<std::uint32_t>(out.size());
  while (state->block_state != ISAL_BLOCK_FINISH) {
    const std::uint32_t length = png_number(chunks);
    if (kFrameBytes + length > chunks.size() || chunks.substr(4, 4) == "tRNS") return false;
    if (chunks.substr(4, 4) == "IDAT") {
      Byte* const type = reinterpret_cast<Byte*>(const_cast<char*>(chunks.data())) + 4;
      state->next_in = type + 4;
      state->avail_in = length;
      if (crc32_gzip_refl(0, type, 4 + length) != png_number(chunks.substr(8 + length)) ||
          isal_inflate(state.get()) != ISAL_DECOMP_OK) {
        return false;
      }
    }
    chunks.remove_prefix(kFrameBytes + length);
  }
  return state->avail_out == 0;
}

// Each row starts with a byte that names its filter. The rows move up to close those gaps.
bool unfilter_png(Buffer<Byte>& rows, Shape shape) {
  const std::size_t size = shape.width * shape.channels;
  const Buffer<Byte> zeros(size);
  for (std::size_t y = 0; y < shape.height; ++y) {
    const Byte* const stored = &rows[y * (size + 1)];
    Byte* const out = &rows[y * size];
    if (stored[0] > 4) return false;
    kernels::unfilter_row(stored, y > 0 ? out - size : zeros.data(), shape.channels, size, out);
  }
  rows.truncate(shape.size());
  return true;
}

}  // namespace

std::optional<Buffer<std::uint8_t>> plain_png_samples(std::string_view file, Shape shape) {
  // The end of the header: bits, colour type, and the methods of packing, filtering and
  // interlacing.
  const std::string_view plain(shape.channels == 3 ? "\x08\x02\0\0\0" : "\x08\0\0\0\0", 5);
  if (file.substr(12, 4) != "IHDR" || file.substr(24, 5) != plain) return std::nullopt;
  Buffer<Byte> rows(shape.size() + shape.height);
  if (!inflate_png(file.substr(8), rows) || !unfilter_png(rows, shape)) return std::nullopt;
  return rows;
}

}  // namespace schuss
