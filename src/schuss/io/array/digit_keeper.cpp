#include "schuss/io/array/digit_keeper.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "schuss/data/columns.h"
#include "schuss/io/blurred_columns.h"
#include "schuss/kernels/checks.h"

namespace schuss {
namespace {

constexpr std::size_t kSmallMatrixValues = 1 << 22;

// The kernel is the quicker, but cannot see past a missing value.
bool has_large_value(std::span<const float> values) {
  return !(kernels::largest_magnitude(values.data(), values.size()) < kLargestWholeFloat) &&
         any_beyond(values, kLargestWholeFloat - 1);
}

}  // namespace

DigitKeeper::DigitKeeper(const StoredArray& array)
    : array_(array),
      count_(checked_value_count(array)),
      keeps_all_(count_ <= kSmallMatrixValues && !array.is_piece) {}

std::size_t DigitKeeper::first_block() const {
  return array_.column_major ? 0 : kTellingRows * array_.shape[1];
}

void DigitKeeper::take(const std::byte* stored, std::span<const float> before,
                       std::span<const float> block) {
  keeps_all_ = keeps_all_ || starts_blurred_column(stored, before.size(), block.size());
  if (doubles_.empty()) {
    if (!keeps_all_ && !has_large_value(block)) return;
    doubles_ = Buffer<double>(count_);
    std::ranges::copy(before, doubles_.begin());
  }
  const auto own = std::span(doubles_).subspan(before.size(), block.size());
  convert_numbers(array_.type, stored, own);
  if (keeps_all_) return;
  // A value's digits must not depend on whether a large one came before it in the same piece.
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (std::abs(block[i]) < kLargestWholeFloat) own[i] = block[i];
  }
}

bool DigitKeeper::starts_blurred_column(const std::byte* stored, std::size_t first,
                                        std::size_t count) const {
  const std::size_t rows = array_.shape[0];
  const std::size_t across = array_.column_major ? rows : 1;
  const std::size_t down = array_.column_major ? 1 : array_.shape[1];
  std::array<double, kTellingRows> values{};
  for (std::size_t column = first / across; column < array_.shape[1]; ++column) {
    // A column that began in the block before is judged again, as that may have had little of it.
    std::size_t place = std::max(column * across, first);
    if (place >= first + count) break;
    const std::size_t end = std::min(first + count, column * across + rows * down);
    std::size_t taken = 0;
    for (; taken < values.size() && place < end; place += down) {
      convert_numbers(array_.type, stored + (place - first) * array_.type.bytes,
                      std::span(values).subspan(taken++, 1));
    }
    if (is_blurred_by_floats(std::span(values).first(taken), Constants::kLarge)) return true;
  }
  return false;
}

}  // namespace schuss
