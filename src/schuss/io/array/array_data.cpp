#include "schuss/io/array/array_data.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "schuss/base/error.h"
#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/base/unicode.h"
#include "schuss/data/long_labels.h"
#include "schuss/io/array/digit_keeper.h"

namespace schuss {
namespace {

std::string shape_text(const StoredArray& array) {
  return array.shape.empty() ? "()" : fmt::format("{}", fmt::join(array.shape, " x "));
}

// Values stored as [index of the last dimension]...[index of the first], in the opposite order.
template <class T>
Buffer<T> to_row_major(const Buffer<T>& stored, std::span<const std::size_t> shape) {
  constexpr std::size_t kBlockRows = 64;  // They share the cache lines that are read.
  const std::size_t rows = shape[0];
  const std::size_t row_size = stored.size() / rows;
  std::vector<std::size_t> sources = {0};
  for (const std::size_t length : shape.subspan(1)) {
    const std::size_t stride = sources.size() * rows;
    std::vector<std::size_t> finer;
    for (const std::size_t source : sources) {
      for (std::size_t i = 0; i < length; ++i) finer.push_back(source + i * stride);
    }
    sources = std::move(finer);
  }
  Buffer<T> values(stored.size());
  for (std::size_t first = 0; first < rows; first += kBlockRows) {
    for (std::size_t i = 0; i < row_size; ++i) {
      for (std::size_t row = first; row < std::min(rows, first + kBlockRows); ++row) {
        values[row * row_size + i] = stored[sources[i] + row];
      }
    }
  }
  return values;
}

template <class T>
void put_channels_first(Buffer<T>& values, Shape shape) {
  std::vector<T> mixed(shape.size());
  for (T* plane = values.begin(); plane != values.end();) {
    std::copy_n(plane, mixed.size(), mixed.begin());
    for (std::size_t channel = 0; channel < shape.channels; ++channel) {
      const T* from = &mixed[channel];
      for (const T* end = plane + shape.pixels(); plane != end; from += shape.channels) {
        *plane++ = *from;
      }
    }
  }
}

template <class T>
void check_array_values(const StoredArray& array, std::span<const T> block, std::size_t first) {
  const bool may_be_missing = array.shape.size() <= 2;
  const auto is_bad = [may_be_missing](T x) {
    return may_be_missing ? std::isinf(x) : !std::isfinite(x);
  };
  unsigned doubtful = 0;  // A loop with no exit is vectorised.
  for (const T x : block) doubtful |= !(std::abs(x) <= std::numeric_limits<T>::max());
  const auto bad = doubtful != 0 ? std::ranges::find_if(block, is_bad) : block.end();
  if (bad == block.end()) return;
  const std::size_t place = first + (bad - block.begin());
  const std::size_t rows = array.shape[0];
  throw Error("{}, row {}: the value {} is not a finite number{}", array.name,
              1 + (array.column_major ? place % rows : place / (checked_value_count(array) / rows)),
              *bad, std::isinf(*bad) && array.type.bytes > sizeof(T) ? " within 3e38" : "");
}

template <class T>
Buffer<T> read_array_values(const StoredArray& array, DigitKeeper* digits = nullptr) {
  Buffer<T> values(checked_value_count(array));
  const std::size_t row_size = values.size() / array.shape[0];
  const auto fill = [&](std::span<std::byte> bytes, std::size_t first_value) {
    const std::size_t got = array.read(bytes);
    if (got == bytes.size()) return;
    throw Error("{} is truncated: it ends after {} of its {} rows", array.name,
                with_commas((first_value + got / array.type.bytes) / row_size),
                with_commas(array.shape[0]));
  };

  if constexpr (std::is_floating_point_v<T>) {
    constexpr std::size_t kBlockValues = 1 << 14;
    std::vector<std::byte> stored;
    for (std::size_t first = 0; first < values.size();) {
      const std::size_t least = first == 0 && digits != nullptr ? digits->first_block() : 0;
      const auto block = std::span(values).subspan(
          first, std::min(std::max(least, kBlockValues), values.size() - first));
      stored.resize(block.size() * array.type.bytes);
      fill(stored, first);
      convert_numbers(array.type, stored.data(), block);
      check_array_values<T>(array, block, first);
      if constexpr (std::is_same_v<T, float>) {
        if (digits != nullptr) digits->take(stored.data(), {values.data(), first}, block);
      }
      first += block.size();
    }
  } else {
    fill(std::as_writable_bytes(std::span(values)), 0);
  }
  if (std::byte extra{}; array.read({&extra, 1}) > 0) {
    throw Error("{} is damaged: it has more data than its header's shape of {}", array.name,
                shape_text(array));
  }
  if (array.column_major) return to_row_major(values, array.shape);
  return values;
}

template <class T>
Images read_array_images(const StoredArray& array) {
  const std::vector<std::size_t>& n = array.shape;
  Buffer<T> pixels = read_array_values<T>(array);
  if (n.size() == 3) return {n[0], {1, n[1], n[2]}, std::move(pixels)};
  const Shape shape = array.channels_last ? Shape{n[3], n[1], n[2]} : Shape{n[1], n[2], n[3]};
  if (array.channels_last && shape.channels > 1) put_channels_first(pixels, shape);
  return {n[0], shape, std::move(pixels)};
}

DenseMatrix read_array_matrix(const StoredArray& array) {
  DigitKeeper digits(array);
  const bool fits_floats = array.type.bytes < (array.type.kind == NumberType::kFloat ? 8 : 4);
  DenseMatrix matrix = {array.shape[0], array.shape[1],
                        read_array_values<float>(array, fits_floats ? nullptr : &digits)};
  Buffer<double> doubles = std::move(digits).finish();
  if (array.column_major && !doubles.empty()) doubles = to_row_major(doubles, array.shape);
  matrix.set_unrounded_rows(std::move(doubles));
  return matrix;
}

void append_utf8(std::uint32_t code, std::string& text) {
  const int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  text += static_cast<char>(following == 0 ? code : 0xff80U >> following | code >> 6 * following);
  for (int i = following - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> 6 * i & 0x3f));
}

Labels read_array_names(StoredArray array) {
  array.shape = {array.shape[0], array.characters};
  array.column_major = false;
  const Buffer<float> codes = read_array_values<float>(array);  // Floats hold every code point.
  Labels labels;
  Buffer<double> values(array.shape[0]);
  std::unordered_map<std::string, double> places = {{"", std::nan("")}};
  for (std::size_t row = 0; row < values.size(); ++row) {
    std::string name;
    for (const float code : std::span(codes).subspan(row * array.characters, array.characters)) {
      if (code == 0) break;
      if (array.type.bytes == 1) name += static_cast<char>(static_cast<int>(code));
      if (array.type.bytes > 1) append_utf8(static_cast<std::uint32_t>(std::min(code, 2e6F)), name);
    }
    const auto [place, is_new] = places.try_emplace(name, labels.names.size());
    if (is_new && !is_utf8(name)) {
      throw Error("{}, row {}: the label is not valid Unicode text", array.name, row + 1);
    }
    if (is_new) labels.names.push_back(name);
    values[row] = place->second;
  }
  labels.values = std::move(values);
  return labels;
}

Labels read_one_hot_labels(const StoredArray& array) {
  const Buffer<float> flags = read_array_values<float>(array);
  Buffer<double> values(array.shape[0]);
  for (std::size_t row = 0; row < values.size(); ++row) {
    const auto own = std::span(flags).subspan(row * array.shape[1], array.shape[1]);
    const auto hot = std::ranges::find(own, 1.0F);
    if (hot == own.end() || std::ranges::count(own, 0.0F) + 1 != std::ssize(own)) {
      throw Error("{}, row {}: labels shaped {} must have one 1 in each row, and 0 elsewhere",
                  array.name, row + 1, shape_text(array));
    }
    values[row] = static_cast<double>(hot - own.begin());
  }
  return {.values = std::move(values)};
}

template <class Integer>
Labels read_wide_integer_labels(const StoredArray& array) {
  const Buffer<Integer> stored = read_array_values<Integer>(array);
  Buffer<double> values(stored.size());
  std::vector<LongLabel> exact;
  for (std::size_t row = 0; row < values.size(); ++row) {
    values[row] = static_cast<double>(stored[row]);
    if (std::abs(values[row]) >= 1e15) exact.push_back({row, std::to_string(stored[row])});
  }
  return with_long_labels(std::move(values), exact);
}

}  // namespace

