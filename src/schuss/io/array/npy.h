// NumPy's .npy: a signature, a Python dictionary that gives the type, order and shape, and values.
#pragma once

#include <string_view>

#include "schuss/io/array/array_data.h"
#include "schuss/io/file/input.h"

namespace schuss {

/// Whether a file that starts with these six bytes is .npy.
bool is_npy(std::string_view start);

/// Leaves `input`, which must outlive the array, at the first value. Pickled objects are refused.
StoredArray read_npy_header(Input& input);

}  // namespace schuss
