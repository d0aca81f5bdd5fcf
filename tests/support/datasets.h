#pragma once

#include "schuss/io/read.h"
#include "support/testing.h"

namespace schuss {

/// What read_dataset makes of a file with this text.
inline Dataset dataset_from(std::string_view text, const ReadOptions& options = {},
                            const FileLayout* trained = nullptr) {
  const TemporaryFolder folder;
  const std::string path = folder.write("data", text);
  ThreadPool pool(3);
  return read_dataset({&path, 1}, options, pool, trained);
}

}  // namespace schuss
