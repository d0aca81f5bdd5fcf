#include "schuss/stream/notices.h"

#include <fmt/core.h>

#include <algorithm>

#include "schuss/base/text.h"

namespace schuss {

Dataset named_part(Dataset part, std::size_t first) {
  part.source +=
      fmt::format(" (rows {} to {})", with_commas(first + 1), with_commas(first + part.rows()));
  return part;
}

void Notices::add(const std::vector<std::string>& notices) {
  for (const std::string& notice : notices) {
    std::string key;
    bool quoted = false;  // A column's name keeps its digits.
    for (const char c : std::string_view(notice).substr(0, notice.find("such as"))) {
      quoted ^= c == '\'';
      if (quoted || (c != ',' && (c < '0' || c > '9'))) key += c;
    }
    const auto kind = std::ranges::find(kinds_, key, &Kind::key);
    if (kind != kinds_.end()) {
      ++kind->count;
    } else {
      kinds_.push_back({std::move(key), notice, 1});
    }
  }
}

std::vector<std::string> Notices::lines() const {
  std::vector<std::string> lines;
  for (const Kind& kind : kinds_) {
    lines.push_back(kind.count == 1
                        ? kind.first
                        : fmt::format("{}; likewise in {} more part{}", kind.first,
                                      with_commas(kind.count - 1), kind.count > 2 ? "s" : ""));
  }
  return lines;
}

}  // namespace schuss
