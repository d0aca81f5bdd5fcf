#include "schuss/detect/alerts/allow_list.h"

#include <arpa/inet.h>

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/io/text/text_lines.h"
#include "schuss/io/text/text_sample.h"

namespace schuss::detect {
namespace {

constexpr std::size_t kMostRuleBytes = std::size_t{1} << 24;

bool is_keyword(const std::string& word) {
  return word == "from" || word == "to" || word == "port" || word == "kind";
}

// Such as 10.0.0.x.
bool is_nearly_ipv4(std::string_view text) {
  const std::vector<std::string> parts = split(text, '.');
  const auto is_number = [](const std::string& part) { return to_unsigned(part).has_value(); };
  return parts.size() == 4 && std::ranges::count_if(parts, is_number) >= 3;
}

// A word that ends in a comma goes on in the next, and one in double quotes may have spaces.
std::vector<std::string> words_of(const std::string& line) {
  std::vector<std::string> words;
  std::istringstream stream(lower_case(line));
  for (std::string word; stream >> std::quoted(word) && !word.starts_with('#');) {
    if (words.empty() || !words.back().ends_with(',')) words.emplace_back();
    words.back() += word;
  }
  return words;
}

}  // namespace

AllowList::Hosts AllowList::Hosts::one(std::string_view text) {
  const std::string name = lower_case(text);
  Address address;
  const std::string mapped = name.find(':') == name.npos ? "::ffff:" + name : name;
  if (inet_pton(AF_INET6, mapped.c_str(), address.data()) == 1 &&
      name.find_first_of(".:") != name.npos) {
    return {.address = address};
  }
  return {.name = name};
}

AllowList::Hosts AllowList::Hosts::parse(std::string_view text) {
  const std::size_t slash = text.find('/');
  Hosts hosts = one(text.substr(0, slash));
  const unsigned width = text.find(':') == text.npos ? 32 : 128;
  const std::optional<std::uint64_t> bits =
      slash == text.npos ? width : to_unsigned(text.substr(slash + 1));
  if (hosts.address && bits && *bits <= width) {
    hosts.bits = 128 - width + *bits;
    return hosts;
  }
  // A slip in an address must not pass for a name that never matches.
  const bool is_mac = text.size() == 17 && std::ranges::count(text, ':') == 5;
  const bool is_plain = std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
  const bool is_name = is_plain && text.find_first_of("/:*;#'\"[]<>()|\\") == text.npos &&
                       text.find_first_not_of("0123456789.-") != text.npos && !is_nearly_ipv4(text);
  if (text == "any" || text == "all")
    throw Error("{} is no host; for every host, leave out that from or to", quote(text));
  if (!is_mac && !is_name) {
    throw Error("{} is not an address, a network such as 10.0.0.0/8, or a host's name",
                quote(text));
  }
  return hosts;
}

bool AllowList::Hosts::contains(const Hosts& host) const {
  if (!address || !host.address) return !address && name == host.name;
  const std::size_t whole = bits / 8;
  return std::equal(address->begin(), address->begin() + whole, host.address->begin()) &&
         (bits % 8 == 0 || ((*address)[whole] ^ (*host.address)[whole]) >> (8 - bits % 8) == 0);
}

AllowList::Ports AllowList::Ports::parse(std::string_view text) {
  const std::size_t dash = text.find('-');
  const auto first = to_unsigned(text.substr(0, dash));
  const auto last = dash == text.npos ? first : to_unsigned(text.substr(dash + 1));
  if (!first || !last || *first > *last || *last > UINT16_MAX) {
    throw Error("{} is not a port, or a range such as 8000-8100", quote(text));
  }
  return {*first, *last};
}

AllowList::Rule AllowList::parse_rule(const std::string& line,
                                      const std::vector<std::string>& kinds) {
  Rule rule;
  const std::vector<std::string> words = words_of(line);
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string key = is_keyword(*word) ? *word++ : "";
    if (word == words.end() || is_keyword(*word)) throw Error("{} needs a value", quote(key));
    if (key.empty() && word != words.begin()) {
      throw Error("{} is none of from, to, port and kind", quote(*word));
    }
    for (const std::string& item : split(*word, ',')) {
      if (key == "port") {
        rule.ports.push_back(Ports::parse(item));
      } else if (key == "kind") {
        const auto kind = std::ranges::find(kinds, item, lower_case);
        if (kind == kinds.end()) {
          throw Error("{} is none of the kinds {}", quote(item), printable(join(kinds, ", ")));
        }
        rule.kinds.push_back(*kind);
      } else {
        (key == "from" ? rule.from
         : key == "to" ? rule.to
                       : rule.either)
            .push_back(Hosts::parse(item));
      }
    }
  }
  return rule;
}

AllowList::AllowList(const std::string& path, const std::vector<std::string>& kinds) {
  Input input(path);
  decode_text(input, std::nullopt);
  std::string_view lines = input.peek(kMostRuleBytes + 1);
  if (lines.size() > kMostRuleBytes) throw Error("{} is too long for --allow", input.name());
  if (lines.starts_with(kByteOrderMark)) lines.remove_prefix(kByteOrderMark.size());
  for (std::size_t number = 1; !lines.empty(); ++number) {
    const std::string line(trim(pop_line(lines)));
    try {
      if (!words_of(line).empty()) rules_.push_back(parse_rule(line, kinds));
    } catch (const Error& error) {
      throw Error("{}, line {}: {}", input.name(), number, error.what());
    }
  }
}

bool AllowList::allows(const Flow& flow) const {
  if (rules_.empty()) return false;
  const Hosts source = Hosts::one(flow.source);
  const Hosts destination = Hosts::one(flow.destination);
  const std::optional<double> port = to_number(flow.port);
  const auto matches = [](const auto& list, const auto& test) {
    return list.empty() || std::ranges::any_of(list, test);
  };
  const auto has_source = [&](const Hosts& hosts) { return hosts.contains(source); };
  const auto has_destination = [&](const Hosts& hosts) { return hosts.contains(destination); };
  const auto has_port = [&](Ports ports) { return port >= ports.first && port <= ports.last; };
  const auto is_kind = [&](const std::string& kind) { return kind == flow.kind; };
  return std::ranges::any_of(rules_, [&](const Rule& rule) {
    return matches(rule.from, has_source) && matches(rule.to, has_destination) &&
           (matches(rule.either, has_source) || matches(rule.either, has_destination)) &&
           matches(rule.ports, has_port) && matches(rule.kinds, is_kind);
  });
}

}  // namespace schuss::detect
