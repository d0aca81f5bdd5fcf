// Ports, as logs and spreadsheets write them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace schuss::detect {

/// The ports below it are well known, and clients do not pick them.
inline constexpr unsigned kFirstUserPort = 1024;

/// How one file writes its ports. A port is whole, so 50.051 and 50,051 can only be 50051.
/// But 8.000 may be 8 or 8000, and 8.08 may be what a data frame made of 8.080, or an ICMP type and
/// code.
class PortSpelling {
 public:
  /// Takes the first values of a column of ports.
  void learn(std::span<const std::string> values);

  /// The port, if the text has it with a separator of thousands or with decimals.
  std::optional<std::uint16_t> respelt(std::string_view text) const;

 private:
  bool has_groups_ = false;
  bool has_decimals_ = false;
};

/// 0 if it is none, as for a protocol without ports.
std::uint16_t port_in(std::string_view text);

}  // namespace schuss::detect
