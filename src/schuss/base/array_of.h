#pragma once

#include <memory>
#include <vector>

#include "schuss/base/buffer.h"

namespace schuss {

/// Takes over the vector's memory.
template <class T>
Array<T> array_of(std::vector<T>&& values) {
  auto owner = std::make_shared<const std::vector<T>>(std::move(values));
  return {*owner, owner};
}

}  // namespace schuss
