#pragma once

#include <memory>

#include "schuss/base/communicator.h"
#include "schuss/data/population.h"
#include "schuss/stream/row_store.h"

namespace schuss {

/// The rows that the ranks have stored, of which `own` are this rank's. `ranks` must outlive it.
Population stored_population(std::shared_ptr<const RowStore> own, Communicator& ranks);

}  // namespace schuss
