#include <png.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "schuss/base/error.h"
#include "schuss/io/file/shared_library.h"
#include "schuss/io/image/picture.h"

namespace schuss {
namespace {

struct Libpng {
  SharedLibrary library{"libpng16.so.16", "a PNG file", "libpng16-16"};
  SCHUSS_FUNCTION_OF(library, png_create_read_struct);
  SCHUSS_FUNCTION_OF(library, png_create_info_struct);
  SCHUSS_FUNCTION_OF(library, png_destroy_read_struct);
  SCHUSS_FUNCTION_OF(library, png_set_read_fn);
  SCHUSS_FUNCTION_OF(library, png_get_io_ptr);
  SCHUSS_FUNCTION_OF(library, png_set_user_limits);
  SCHUSS_FUNCTION_OF(library, png_set_keep_unknown_chunks);
  SCHUSS_FUNCTION_OF(library, png_read_info);
  SCHUSS_FUNCTION_OF(library, png_get_IHDR);
  SCHUSS_FUNCTION_OF(library, png_get_PLTE);
  SCHUSS_FUNCTION_OF(library, png_get_eXIf_1);
  SCHUSS_FUNCTION_OF(library, png_set_expand);
  SCHUSS_FUNCTION_OF(library, png_set_swap);
  SCHUSS_FUNCTION_OF(library, png_set_interlace_handling);
  SCHUSS_FUNCTION_OF(library, png_read_update_info);
  SCHUSS_FUNCTION_OF(library, png_get_channels);
  SCHUSS_FUNCTION_OF(library, png_read_row);
  SCHUSS_FUNCTION_OF(library, png_image_write_to_memory);
};

const Libpng& libpng() {
  static const Libpng loaded;
  return loaded;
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

class PngDecoder {
 public:
  explicit PngDecoder(std::string_view file)
      : rest_(file),
        png_(lib_.png_create_read_struct(
            PNG_LIBPNG_VER_STRING, nullptr,
            [](png_structp, const char* why) { throw Error("it is a damaged PNG file ({})", why); },
            [](png_structp, const char* /*warning*/) {})),
        info_(lib_.png_create_info_struct(png_)) {
    if (info_ == nullptr) throw std::bad_alloc();
  }
  ~PngDecoder() { lib_.png_destroy_read_struct(&png_, &info_, nullptr); }
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;

  Picture read_header() {
    lib_.png_set_read_fn(png_, &rest_, [](png_structp png, png_bytep out, std::size_t count) {
      auto& rest = *static_cast<std::string_view*>(libpng().png_get_io_ptr(png));
      if (rest.copy(reinterpret_cast<char*>(out), count) < count) throw Error("it is truncated");
      rest.remove_prefix(count);
    });
    lib_.png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    // Notes and colour profiles are skipped without being unpacked.
    lib_.png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    lib_.png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_AS_DEFAULT,
                                     reinterpret_cast<png_const_bytep>("eXIf"), 1);
    lib_.png_read_info(png_, info_);
    png_uint_32 width = 0;
    png_uint_32 height = 0;
    int bits = 0;
    int type = 0;
    lib_.png_get_IHDR(png_, info_, &width, &height, &bits, &type, nullptr, nullptr, nullptr);
    check_picture_size(width, height);
    png_uint_32 exif_size = 0;
    png_bytep exif = nullptr;
    lib_.png_get_eXIf_1(png_, info_, &exif_size, &exif);
    return {{has_colour(type) ? 3U : 1U, height, width},
            bits == 16,
            exif_orientation({reinterpret_cast<const char*>(exif), exif_size})};
  }

  template <class Sample>
  Buffer<Sample> read_samples(Shape shape) {
    lib_.png_set_expand(png_);
    lib_.png_set_swap(png_);
    const int passes = lib_.png_set_interlace_handling(png_);
    lib_.png_read_update_info(png_, info_);
    const std::size_t channels = lib_.png_get_channels(png_, info_);
    Buffer<Sample> samples(shape.pixels() * channels);
    for (int pass = 0; pass < passes; ++pass) {
      for (std::size_t first = 0; first < samples.size(); first += shape.width * channels) {
        lib_.png_read_row(png_, reinterpret_cast<png_bytep>(&samples[first]), nullptr);
      }
    }
    if (channels != shape.channels) flatten_png(samples, channels, shape.channels);
    return samples;
  }

 private:
  bool has_colour(int type) const {
    if (type != PNG_COLOR_TYPE_PALETTE) return (type & PNG_COLOR_MASK_COLOR) != 0;
    png_colorp palette = nullptr;
    int count = 0;
    lib_.png_get_PLTE(png_, info_, &palette, &count);
    return std::any_of(palette, palette + count,
                       [](png_color c) { return c.red != c.green || c.green != c.blue; });
  }

  const Libpng& lib_ = libpng();
  std::string_view rest_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

Picture decode_png(std::string_view file, const PictureRequest& request) {
  PngDecoder decoder(file);
  Picture picture = decoder.read_header();
  if (request.header_only) return picture;
  if (picture.deep) {
    picture.samples = decoder.read_samples<std::uint16_t>(picture.shape);
  } else {
    picture.samples = decoder.read_samples<std::uint8_t>(picture.shape);
  }
  return picture;
}

std::string encode_png(const std::uint8_t* samples, Shape shape) {
  png_image image = {.version = PNG_IMAGE_VERSION,
                     .width = static_cast<png_uint_32>(shape.width),
                     .height = static_cast<png_uint_32>(shape.height),
                     .format = shape.channels == 3 ? PNG_FORMAT_RGB : PNG_FORMAT_GRAY};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string file(size, '\0');
  if (libpng().png_image_write_to_memory(&image, file.data(), &size, 0, samples, 0, nullptr) == 0) {
    throw Error("cannot make a PNG picture: {}", image.message);
  }
  file.resize(size);
  return file;
}

}  // namespace schuss
