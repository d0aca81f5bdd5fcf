// PNG files of every colour type and depth. libpng would take over twice as long: it inflates with
// zlib, and its filters branch on each byte.
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "schuss/base/error.h"
#include "schuss/io/image/picture.h"
#include "schuss/kernels/pixels.h"

namespace schuss {
namespace {

Error damaged_png(std::string_view why) { return Error("it is a damaged PNG file ({})", why); }

std::string png_bytes(std::size_t number) {
  std::string bytes;
  for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(number >> shift);
  return bytes;
}

// ISA-L takes its input without const, and leaves it unchanged.
std::uint8_t* isal_input(std::string_view bytes) {
  return reinterpret_cast<std::uint8_t*>(const_cast<char*>(bytes.data()));
}

std::uint32_t png_checksum(std::string_view bytes) {
  return crc32_gzip_refl(0, isal_input(bytes), bytes.size());
}

// A chunk is a length, a type, data, and a checksum of the last two.
struct PngChunks {
  std::string_view rest;

  std::string_view next_type() const {
    if (rest.size() < 8) throw Error("it is truncated");
    return rest.substr(4, 4);
  }

  std::string_view skip() {
    const std::size_t size = std::size_t{big_endian_number(rest.substr(0, 4))} + 12;
    if (size > rest.size()) throw Error("it is truncated");
    const std::string_view chunk = rest.substr(0, size);
    rest.remove_prefix(size);
    return chunk;
  }

  std::string_view take() {
    const std::string_view chunk = skip();
    const std::string_view checked = chunk.substr(4, chunk.size() - 8);
    if (png_checksum(checked) != big_endian_number(chunk.substr(chunk.size() - 4))) {
      throw damaged_png("a checksum is wrong");
    }
    return checked.substr(4);
  }
};

// All that comes before the pixels.
struct PngHeader {
  std::size_t width = 0;
  std::size_t height = 0;
  std::size_t bits = 0;
  std::size_t channels = 0;  // As stored, so one for the index into a palette.
  bool indexed = false;
  bool interlaced = false;
  std::string_view palette;
  std::string_view transparency;  // The alpha of the palette, or the one colour that is clear.
  std::string_view exif;

