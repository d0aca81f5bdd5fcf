#include "schuss/base/random.h"

#include <Random123/philox.h>

#include <cmath>
#include <numbers>

namespace schuss {

Random::Random(std::uint64_t seed, Purpose purpose, std::uint64_t position, std::uint32_t part)
    : key_{seed, static_cast<std::uint64_t>(purpose)}, counter_{0, position, part, 0} {}

double Random::normal() {  // Box and Muller.
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

void Random::refill() {
  const auto words = r123::Philox4x64_R<7>()({{counter_[0], counter_[1], counter_[2], counter_[3]}},
                                             {{key_[0], key_[1]}});
  for (std::size_t i = 0; i < 4; ++i) {
    block_[2 * i] = static_cast<std::uint32_t>(words[i]);
    block_[2 * i + 1] = static_cast<std::uint32_t>(words[i] >> 32);
  }
  ++counter_[0];
  used_ = 0;
}

}  // namespace schuss
