#include "schuss/base/memory.h"

#include <cmath>

#include "schuss/base/text.h"

namespace schuss {
namespace {

constexpr std::string_view kSizeUnits = "kmgt";

std::optional<std::uint64_t> parse_memory_size(std::string_view written) {
  std::string text = lower_case(written);
  if (text.ends_with('b')) text.resize(text.size() - (text.ends_with("ib") ? 2 : 1));
  const std::size_t unit = text.empty() ? std::string::npos : kSizeUnits.find(text.back());
  if (unit != std::string::npos) text.pop_back();
  const double bytes =
      std::ldexp(to_number(trim(text)).value_or(0), 10 * static_cast<int>(unit + 1));
  return bytes >= 0x1p20 && bytes < 0x1p60 ? std::optional<std::uint64_t>(bytes) : std::nullopt;
}

}  // namespace

Syntax<std::uint64_t> memory_size_syntax() {
  return {"SIZE", "a size of 1M or more, such as 256M or 8G", parse_memory_size, memory_size_text};
}

std::string memory_size_text(std::uint64_t bytes) {
  auto size = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; size >= 1000 && unit + 1 < kSizeUnits.size(); ++unit) size /= 1024;
  return fmt::format("{:.3g}{}", size, "KMGT"[unit]);
}

}  // namespace schuss
