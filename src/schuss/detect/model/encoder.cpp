#include "schuss/detect/model/encoder.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>

#include "schuss/io/appender.h"

namespace schuss::detect {
namespace {

constexpr float kLargestFeature = 16;
constexpr int kRecentBits = 11;

template <class Word>
std::pair<std::uint64_t, std::uint64_t> words_at_ends(std::string_view text) {
  Word head;
  Word tail;
  std::memcpy(&head, text.data(), sizeof head);
  std::memcpy(&tail, text.data() + text.size() - sizeof tail, sizeof tail);
  return {head, tail};
}

// Together they hold every byte of a text of up to 16.
std::pair<std::uint64_t, std::uint64_t> ends_of(std::string_view text) {
  if (text.size() >= 8) return words_at_ends<std::uint64_t>(text);
  if (text.size() >= 4) return words_at_ends<std::uint32_t>(text);
  if (text.size() >= 2) return words_at_ends<std::uint16_t>(text);
  return {text.empty() ? 0 : text[0], 0};
}

}  // namespace

void plain_numbers(std::span<const double> numbers, float* out) {
  kernels::narrow_to_floats(numbers, 1e30F, kMissingNumber, out);
}

void Tile::apply(const kernels::Polynomials& polynomials, float* out) const {
  kernels::apply_polynomials(polynomials, {round_up(rows, kernels::kFlowsInGroup), number_count},
                             numbers.data(), hot.data(), category_count, out);
}

void Tile::write_features(std::size_t row, std::span<float> out) const {
  float* const rest = std::copy_n(numbers_of(row), number_count, out.data());
  std::fill(rest, out.data() + out.size(), 0.0F);
  for (const std::uint32_t feature : hot_of(row)) out[feature] = 1;
}

// A quarter of the range is a floor on the unit, or a count that is nearly always 0 would outweigh
// all other fields whenever it is not.
void FlowEncoder::learn_scaling(const FlowValues& benign, std::size_t number_count) {
  centres.assign(number_count, 0);
  scales.assign(number_count, 1);
  if (number_count == 0) return;
  Buffer<float> logs(benign.numbers.size());
  kernels::log_scale_columns({benign.rows, number_count}, benign.numbers.data(), centres.data(),
                             scales.data(), HUGE_VALF, logs.data());
  struct Moments {
    double sum = 0;
    double squares = 0;
    float least = HUGE_VALF;
    float greatest = -HUGE_VALF;
  };
  std::vector<Moments> columns(number_count);
  for (const float* x = logs.begin(); x < logs.end();) {
    for (Moments& column : columns) {
      column = {column.sum + *x, column.squares + double{*x} * *x, std::min(column.least, *x),
                std::max(column.greatest, *x)};
      ++x;
    }
  }
  for (std::size_t i = 0; i < number_count; ++i) {
    const auto& [sum, squares, least, greatest] = columns[i];
    const auto count = static_cast<double>(benign.rows);
    const double mean = sum / count;
    const double deviation = std::sqrt(std::max(0.0, squares / count - mean * mean));
    const double range = greatest - least > 1e-12 ? greatest - least : std::numbers::ln2;
    centres[i] = static_cast<float>(mean);
    scales[i] = static_cast<float>(1 / std::max(deviation, range / 4));
  }
}

std::size_t FlowEncoder::width() const { return field_starts().back(); }

std::vector<std::size_t> FlowEncoder::field_starts() const {
  std::vector<std::size_t> starts = {0};
  while (starts.size() <= centres.size()) starts.push_back(starts.size());
  for (const Vocabulary& words : vocabularies) starts.push_back(starts.back() + words.size());
  return starts;
}

// An origin far from the centre would cost precision.
std::vector<float> FlowEncoder::origins() const {
  std::vector<float> result(centres.size());
  for (std::size_t i = 0; i < result.size(); ++i) {
    const float of_zero = -centres[i] * scales[i];
    result[i] = std::abs(of_zero) <= 1 ? of_zero : 0;
  }
  return result;
}

double FlowEncoder::original(std::size_t number, float feature) const {
  const double damped = double{feature} / scales[number] + centres[number];
  // What is left of 0 after rounding to floats.
  if (std::abs(damped) < 1e-5 * (std::abs(centres[number]) + 1 / scales[number])) return 0;
  return std::copysign(std::expm1(std::min(std::abs(damped), 700.0)), damped);
}

void FlowEncoder::encode(const FlowValues& flows, std::size_t first, Tile& out) const {
  out.rows = std::min(Tile::kRows, flows.rows - first);
  out.number_count = centres.size();
  out.category_count = vocabularies.size();
  kernels::log_scale_columns(
      {out.rows, out.number_count}, flows.numbers.data() + first * out.number_count, centres.data(),
      scales.data(), kLargestFeature, room_for(out.numbers, Tile::kRows * out.number_count));
  out.hot.resize(Tile::kRows * out.category_count);
  const std::uint32_t* const codes = flows.codes.data() + first * out.category_count;
  auto start = static_cast<std::uint32_t>(out.number_count);
  for (std::size_t category = 0; category < out.category_count; ++category) {
    for (std::size_t i = category; i < out.rows * out.category_count; i += out.category_count) {
      out.hot[i] = start + codes[i];
    }
    start += vocabularies[category].size();
  }
}

BlockCoder::BlockCoder(std::span<const Vocabulary> vocabularies)
    : vocabularies_(vocabularies), recent_(std::size_t{1} << kRecentBits) {}

inline std::uint32_t BlockCoder::code_of(std::size_t category, std::string_view text) {
  constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15;  // Fibonacci hashing.
  if (text.size() > 16) return vocabularies_[category].find(text);
  const auto [head, tail] = ends_of(text);
  const auto tag = static_cast<std::uint32_t>(32 * (category + 1) + text.size());
  Recent& known = recent_[((head + tag) * kOdd + tail) * kOdd >> (64 - kRecentBits)];
  if (known.head != head || known.tail != tail || known.tag != tag) [[unlikely]] {
    known = {head, tail, tag, vocabularies_[category].find(text)};
  }
  return known.code;
}

const FlowValues& BlockCoder::values_of(const FlowBlock& block) {
  const std::size_t categories = vocabularies_.size();
  values_.rows = block.rows();
  values_.numbers.resize(values_.rows * block.number_count);
  plain_numbers({block.numbers_of(0), values_.numbers.size()}, values_.numbers.data());
  values_.codes.resize(values_.rows * categories);
  std::uint32_t* code = values_.codes.data();
  for (std::size_t row = 0; row < values_.rows; ++row) {
    const std::string_view* const texts = block.texts_of(row) + kRoles;
    for (std::size_t i = 0; i < categories; ++i) *code++ = code_of(i, texts[i]);
  }
  return values_;
}

}  // namespace schuss::detect