  bool has_colour() const {
    if (!indexed) return channels >= 3;
    for (std::size_t i = 0; i + 2 < palette.size(); i += 3) {
      if (palette[i] != palette[i + 1] || palette[i] != palette[i + 2]) return true;
    }
    return false;
  }
  std::size_t expanded_channels() const {
    return (indexed ? 3 : channels) + (transparency.empty() ? 0 : 1);
  }
};

PngHeader parse_ihdr(std::string_view data) {
  constexpr std::array<std::size_t, 7> kChannelsOfType = {1, 0, 3, 1, 2, 0, 4};
  if (data.size() != 13) throw damaged_png("its header has the wrong length");
  const std::size_t type = big_endian_number(data.substr(9, 1));
  const std::uint32_t methods = big_endian_number(data.substr(10));
  PngHeader header;
  header.width = big_endian_number(data.substr(0, 4));
  header.height = big_endian_number(data.substr(4, 4));
  header.bits = big_endian_number(data.substr(8, 1));
  header.channels = type < kChannelsOfType.size() ? kChannelsOfType[type] : 0;
  header.indexed = type == 3;
  header.interlaced = methods == 1;
  const bool bits_fit = std::has_single_bit(header.bits) &&
                        header.bits >= (header.channels == 1 ? 1U : 8U) &&
                        header.bits <= (header.indexed ? 8U : 16U);
  if (header.width == 0 || header.height == 0 || header.channels == 0 || !bits_fit || methods > 1) {
    throw damaged_png("its header is invalid");
  }
  check_picture_size(header.width, header.height);
  return header;
}

PngHeader read_png_header(PngChunks& chunks) {
  if (chunks.next_type() != "IHDR") throw damaged_png("it does not start with a header");
  PngHeader header = parse_ihdr(chunks.take());
  for (std::string_view type; (type = chunks.next_type()) != "IDAT";) {
    if (type == "PLTE") {
      header.palette = chunks.take();
    } else if (type == "tRNS") {
      const std::string_view data = chunks.take();
      const bool has_alpha = header.channels % 2 == 0;
      if (header.indexed || (!has_alpha && data.size() == 2 * header.channels)) {
        header.transparency = data;
      }
    } else if (type == "eXIf") {
      header.exif = chunks.take();
    } else if (type[0] >= 'a') {  // A small letter marks a chunk that a reader may ignore.
      chunks.skip();
    } else {
      throw damaged_png("an unknown chunk comes before its pixels");
    }
  }
  if (header.indexed && header.palette.empty()) throw damaged_png("its palette is missing");
  return header;
}

// The pixels of a lattice, which are stored as a picture of their own.
struct PngPass {
  std::size_t left, top, step_x, step_y;
  std::size_t width = 0;
  std::size_t height = 0;
  std::size_t row_bytes = 0;
};

std::vector<PngPass> png_passes(const PngHeader& header) {
  std::vector<PngPass> passes = {{0, 0, 1, 1}};
  if (header.interlaced) {  // Adam7
    passes = {{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4},
              {0, 2, 2, 4}, {1, 0, 2, 2}, {0, 1, 1, 2}};
  }
  std::erase_if(passes, [&](const PngPass& pass) {
    return pass.left >= header.width || pass.top >= header.height;
  });
  for (PngPass& pass : passes) {
    pass.width = divide_up(header.width - pass.left, pass.step_x);
    pass.height = divide_up(header.height - pass.top, pass.step_y);
    pass.row_bytes = divide_up(pass.width * header.channels * header.bits, std::size_t{8});
  }
  return passes;
}

// The IDAT chunks make one zlib stream.
void inflate_png(PngChunks& chunks, std::span<std::uint8_t> out) {
  const auto state = std::make_unique_for_overwrite<inflate_state>();
  isal_inflate_init(state.get());
  state->crc_flag = ISAL_ZLIB;
  state->next_out = out.data();
  state->avail_out = static_cast<std::uint32_t>(out.size());
  // Input is left over only if the stream holds more than the picture.
  while (state->block_state != ISAL_BLOCK_FINISH && state->avail_in == 0 &&
         chunks.next_type() == "IDAT") {
    const std::string_view data = chunks.take();
    state->next_in = isal_input(data);
    state->avail_in = static_cast<std::uint32_t>(data.size());
    if (isal_inflate(state.get()) != ISAL_DECOMP_OK) throw damaged_png("it cannot be inflated");
  }
  if (state->avail_out > 0) throw damaged_png("pixels are missing");
}

// The rows of all passes, without their filters. Each moves into the room that the ones before it
// have left.
Buffer<std::uint8_t> read_png_rows(PngChunks& chunks, const PngHeader& header,
                                   std::span<const PngPass> passes) {
  constexpr std::size_t kOverrun = 2;         // Of unfilter_row.
  constexpr std::size_t kBestPacking = 1032;  // Of deflate.
  std::size_t stored_bytes = 0;
  for (const PngPass& pass : passes) stored_bytes += pass.height * (1 + pass.row_bytes);
  if (stored_bytes > kBestPacking * chunks.rest.size()) throw damaged_png("pixels are missing");
  const std::size_t pixel_bytes = divide_up(header.channels * header.bits, std::size_t{8});
  const std::vector<std::uint8_t> zeros(header.width * pixel_bytes + kOverrun);
  Buffer<std::uint8_t> rows(zeros.size() + stored_bytes + kOverrun);
  std::uint8_t* stored = &rows[zeros.size()];
  inflate_png(chunks, {stored, stored_bytes});
  std::uint8_t* out = rows.begin();
  for (const PngPass& pass : passes) {
    for (std::size_t y = 0; y < pass.height; ++y) {
      if (stored[0] > 4) throw damaged_png("a row has an unknown filter");
      const std::uint8_t* above = y > 0 ? out - pass.row_bytes : zeros.data();
      kernels::unfilter_row(stored, above, pixel_bytes, pass.row_bytes, out);
      stored += 1 + pass.row_bytes;
      out += pass.row_bytes;
    }
  }
  rows.truncate(out - rows.begin());
  return rows;
}

std::uint32_t png_value(const std::uint8_t* row, std::size_t place, std::size_t bits) {
  if (bits == 8) return row[place];
  if (bits == 16) return row[2 * place] << 8 | row[2 * place + 1];
  return row[place * bits / 8] >> (8 - bits - place * bits % 8) & ((1U << bits) - 1);
}

// Puts each pixel in its place as whole samples, with its colour for an index, and with alpha if
// the header tells of transparency.
template <class Sample>
Buffer<Sample> expand_png(const PngHeader& header, std::span<const PngPass> passes,
                          const std::uint8_t* row) {
  constexpr Sample kFull = std::numeric_limits<Sample>::max();
  const std::uint32_t largest = (1U << header.bits) - 1;
  const std::uint32_t scale = kFull / largest;
  const std::size_t channels = header.expanded_channels();
  const auto byte_of = [](std::string_view table, std::size_t place, Sample otherwise) -> Sample {
    return place < table.size() ? static_cast<std::uint8_t>(table[place]) : otherwise;
  };
  const auto expand = [&](std::size_t x, Sample* pixel) {
    if (header.indexed) {
      const std::size_t index = png_value(row, x, header.bits);
      for (std::size_t c = 0; c < 3; ++c) pixel[c] = byte_of(header.palette, 3 * index + c, 0);
      if (channels == 4) pixel[3] = byte_of(header.transparency, index, kFull);
      return;
    }
    bool is_clear = !header.transparency.empty();
    for (std::size_t c = 0; c < header.channels; ++c) {
      const std::uint32_t value = png_value(row, x * header.channels + c, header.bits);
      pixel[c] = static_cast<Sample>(value * scale);
      is_clear =
          is_clear && value == (big_endian_number(header.transparency.substr(2 * c, 2)) & largest);
    }
    if (channels > header.channels) pixel[header.channels] = is_clear ? 0 : kFull;
  };
  Buffer<Sample> samples(header.width * header.height * channels);
  for (const PngPass& pass : passes) {
    for (std::size_t y = pass.top; y < header.height; y += pass.step_y, row += pass.row_bytes) {
      Sample* const first = &samples[(y * header.width + pass.left) * channels];
      for (std::size_t x = 0; x < pass.width; ++x) expand(x, first + x * pass.step_x * channels);
    }
  }
  return samples;
}

// Keeps `kept` of each pixel's channels. Transparent parts become white, as viewers show them,
// unless all that is drawn is white too.
template <class Sample>
void flatten_png(Buffer<Sample>& samples, std::size_t channels, std::size_t kept) {
  constexpr std::uint32_t kFull = std::numeric_limits<Sample>::max();
  const bool has_alpha = channels % 2 == 0;
  std::uint32_t ground = 0;
  for (const Sample* pixel = samples.begin(); pixel != samples.end(); pixel += channels) {
    if (pixel[channels - 1] == 0 || *std::min_element(pixel, pixel + kept) > kFull / 8 * 7)
      continue;
    ground = kFull;
    break;
  }
  Sample* out = samples.begin();
  for (const Sample* pixel = samples.begin(); pixel != samples.end(); pixel += channels) {
    const std::uint32_t alpha = has_alpha ? pixel[channels - 1] : kFull;
    for (std::size_t c = 0; c < kept; ++c) {
      *out++ =
          static_cast<Sample>((pixel[c] * alpha + ground * (kFull - alpha) + kFull / 2) / kFull);
    }
  }
  samples.truncate(out - samples.begin());
}

std::string png_chunk(std::string_view type, std::string_view data) {
  const std::string checked = fmt::format("{}{}", type, data);
  return png_bytes(data.size()) + checked + png_bytes(png_checksum(checked));
}

std::string deflate_png(std::string_view rows) {
  std::string packed(rows.size() + rows.size() / 8 + 1024, '\0');
  const auto stream = std::make_unique<isal_zstream>();
  isal_deflate_stateless_init(stream.get());
  stream->level = 1;
  stream->gzip_flag = IGZIP_ZLIB;
  stream->next_in = isal_input(rows);
  stream->avail_in = static_cast<std::uint32_t>(rows.size());
  stream->next_out = reinterpret_cast<std::uint8_t*>(packed.data());
  stream->avail_out = static_cast<std::uint32_t>(packed.size());
  if (isal_deflate_stateless(stream.get()) != COMP_OK) throw Error("cannot make a PNG picture");
  packed.resize(stream->total_out);
  return packed;
}

}  // namespace

Picture decode_png(std::string_view file, const PictureRequest& request) {
  PngChunks chunks{file.substr(kPngSignature.size())};
  const PngHeader header = read_png_header(chunks);
  Picture picture{{header.has_colour() ? 3U : 1U, header.height, header.width},
                  header.bits == 16,
                  exif_orientation(header.exif)};
  if (request.header_only) return picture;

  const std::vector<PngPass> passes = png_passes(header);
  Buffer<std::uint8_t> rows = read_png_rows(chunks, header, passes);
  const std::size_t channels = header.expanded_channels();
  if (picture.deep) {
    picture.samples = expand_png<std::uint16_t>(header, passes, rows.begin());
  } else if (header.bits < 8 || header.interlaced || channels != header.channels) {
    picture.samples = expand_png<std::uint8_t>(header, passes, rows.begin());
  } else {
    picture.samples = std::move(rows);
  }
  if (channels != picture.shape.channels) {
    std::visit([&](auto& samples) { flatten_png(samples, channels, picture.shape.channels); },
               picture.samples);
  }
  return picture;
}

std::string encode_png(const std::uint8_t* samples, Shape shape) {
  const std::size_t row_bytes = shape.width * shape.channels;
  std::string rows;
  for (std::size_t y = 0; y < shape.height; ++y) {
    rows += '\0';  // No filter.
    rows.append(reinterpret_cast<const char*>(samples + y * row_bytes), row_bytes);
  }
  std::string header = png_bytes(shape.width) + png_bytes(shape.height);
  header += {8, shape.channels == 3 ? '\2' : '\0', 0, 0, 0};  // Bits, colour type and methods.
  return fmt::format("{}{}{}{}", kPngSignature, png_chunk("IHDR", header),
                     png_chunk("IDAT", deflate_png(rows)), png_chunk("IEND", ""));
}

}  // namespace schuss
