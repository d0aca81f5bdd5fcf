#include "schuss/io/array_data.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "schuss/base/error.h"
#include "schuss/base/limits.h"
#include "schuss/base/text.h"

namespace schuss {
namespace {

std::string shape_text(const StoredArray& array) {
  return fmt::format("{}", fmt::join(array.shape, " x "));
}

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

template <class T>
Array<T> read_array_values(const StoredArray& array) {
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
    std::vector<std::byte> stored(kBlockValues * array.type.bytes);
    for (std::size_t first = 0; first < values.size(); first += kBlockValues) {
      const auto block =
          std::span(values).subspan(first, std::min(kBlockValues, values.size() - first));
      fill(std::span(stored).first(block.size() * array.type.bytes), first);
      convert_numbers(array.type, stored.data(), block);
      const auto bad =
          std::find_if(block.begin(), block.end(), [](T x) { return !std::isfinite(x); });
      if (bad != block.end()) {
        throw Error("{}, row {}: the value {} is not a finite number", array.name,
                    (first + (bad - block.begin())) / row_size + 1, *bad);
      }
    }
  } else {
    fill(std::as_writable_bytes(std::span(values)), 0);
  }
  if (std::byte extra{}; array.read({&extra, 1}) > 0) {
    throw Error("{} is damaged: it has more data than its header's shape of {}", array.name,
                shape_text(array));
  }
  return values;
}

}  // namespace

Dataset read_array_features(const StoredArray& array) {
  const std::vector<std::size_t>& n = array.shape;
  if (n.size() < 2 || n.size() > 4) {
    throw Error("{} has the shape {}, but data must be shaped N x H x W, N x C x H x W or N x D{}",
                array.name, shape_text(array), n.size() == 1 ? "; is it a file of labels?" : "");
  }
  Dataset data = {.source = array.name};
  if (n.size() == 2) {
    data.features = DenseMatrix{n[0], n[1], read_array_values<float>(array)};
    return data;
  }
  Images images = {n[0], n.size() == 3 ? Shape{1, n[1], n[2]} : Shape{n[1], n[2], n[3]}};
  if (array.type.is_byte()) {
    images.pixels = read_array_values<std::uint8_t>(array);
  } else {
    images.pixels = read_array_values<float>(array);
  }
  data.features = std::move(images);
  return data;
}

Labels read_array_labels(const StoredArray& array) {
  if (array.shape.size() != 1 && (array.shape.size() != 2 || array.shape[1] != 1)) {
    throw Error("{} has the shape {}, but labels must be one value for each row", array.name,
                shape_text(array));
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
