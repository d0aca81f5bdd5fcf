// What there is to tell of data that is seen a part at a time.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "schuss/data/dataset.h"

namespace schuss {

/// Names the rows as those from `first` on in their source, so that messages count within them.
Dataset named_part(Dataset part, std::size_t first);

/// Keeps the first notice of each kind, and counts those that differ only in numbers and examples.
class Notices {
 public:
  void add(const std::vector<std::string>& notices);
  std::vector<std::string> lines() const;

 private:
  struct Kind {
    std::string key;
    std::string first;
    std::size_t count;
  };
  std::vector<Kind> kinds_;
};

}  // namespace schuss
