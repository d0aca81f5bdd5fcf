#include "schuss/io/read.h"

#include "schuss/io/idx.h"
#include "schuss/io/input.h"

namespace schuss {

Dataset read_dataset(std::span<const std::string> paths, const ReadOptions& /*options*/,
                     ThreadPool& /*pool*/, const FileLayout* /*trained*/) {
  if (paths.empty()) throw UsageError("no data file was given");
  Input input(paths.front());
  if (is_idx(input.peek(4))) return read_idx(input, paths.front());
  throw Error("{} is not in a format that schuss reads", input.name());
}

}  // namespace schuss
