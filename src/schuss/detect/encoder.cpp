#include "schuss/detect/encoder.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "schuss/base/text.h"
#include "schuss/kernels/flows.h"
#include "schuss/kernels/multiply.h"

namespace schuss::detect {
namespace {

constexpr float kLargestFeature = 16;

// A port that went through a spreadsheet may be written 80.0.
std::string loose_form(std::string_view text) {
  if (text.ends_with(".0") && to_number(text)) text.remove_suffix(2);
  return loose_spelling(as_utf8(text));
}

}  // namespace

std::uint32_t Vocabulary::find(std::string_view text) const {
  if (const auto found = codes_.find(text); found != codes_.end()) return found->second;
  const auto found = loose_codes_.find(loose_form(text));
  return found == loose_codes_.end() ? 0 : found->second;
}

std::uint32_t Vocabulary::add(std::string_view text) {
  if (const auto found = codes_.find(text); found != codes_.end()) return found->second;
  const auto code = static_cast<std::uint32_t>(size());
  values_.push_back(as_utf8(text));
  codes_.emplace(text, code);
  loose_codes_.emplace(loose_form(text), code);
  return code;
}

float plain_number(double number) {
  return std::isnan(number) ? -1 : static_cast<float>(std::clamp(number, -1e30, 1e30));
}

void Tile::multiply(const Buffer<float>& weights, const Buffer<float>& bias, float* out) const {
  const std::size_t outputs = bias.size();
  kernels::sum_picked_rows({rows, outputs}, bias.data(), weights.data(), hot.data(), category_count,
                           out);
  if (number_count == 0) return;
  kernels::multiply({rows,
                     outputs,
                     number_count,
                     {numbers.data(), number_count},
                     {weights.data(), outputs},
                     {out, outputs},
                     true});
}

void Tile::write_features(std::size_t row, std::span<float> out) const {
  float* const rest = std::copy_n(numbers.data() + row * number_count, number_count, out.data());
  std::fill(rest, out.data() + out.size(), 0.0F);
  for (std::size_t i = 0; i < category_count; ++i) out[hot[row * category_count + i]] = 1;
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

double FlowEncoder::original(std::size_t number, float feature) const {
  const double damped = double{feature} / scales[number] + centres[number];
  // What is left of 0 after rounding to floats.
  if (std::abs(damped) < 1e-5 * (std::abs(centres[number]) + 1 / scales[number])) return 0;
  return std::copysign(std::expm1(std::min(std::abs(damped), 700.0)), damped);
}

void FlowEncoder::read(const FlowBlock& block, FlowValues& out) const {
  out.rows = block.rows();
  out.numbers.resize(out.rows * block.number_count);
  std::transform(block.numbers_of(0), block.numbers_of(out.rows), out.numbers.begin(),
                 [](double number) { return plain_number(number); });
  out.codes.resize(out.rows * vocabularies.size());
  for (std::size_t i = 0; i < vocabularies.size(); ++i) {
    // A category's values are short and repeat, so most are found here without being hashed.
    struct Recent {
      std::string_view text;
      std::uint32_t code;
    };
    std::array<Recent, 256> recent;
    recent.fill({"", vocabularies[i].find("")});
    for (std::size_t row = 0; row < out.rows; ++row) {
      const std::string_view text = block.texts_of(row)[kRoles + i];
      const std::size_t place =
          text.empty() ? 0 : 31 * (text.front() + 7 * text.size()) + text.back();
      Recent& known = recent[place % recent.size()];
      if (known.text != text) known = {text, vocabularies[i].find(text)};
      out.codes[row * vocabularies.size() + i] = known.code;
    }
  }
}

void FlowEncoder::encode(const FlowValues& flows, std::size_t first, Tile& out) const {
  out.rows = std::min(Tile::kRows, flows.rows - first);
  out.number_count = centres.size();
  out.category_count = vocabularies.size();
  kernels::log_scale_columns(
      {out.rows, out.number_count}, flows.numbers.data() + first * out.number_count, centres.data(),
      scales.data(), kLargestFeature, room_for(out.numbers, Tile::kRows * out.number_count));
  out.hot.resize(out.rows * out.category_count);
  const std::uint32_t* code = flows.codes.data() + first * out.category_count;
  for (auto hot = out.hot.begin(); hot != out.hot.end();) {
    std::size_t start = out.number_count;
    for (const Vocabulary& words : vocabularies) {
      *hot++ = static_cast<std::uint32_t>(std::exchange(start, start + words.size())) + *code++;
    }
  }
}

}  // namespace schuss::detect
