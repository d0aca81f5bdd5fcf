// clang-format off
#include <cstdio>  // jpeglib.h needs it first.
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <algorithm>
#include <bit>

#include "schuss/base/error.h"
#include "schuss/io/file/shared_library.h"
#include "schuss/io/image/picture.h"

namespace schuss {
namespace {

struct Libjpeg {
  // The layout of its structures differs between versions, so it must be that of the header. Debian
  // has 62 and Ubuntu 8, which is why a wheel carries its own.
  std::string file =
      fmt::format("libjpeg.so.{}", JPEG_LIB_VERSION == 62 ? 62 : JPEG_LIB_VERSION / 10);
  SharedLibrary library{file.c_str(), "a JPEG file", "libjpeg62-turbo"};
  SCHUSS_FUNCTION_OF(library, jpeg_std_error);
  SCHUSS_FUNCTION_OF(library, jpeg_CreateDecompress);
  SCHUSS_FUNCTION_OF(library, jpeg_destroy_decompress);
  SCHUSS_FUNCTION_OF(library, jpeg_mem_src);
  SCHUSS_FUNCTION_OF(library, jpeg_save_markers);
  SCHUSS_FUNCTION_OF(library, jpeg_read_header);
  SCHUSS_FUNCTION_OF(library, jpeg_start_decompress);
  SCHUSS_FUNCTION_OF(library, jpeg_read_scanlines);
};

const Libjpeg& libjpeg() {
  static const Libjpeg loaded;
  return loaded;
}

[[noreturn]] void refuse_jpeg(j_common_ptr jpeg) {
  if (jpeg->err->msg_code == JWRN_JPEG_EOF) throw Error("it is truncated");
  char reason[JMSG_LENGTH_MAX];
  jpeg->err->format_message(jpeg, reason);
  throw Error("it is a damaged or unusual JPEG file ({})", reason);
}

// After these warnings libjpeg would carry on, and make up the pixels that are lost.
void judge_jpeg_warning(j_common_ptr jpeg, int /*level*/) {
  const int code = jpeg->err->msg_code;
  if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
      code == JWRN_MUST_RESYNC) {
    refuse_jpeg(jpeg);
  }
}

// JPEG files hold each ink inverted, so 255 is bare paper.
void inks_to_light(Buffer<std::uint8_t>& samples) {
  std::uint8_t* out = samples.begin();
  for (const std::uint8_t* inks = samples.begin(); inks != samples.end(); inks += 4) {
    const int black = inks[3];
    for (int c = 0; c < 3; ++c) *out++ = static_cast<std::uint8_t>((inks[c] * black + 127) / 255);
  }
  samples.truncate(out - samples.begin());
}

class JpegDecoder {
 public:
  JpegDecoder() {
    jpeg_.err = lib_.jpeg_std_error(&errors_);
    errors_.error_exit = refuse_jpeg;
    errors_.emit_message = judge_jpeg_warning;
    lib_.jpeg_CreateDecompress(&jpeg_, JPEG_LIB_VERSION, sizeof(jpeg_));
  }
  ~JpegDecoder() { lib_.jpeg_destroy_decompress(&jpeg_); }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;

  Picture read_header(std::string_view file) {
    constexpr std::string_view kExifMark("Exif\0\0", 6);
    lib_.jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(file.data()), file.size());
    lib_.jpeg_save_markers(&jpeg_, JPEG_APP0 + 1, 0xffff);
    lib_.jpeg_read_header(&jpeg_, TRUE);
    check_picture_size(jpeg_.image_width, jpeg_.image_height);
    Picture picture = {
        {jpeg_.num_components == 1 ? 1U : 3U, jpeg_.image_height, jpeg_.image_width}};
    for (const auto* marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (data.starts_with(kExifMark)) {
        picture.orientation = exif_orientation(data.substr(kExifMark.size()));
      }
    }
    return picture;
  }

  void read_samples(const PictureRequest& request, Picture& picture) {
    // Leaving out the high frequencies shrinks by up to 8, and spares most of the work.
    auto [width, height] = std::pair(request.least_width, request.least_height);
    if (picture.is_on_its_side()) std::swap(width, height);
    const std::size_t spare = std::min(picture.shape.width / width, picture.shape.height / height);
    picture.shrinkage = std::bit_floor(std::clamp<std::size_t>(spare, 1, 8));
    const Shape shape = picture.sample_shape();
    jpeg_.scale_num = 1;
    jpeg_.scale_denom = picture.shrinkage;
    const bool inks = jpeg_.num_components == 4;
    jpeg_.out_color_space = inks ? JCS_CMYK : shape.channels == 3 ? JCS_RGB : JCS_GRAYSCALE;
    lib_.jpeg_start_decompress(&jpeg_);
    const std::size_t row_size = shape.width * jpeg_.output_components;
    Buffer<std::uint8_t> samples(shape.height * row_size);
    while (jpeg_.output_scanline < shape.height) {
      JSAMPROW row = &samples[jpeg_.output_scanline * row_size];
      lib_.jpeg_read_scanlines(&jpeg_, &row, 1);
    }
    if (inks) inks_to_light(samples);
    picture.samples = std::move(samples);
  }

 private:
  const Libjpeg& lib_ = libjpeg();
  jpeg_error_mgr errors_{};
  jpeg_decompress_struct jpeg_{};
};

}  // namespace

Picture decode_jpeg(std::string_view file, const PictureRequest& request) {
  JpegDecoder decoder;
  Picture picture = decoder.read_header(file);
  if (!request.header_only) decoder.read_samples(request, picture);
  return picture;
}

}  // namespace schuss
