#include "schuss/io/foreign_formats.h"

#include "schuss/base/error.h"
#include "schuss/base/text.h"

namespace schuss {
namespace {

using namespace std::string_view_literals;

struct ForeignFormat {
  std::string_view mark;
  std::size_t offset;
  std::string_view kind;
  std::string_view advice;
};

constexpr std::string_view kAsCsv = "save it as CSV";
constexpr std::string_view kAsPng = "convert it to PNG or JPEG";
constexpr std::string_view kThroughPandas =
    "save it as CSV, or load it with pandas and call schuss.train";
constexpr std::string_view kAsTexts =
    R"(a tagger needs {"text": "..."} on each line, or give --format lines or --format conll )"
    "if it is no JSON";
constexpr std::string_view kAsNumpy = "save its arrays with numpy.savez";
constexpr std::string_view kAsFlows =
    "turn its packets into flows first, as zeek -r or suricata -r does";

constexpr ForeignFormat kTextFormats[] = {
    {"#separator \\x", 0, "a log of Zeek",
     "for a detector, use schuss detect train; for a table, pipe it through zeek-cut -m"},
    {"{\"ts\":", 0, "JSON", "for a log of Zeek, use schuss detect train; save any other as CSV"},
    {"{\"", 0, "JSON", kThroughPandas},
    {"[{\"", 0, "JSON", kThroughPandas},
    {"[\n", 0, "JSON", kThroughPandas}};

constexpr ForeignFormat kBinaryFormats[] = {
    // pcap, in either byte order and with microseconds or nanoseconds; then pcapng.
    {"\xd4\xc3\xb2\xa1", 0, "a packet capture", kAsFlows},
    {"\xa1\xb2\xc3\xd4", 0, "a packet capture", kAsFlows},
    {"\x4d\x3c\xb2\xa1", 0, "a packet capture", kAsFlows},
    {"\xa1\xb2\x3c\x4d", 0, "a packet capture", kAsFlows},
    {"\x4d\x3c\x2b\x1a", 8, "a packet capture", kAsFlows},
    {"\x1a\x2b\x3c\x4d", 8, "a packet capture", kAsFlows},
    {"\x0c\xa5", 0, "one of nfcapd's files",
     "pipe it through nfdump -o csv -r, and give - as the data"},
    {"1AY&SY", 4, "packed by bzip2", "pipe it through bzcat, and give - as the data"},
    {"\xfd\x37zXZ\0"sv, 0, "packed by xz", "pipe it through xzcat, and give - as the data"},
    {"\x28\xb5\x2f\xfd", 0, "packed by Zstandard",
     "pipe it through zstdcat, and give - as the data"},
    {"ustar\0"sv, 257, "a tar archive", "unpack it, and name what it holds"},
    {"ustar  \0"sv, 257, "a tar archive", "unpack it, and name what it holds"},
    {"\xd0\xcf\x11\xe0", 0, "an Excel workbook", kAsCsv},
    {"PAR1\x15", 0, "a Parquet file",
     "save it as CSV, or use the command that pip install 'schuss[parquet]' gives"},
    {"ARROW1\0"sv, 0, "an Arrow file", kThroughPandas},
    {"SQLite format 3\0"sv, 0, "an SQLite database", "save one of its tables as CSV"},
    {"\x89HDF", 0, "an HDF5 file", kAsNumpy},
    {"MATLAB 5.0 MAT", 0, "a MATLAB file", kAsNumpy},
    {"\x80\x04\x95", 0, "a Python pickle", kAsNumpy},
    {"\x80\x05\x95", 0, "a Python pickle", kAsNumpy},
    {"WEBPVP8", 8, "a WebP picture", kAsPng},
    {"GIF87a", 0, "a GIF picture", kAsPng},
    {"GIF89a", 0, "a GIF picture", kAsPng},
    {"II*\0"sv, 0, "a TIFF picture", kAsPng},
    {"MM\0*"sv, 0, "a TIFF picture", kAsPng},
    {"ftypheic", 4, "a HEIC picture", kAsPng},
    {"ftypavif", 4, "an AVIF picture", kAsPng},
    // "BM" alone may start a table. These are the reserved bytes, and the usual offset of pixels.
    {"\0\0\0\0\x36"sv, 6, "a BMP picture", kAsPng},
    {"\0\0\0\0{\""sv, 4, "a model or a checkpoint", "data belongs in this place"}};

void refuse_any(std::span<const ForeignFormat> formats, const std::string& file,
                std::string_view start, std::string_view other_advice = "") {
  for (const auto& [mark, offset, kind, advice] : formats) {
    if (start.substr(std::min(offset, start.size())).starts_with(mark)) {
      throw Error("{} is {}; {}", file, kind, other_advice.empty() ? advice : other_advice);
    }
  }
}

}  // namespace

void refuse_binary_format(const std::string& file, std::string_view start) {
  refuse_any(kBinaryFormats, file, start);
}

void refuse_foreign_format(Input& input, bool for_tagger) {
  const std::string_view start = input.peek(4096);
  refuse_binary_format(input.name(), start);
  refuse_any(kTextFormats, input.name(), start, for_tagger ? kAsTexts : "");
  if (("\n" + lower_case(start)).find("\n@relation ") != std::string::npos) {
    throw Error("{} is an ARFF file; keep only the lines after @data", input.name());
  }
}

}  // namespace schuss
