// The first step of every pass: fetching a group's rows, scaled and perhaps altered at random.
#pragma once

#include "schuss/models/net/program.h"

namespace schuss::net {

struct Augmentation {
  std::size_t shift = 0;       ///< The most pixels that an image moves each way. Its edges repeat.
  double flip = 0;             ///< The share of the epochs in which it is mirrored, evenly spaced.
  std::size_t epoch_rows = 0;  ///< With 0, it is as if each row were an epoch.
};

/// With `flattened`, images stay in the order of their files, which is that of a `flatten` layer.
Value emit_input(Program& program, Shape shape, bool flattened, Augmentation augmentation);

}  // namespace schuss::net
