// What all bindings share. module.cpp says how to add some.
//
// An Error that leaves a bound function becomes schuss.Error, which is a ValueError. A Python
// exception in a callback passes through the library, and comes out as it was raised.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "schuss/base/buffer.h"
#include "schuss/base/json.h"
#include "schuss/base/option.h"
#include "schuss/base/thread_pool.h"

namespace schuss::python {

namespace nb = nanobind;

/// A constant of this type has its function called when the module is imported.
struct Feature {
  using Bind = void (*)(nb::module_&);
  explicit Feature(Bind bind);
};

/// One of the pools that the module keeps between calls, so that short calls start no threads.
/// Calls that overlap get a pool each, and a forked child gets new ones. Make and destroy it with
/// the GIL held.
class BorrowedPool {
 public:
  /// 0 is every core, or OMP_NUM_THREADS. Below 0 it counts back from every core, as n_jobs does.
  explicit BorrowedPool(int threads);
  ~BorrowedPool();

  ThreadPool& operator*() const { return *pool_; }

 private:
  std::unique_ptr<ThreadPool> pool_;
};

/// Lets go of the GIL while it lives. A daemon thread that outlasts the interpreter sleeps at the
/// end of it, where Python would otherwise unwind its stack and abort the process.
class ReleasedGil {
 public:
  ReleasedGil() : state_(PyEval_SaveThread()) {}
  ~ReleasedGil();
  ReleasedGil(const ReleasedGil&) = delete;

 private:
  PyThreadState* state_;
};

/// Returns `work(pool)`, and lets other Python threads run meanwhile.
template <class Work>
auto without_gil(int threads, const Work& work) {
  const BorrowedPool pool(threads);
  const ReleasedGil released;
  return work(*pool);
}

/// Below so many rows times weights, getting the GIL back could take far longer than the work.
inline constexpr std::size_t kLittleWork = 1 << 16;

/// Throws KeyboardInterrupt after Ctrl-C. Long work calls it several times a second, on the thread
/// that came from Python, with the GIL or without.
void check_signals();

/// The same, as an on_progress observer.
inline constexpr auto kUntilInterrupted = [](const auto&... /*progress*/) {
  check_signals();
  return true;
};

/// Issues each as a warning of the class schuss.Notice, with the GIL or without.
void warn(std::span<const std::string> notices);

/// Keyword arguments as the command line would write them. Those that are None are left out.
std::map<std::string, std::string> option_values(const nb::dict& given);
/// Sets options by keyword, as in batch_size=64. Throws UsageError for a name that no group has.
void set_options(const std::vector<OptionGroup>& groups, const nb::dict& given);

/// A string's own UTF-8, which lasts as long as the string does.
inline std::string_view utf8_of(nb::handle text) {
  Py_ssize_t size = 0;
  const char* start = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (start == nullptr) throw nb::python_error();
  return {start, static_cast<std::size_t>(size)};
}

/// Bytes that are not UTF-8 become U+FFFD.
nb::str to_str(std::string_view text);
/// As dictionaries, lists and numbers.
nb::object to_python(const Json& json);

/// An argument that is any array of one dimension. Other types and strides are converted.
template <class T>
using Vector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// Shares the memory of a contiguous array, or a run of its values, and keeps it alive.
template <class T, class... Traits>
Array<T> share(const nb::ndarray<Traits...>& array, std::size_t first = 0,
               std::size_t count = std::dynamic_extent) {
  return {std::span(reinterpret_cast<const T*>(array.data()), array.size()).subspan(first, count),
          std::make_shared<nb::ndarray<Traits...>>(array)};
}

/// Gives the values to a new NumPy array, without a copy.
template <class T>
nb::object to_numpy(Buffer<T> values, const std::vector<std::size_t>& shape) {
  auto* owned = new Buffer<T>(std::move(values));
  const nb::capsule owner(owned, [](void* kept) noexcept { delete static_cast<Buffer<T>*>(kept); });
  return nb::cast(nb::ndarray<nb::numpy, T>(owned->data(), shape.size(), shape.data(), owner));
}

/// A copy of contiguous values, as a NumPy array of one dimension.
template <class Range>
nb::object to_numpy(const Range& values) {
  using T = std::remove_cvref_t<decltype(*values.data())>;
  return to_numpy(Buffer<T>(std::span<const T>(values)), {values.size()});
}

}  // namespace schuss::python
