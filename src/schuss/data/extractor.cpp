#include "schuss/data/extractor.h"

#include "schuss/base/error.h"

namespace schuss {

Dataset extracted(Dataset data, std::shared_ptr<const Extractor> extractor, Extractor::Use use,
                  ThreadPool& pool, const std::function<void(std::size_t)>& on_block) {
  try {
    const auto* images = std::get_if<Images>(&data.features);
    if (images == nullptr) {
      throw Error("it holds no images{}",
                  std::holds_alternative<Table>(data.features)
                      ? "; if it lists pictures, give their folder as the data and it as --labels, "
                        "or in Python its column of paths as X"
                      : "; an array of them is shaped N,H,W or N,H,W,C");
    }
    data.features = extractor->apply(*images, use, pool, on_block);
  } catch (const Error& error) {
    throw Error("a pretrained network cannot take {}: {}", data.source, error.what());
  }
  data.layout.images = ImageStyle{extractor->input().shape};
  data.layout.extractor = std::move(extractor);
  return data;
}

}  // namespace schuss