std::size_t checked_value_count(const StoredArray& array) {
  double count = 1;
  for (const std::size_t length : array.shape) count *= static_cast<double>(length);
  if (count == 0) throw Error("{} is empty: its shape is {}", array.name, shape_text(array));
  const double bytes = count * static_cast<double>(array.type.bytes);
  if (bytes > static_cast<double>(array.size_bound)) {
    throw Error(
        "{} is truncated or damaged: its header claims {} values, which need {:.0f} bytes, more "
        "than the file holds",
        array.name, shape_text(array), bytes);
  }
  if (array.shape[0] > limits::kRows ||
      count / static_cast<double>(array.shape[0]) > limits::kImageValues) {
    throw Error("{} has the shape {}, past the limit of {} rows of {} values", array.name,
                shape_text(array), with_commas(limits::kRows), with_commas(limits::kImageValues));
  }
  return static_cast<std::size_t>(count);
}

Dataset read_array_features(const StoredArray& array) {
  const std::vector<std::size_t>& n = array.shape;
  if (n.size() < 2 || n.size() > 4) {
    throw Error("{} has the shape {}, but data must be shaped N x H x W, N x C x H x W or N x D{}",
                array.name, shape_text(array), n.size() == 1 ? "; is it a file of labels?" : "");
  }
  if (array.characters > 0) {
    throw Error("{} holds text, but an array of features must hold numbers; use a CSV file",
                array.name);
  }
  if (n.size() == 2) return {array.name, read_array_matrix(array)};
  return {array.name, array.type.is_byte() ? read_array_images<std::uint8_t>(array)
                                           : read_array_images<float>(array)};
}

Labels read_array_labels(const StoredArray& array) {
  const std::vector<std::size_t>& n = array.shape;
  const bool single = n.size() == 1 || (n.size() == 2 && n[1] == 1);
  if (!single && (n.size() != 2 || array.characters > 0)) {
    throw Error("{} has the shape {}, but labels must be one value for each row", array.name,
                shape_text(array));
  }
  if (!single) return read_one_hot_labels(array);
  if (array.characters > 0) return read_array_names(array);
  if (const NumberType type = array.type; type.bytes == 8 && !type.big_endian) {
    if (type.kind == NumberType::kSigned) return read_wide_integer_labels<std::int64_t>(array);
    if (type.kind == NumberType::kUnsigned) return read_wide_integer_labels<std::uint64_t>(array);
  }
  return {.values = read_array_values<double>(array)};
}

void attach_labels(Dataset& data, Labels labels, const std::string& labels_name) {
  if (labels.values.size() != data.rows()) {
    throw Error("{} has {} rows, but {} has {} labels", data.source, with_commas(data.rows()),
                labels_name, with_commas(labels.values.size()));
  }
  data.labels = std::move(labels);
}

}  // namespace schuss
