// The frozen layers of a pretrained network, as those who read and preprocess data see them.
//
// Images pass through them once, a block at a time, and a data set then holds only what came out:
// float Images, of one pixel if they are pooled features. Its layout names the Extractor, and so
// does that of a model which was trained on it.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "schuss/base/thread_pool.h"
#include "schuss/data/dataset.h"

namespace schuss {

/// How a picture of any size becomes an image of `shape`. It keeps its aspect ratio, and is scaled
/// so that its middle, which is cut out, has this `share` of its shorter side.
struct Crop {
  Shape shape;
  double share = 1;
  bool is_bilinear = false;  ///< Otherwise the filter is bicubic.
};

class Extractor {
 public:
  /// So many images at a time keep many threads busy, and take little memory.
  static constexpr std::size_t kBlockImages = 256;

  /// Training may take features of less precision, which come sooner.
  enum class Use { kTraining, kScoring };

  virtual ~Extractor() = default;

  virtual Crop input() const = 0;
  virtual Shape output() const = 0;
  /// A line for a model's summary.
  virtual std::string summary() const = 0;

  /// Takes grey or colour images of any size. It calls `on_block`, if there is one, with the number
  /// that are done. Throws Error with the reason alone if they are no pictures.
  virtual Images apply(const Images& images, Use use, ThreadPool& pool,
                       const std::function<void(std::size_t)>& on_block) const = 0;
};

/// The data with its images put through `extractor`.
Dataset extracted(Dataset data, std::shared_ptr<const Extractor> extractor, Extractor::Use use,
                  ThreadPool& pool, const std::function<void(std::size_t done)>& on_block = {});

}  // namespace schuss
