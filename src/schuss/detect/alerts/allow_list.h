// Hosts and services whose flows raise no alert.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace schuss::detect {

class AllowList {
 public:
  struct Flow {
    std::string_view source;
    std::string_view destination;
    std::string_view port;
    std::string_view kind;
  };

  AllowList() = default;
  /// Each line is a rule, as in "from 10.0.0.0/8 to 192.0.2.1 port 80,443 kind beacon", whose kind
  /// is one of `kinds`. Throws Error, with the file, the line and the word.
  AllowList(const std::string& path, const std::vector<std::string>& kinds);

  bool allows(const Flow& flow) const;

 private:
  using Address = std::array<std::uint8_t, 16>;  // IPv4 is mapped into IPv6.

  // A network, or else a name. A flow's host is a network of one address.
  struct Hosts {
    std::optional<Address> address;
    unsigned bits = 128;
    std::string name;

    static Hosts one(std::string_view text);
    static Hosts parse(std::string_view text);
    bool contains(const Hosts& host) const;
  };
  struct Ports {
    std::uint64_t first;
    std::uint64_t last;

    static Ports parse(std::string_view text);
  };
  // An empty list matches any flow.
  struct Rule {
    std::vector<Hosts> either;
    std::vector<Hosts> from;
    std::vector<Hosts> to;
    std::vector<Ports> ports;
    std::vector<std::string> kinds;
  };

  static Rule parse_rule(const std::string& line, const std::vector<std::string>& kinds);

  std::vector<Rule> rules_;
};

}  // namespace schuss::detect
