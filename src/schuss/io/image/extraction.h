// Reading images through a pretrained network, so that only a block of them is ever in memory.
#pragma once

#include <functional>
#include <memory>

#include "schuss/data/extractor.h"
#include "schuss/io/pieces.h"
#include "schuss/io/read_options.h"

namespace schuss {

/// `read` is a reader of images that come in pieces. What the extractor makes of them goes to
/// `pieces` in turn, if there are any and it outgrows them.
Dataset read_extracted(const std::function<Dataset(Pieces&)>& read,
                       const std::shared_ptr<const Extractor>& extractor, Extractor::Use use,
                       const ReadOptions& options, ThreadPool& pool, Pieces* pieces);

}  // namespace schuss
