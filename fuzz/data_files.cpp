// Each target reads a file, learns from it, and applies the model to it or to another.
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <cstring>

#include "case.h"
#include "schuss/io/image/picture.h"
#include "schuss/io/read.h"

namespace schuss::fuzz {
namespace {

std::uint32_t number_at(std::string_view bytes, std::size_t offset, std::size_t size = 4) {
  std::uint32_t value = 0;
  if (offset < bytes.size()) bytes.copy(reinterpret_cast<char*>(&value), size, offset);
  return value;
}

std::uint32_t crc_of(std::string_view bytes, std::size_t offset, std::size_t size) {
  bytes = bytes.substr(std::min(offset, bytes.size()), size);
  return crc32_gzip_refl(0, reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
}

// Mends the checksum of each file that an archive holds unpacked.
std::string with_zip_checksums(std::string zip) {
  for (std::size_t at = 0; (at = zip.find("PK\1\2", at)) != zip.npos; ++at) {
    if (at + 46 > zip.size() || number_at(zip, at + 10, 2) != 0) continue;
    const std::size_t header = number_at(zip, at + 42);
    const std::size_t start =
        header + 30 + number_at(zip, header + 26, 2) + number_at(zip, header + 28, 2);
    const std::uint32_t crc = crc_of(zip, start, number_at(zip, at + 20));
    std::memcpy(&zip[at + 16], &crc, sizeof crc);
  }
  return zip;
}

std::string big_endian(std::uint32_t value) {
  value = __builtin_bswap32(value);
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// A zlib stream of one block that is not packed.
std::string zlib_stream(const std::string& bytes) {
  const std::string sizes = big_endian(~bytes.size() << 16 | bytes.size());
  const auto* start = reinterpret_cast<const std::uint8_t*>(bytes.data());
  return "\x78\x01\x01" + std::string(sizes.rbegin(), sizes.rend()) + bytes +
         big_endian(isal_adler32(1, start, bytes.size()));
}

ReadOptions reading_of(const Case& input) {
  ReadOptions options;
  input.set(describe(options));
  return options;
}

// Reading a little at a time must give as many rows as reading all at once.
void compare_pieces(const std::string& path, const ReadOptions& options, std::size_t rows,
                    ThreadPool& pool) {
  Pieces pieces = {64, 64, [](const Dataset& /*piece*/) {}};
  const std::size_t last = read_dataset({&path, 1}, options, pool, nullptr, &pieces).rows();
  if (pieces.first_row + last != rows) fail("the pieces have another number of rows");
}

void learn_and_apply(const Case& input, const std::string& first, const std::string& second,
                     const ReadOptions& reading, ThreadPool& pool, TrainOptions options = {}) {
  const Dataset data = read_file(first, reading, pool);
  if (input.option("pieces")) return compare_pieces(first, reading, data.rows(), pool);
  input.set(describe(options.preprocess));
  if (const auto trained = train_briefly(data, options, pool)) {
    const ReadOptions again = {static_cast<const FormatOptions&>(reading)};
    use_model(*trained, read_file(second, again, pool, &trained->preprocessor.layout()), pool);
  }
}

// With `copies`, the second part follows the first so many times, to fill several blocks.
void learn_from_text(Case& input, ThreadPool& pool, const TrainOptions& options = {}) {
  constexpr std::size_t kMostBytes = 300'000;
  std::string text = input.part(0);
  const std::string other = input.part(1);
  for (std::size_t i = input.count("copies", kMostBytes); i > 1 && text.size() < kMostBytes; --i) {
    text += other;
  }
  const std::string path = input.file(text);
  learn_and_apply(input, path, other.empty() ? path : input.file(other), reading_of(input), pool,
                  options);
}

}  // namespace

// Features, and perhaps their labels.
void arrays(Case& input, ThreadPool& pool) {
  ReadOptions reading = reading_of(input);
  if (input.parts() > 1) reading.labels = input.file(input.part(1));
  const std::string path = input.file(with_zip_checksums(input.part(0)));
  learn_and_apply(input, path, path, reading, pool);
}

// Rows to train on, and perhaps others to predict.
void rows(Case& input, ThreadPool& pool) { learn_from_text(input, pool); }

// The same, and perhaps a template.
void sentences(Case& input, ThreadPool& pool) {
  TrainOptions options;
  if (input.parts() > 2) options.preprocess.template_file = input.file(input.part(2));
  learn_from_text(input, pool, options);
}

// Each part is a chunk's type and data, with the pixels not yet packed.
void png(Case& input, ThreadPool& pool) {
  std::string file = "\x89PNG\r\n\x1a\n";
  for (std::size_t i = 0; i < input.parts(); ++i) {
    std::string chunk = input.part(i);
    if (chunk.size() < 4) return;
    if (chunk.starts_with("ROWS")) chunk = "IDAT" + zlib_stream(chunk.substr(4));
    file += big_endian(chunk.size() - 4) + chunk + big_endian(crc_of(chunk, 0, chunk.size()));
  }
  decode_png(file, {});
  const ReadOptions reading = {.image_size = {{input.count("width", 9), input.count("height", 9)}}};
  read_file(input.file(file), reading, pool);
}

}  // namespace schuss::fuzz
