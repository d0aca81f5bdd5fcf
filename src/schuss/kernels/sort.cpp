#include "schuss/kernels/sort.h"

#include <hwy/contrib/sort/vqsort.h>

namespace schuss::kernels {

void sort(std::span<float> values) {
  hwy::Sorter()(values.data(), values.size(), hwy::SortAscending());
}

}  // namespace schuss::kernels
