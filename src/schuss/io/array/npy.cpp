#include "schuss/io/array/npy.h"

#include <bit>
#include <cstdint>
#include <limits>

#include "schuss/base/error.h"
#include "schuss/base/limits.h"
#include "schuss/base/text.h"

namespace schuss {
namespace {

[[noreturn]] void refuse_npy_header(const Input& input) {
  throw Error("{} is truncated or damaged within its header", input.name());
}

std::string read_npy_dictionary(Input& input) {
  const auto fill = [&](auto values) {
    if (input.read(std::as_writable_bytes(values)) < values.size_bytes()) refuse_npy_header(input);
  };
  char signature[8];
  fill(std::span(signature));
  if (!is_npy({signature, 8})) throw Error("{} is not a .npy file", input.name());
  if (signature[6] < 1 || signature[6] > 3 || signature[7] != 0) {
    throw Error("{} is damaged, or has a version of the .npy format other than 1.0, 2.0 and 3.0",
                input.name());
  }
  std::uint32_t length = 0;
  fill(std::span(reinterpret_cast<char*>(&length), signature[6] == 1 ? 2 : 4));
  if (length > limits::kNpyHeaderBytes) {
    throw Error("{} is damaged, or its header is past the limit of {} bytes", input.name(),
                with_commas(limits::kNpyHeaderBytes));
  }
  std::string dictionary(length, ' ');
  fill(std::span(dictionary));
  return dictionary;
}

// The dictionary's text from the start of a key's value on.
std::string_view npy_field(std::string_view dictionary, std::string_view key, const Input& input) {
  const std::size_t colon = dictionary.find(':', dictionary.rfind(key));
  if (colon == std::string_view::npos) refuse_npy_header(input);
  return trim(dictionary.substr(colon + 1));
}

std::vector<std::size_t> npy_shape(std::string_view field, const Input& input) {
  const std::size_t end = field.find(')');
  if (!field.starts_with('(') || end == std::string_view::npos) refuse_npy_header(input);
  std::vector<std::size_t> shape;
  for (const std::string& part : split(field.substr(1, end - 1), ',')) {
    // Python 2 wrote an L after a number.
    const std::string_view digits = trim(std::string_view(part).substr(0, part.find('L')));
    if (digits.empty()) continue;
    const std::optional<std::uint64_t> length = to_unsigned(digits);
    if (!length) refuse_npy_header(input);
    shape.push_back(*length);
  }
  return shape;
}

// A type is written as a byte order if it has one, a letter and a size, such as '<f4'.
void read_npy_type(std::string_view field, StoredArray& array) {
  if (field.starts_with('[')) {
    throw Error("{} is an array of records; save a plain array of numbers, or a CSV file",
                array.name);
  }
  field.remove_prefix(std::min<std::size_t>(1, field.size()));
  const std::string_view written = field.substr(0, field.find_first_of("'\""));
  const bool big_endian = written.starts_with('>');
  std::string_view code = written.substr(written.find_first_of("<>|=") == 0 ? 1 : 0);
  if (code == "?") code = "b1";
  const char letter = code.empty() ? ' ' : code[0];
  const std::size_t size = code.empty() ? 0 : to_unsigned(code.substr(1)).value_or(0);
  if (letter == 'O') {
    throw Error(
        "{} holds pickled Python objects, which are never loaded; save it with .astype(float), or "
        "with .astype(str) for names",
        array.name);
  }
  if ((letter == 'U' || letter == 'S') && size > 0) {
    array.type = {NumberType::kUnsigned, letter == 'U' ? 4U : 1U, big_endian};
    array.characters = size;
    return;
  }
  const bool whole = (letter == 'b' || letter == 'u' || letter == 'i') && size <= 8;
  const bool real = letter == 'f' && size >= 2 && size <= sizeof(long double);
  if (!std::has_single_bit(size) || !(whole || real)) {
    throw Error(
        "{} has the type {}; only real numbers can be used, so convert it with .astype(float)",
        array.name, quote(written));
  }
  // Truth values count as signed, so that they are not taken for pixels out of 255.
  array.type = {real            ? NumberType::kFloat
                : letter == 'u' ? NumberType::kUnsigned
                                : NumberType::kSigned,
                size, big_endian};
}

}  // namespace

bool is_npy(std::string_view start) { return start.starts_with("\x93NUMPY"); }

StoredArray read_npy_header(Input& input) {
  const std::string dictionary = read_npy_dictionary(input);
  const std::string_view order = npy_field(dictionary, "fortran_order", input);
  if (!order.starts_with("True") && !order.starts_with("False")) refuse_npy_header(input);
  StoredArray array = {
      .name = input.name(),
      .shape = npy_shape(npy_field(dictionary, "shape", input), input),
      .size_bound = input.size_bound().value_or(std::numeric_limits<std::size_t>::max()),
      .read = [&input](std::span<std::byte> out) { return input.read(out); },
      .column_major = order.starts_with("True"),
      .read_at = input.rest_at_random()};
  read_npy_type(npy_field(dictionary, "descr", input), array);
  return array;
}

}  // namespace schuss
