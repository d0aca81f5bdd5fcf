// schuss._core, the extension module under the Python package.
//
// A feature adds one file to this folder. The build finds it, and it registers itself:
//
//     #include "bindings.h"
//
//     namespace schuss::python {
//     namespace {
//     void bind_things(nb::module_& module) {
//       module.def("count_things", [](const Dataset& data, const nb::dict& given, int threads) {
//         ThingOptions options;
//         set_options({describe(options)}, given);
//         return without_gil(threads, [&](ThreadPool& pool) { return count(data, options, pool);
//         });
//       });
//     }
//     const Feature kThings(bind_things);
//     }  // namespace
//     }  // namespace schuss::python
//
// bindings.h has the helpers. Then declare the new names in ../schuss/_core.pyi, write the class
// that users see in a module of its own beside that, and list it in __init__.py. If it has a model
// file of its own kind, `load` in _load.py should open that too. `take_training_data` in
// _columns.py makes a Dataset of whatever users pass.
//
// To try it: cmake --preset release -DSCHUSS_PYTHON=ON -DPython_EXECUTABLE=..., build the target
// schuss_python, and put build/python on PYTHONPATH. pytest does the last by itself.
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "bindings.h"
#include "schuss/base/limits.h"
#include "schuss/base/option_values.h"
#include "schuss/base/text.h"

namespace schuss::python {
namespace {

std::vector<Feature::Bind>& registered_features() {
  static std::vector<Feature::Bind> features;
  return features;
}

// The GIL guards this. It is never destroyed, since a forked child has the pools without their
// threads, and could not join them.
auto* idle_pools = new std::vector<std::unique_ptr<ThreadPool>>;

// The one that Python gives signals to.
unsigned long main_thread = 0;

void start_in_child() {
  idle_pools = new std::vector<std::unique_ptr<ThreadPool>>;
  main_thread = PyThread_get_thread_ident();
}

// Once the interpreter is ending, Python ends any other thread that asks for the GIL.
[[gnu::noinline]] void take_gil_or_sleep(PyThreadState* state) {
  struct Guard {
    bool ended = true;
    ~Guard() {
      if (!ended) return;
      while (true) pause();
    }
  } guard;
  PyEval_RestoreThread(state);
  guard.ended = false;
}

// joblib sets this variable in its workers, so that together they do not outnumber the cores.
int default_threads() {
  const char* setting = std::getenv("OMP_NUM_THREADS");
  const std::uint64_t most = to_unsigned(setting != nullptr ? setting : "").value_or(0);
  const auto cores = static_cast<std::uint64_t>(available_cores());
  return static_cast<int>(most > 0 ? std::min(most, cores) : cores);
}

// The library names options as the command line does: --batch-size is batch_size here.
std::string with_keyword_names(std::string message) {
  constexpr std::string_view kUpdate = "the detector with train --init";
  if (const std::size_t at = message.find(kUpdate); at != std::string::npos) {
    message.replace(at, kUpdate.size(), "the detector with its method update");
  }
  for (std::size_t at = 0; (at = message.find("--", at)) != std::string::npos; ++at) {
    if (message.rfind("schuss ", at) != std::string::npos) break;  // A command to type.
    const std::size_t end = message.find_first_not_of("abcdefghijklmnopqrstuvwxyz12-", at);
    if ((at > 0 && message[at - 1] != ' ') || end == at + 2) continue;
    std::string name = message.substr(at + 2, end - at - 2);
    std::ranges::replace(name, '-', '_');
    message.replace(at, name.size() + 2, name);
  }
  return message;
}

template <class Exception>
nb::object translate(nb::module_& module, const char* name, const char* doc, nb::handle base) {
  nb::object type = nb::steal(PyErr_NewExceptionWithDoc(name, doc, base.ptr(), nullptr));
  nb::setattr(module, type.attr("__name__"), type);
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* python_type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Exception& error) {
          PyErr_SetObject(static_cast<PyObject*>(python_type),
                          to_str(with_keyword_names(error.what())).ptr());
        }
      },
      type.inc_ref().ptr());
  return type;
}

std::string option_text(nb::handle value) {
  if (nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value)) {
    std::vector<std::string> items;
    for (const nb::handle item : value) items.push_back(option_text(item));
    return join(items, ",");
  }
  if (nb::isinstance<nb::dict>(value)) {
    std::vector<std::string> pairs;
    for (const auto [key, item] : nb::borrow<nb::dict>(value))
      pairs.push_back(option_text(key) + "=" + option_text(item));
    return join(pairs, ",");
  }
  const std::string text = nb::cast<std::string>(nb::str(value));
  const bool truth = !nb::isinstance<nb::str>(value) && (text == "True" || text == "False");
  return truth ? lower_case(text) : text;
}

void bind_module(nb::module_& module) {
  module.attr("version") = SCHUSS_VERSION;
  nb::set_leak_warnings(false);  // Caches in other packages outlive this module at exit.
  const nb::object error =
      translate<Error>(module, "schuss.Error", "Bad input, or a failed run.", PyExc_ValueError);
  translate<UsageError>(module, "schuss.UsageError", "An option that is wrong for any data.",
                        error);
  module.attr("Notice") = nb::steal(PyErr_NewExceptionWithDoc(
      "schuss.Notice", "Something to know about the data.", PyExc_UserWarning, nullptr));
  main_thread = nb::cast<unsigned long>(
      nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  pthread_atfork(nullptr, nullptr, start_in_child);
  for (const Feature::Bind bind : registered_features()) bind(module);
}

}  // namespace

Feature::Feature(Bind bind) { registered_features().push_back(bind); }

BorrowedPool::BorrowedPool(int threads) {
  if (threads < 0) threads = std::max(1, available_cores() + 1 + threads);
  threads = threads == 0 ? default_threads() : std::min(threads, limits::kThreads);
  const auto found = std::ranges::find(*idle_pools, threads, &ThreadPool::threads);
  if (found == idle_pools->end()) {
    pool_ = std::make_unique<ThreadPool>(threads);
  } else {
    pool_ = std::move(*found);
    idle_pools->erase(found);
  }
}

BorrowedPool::~BorrowedPool() { idle_pools->push_back(std::move(pool_)); }

ReleasedGil::~ReleasedGil() { take_gil_or_sleep(state_); }

void check_signals() {
  if (PyThread_get_thread_ident() != main_thread) return;
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

void warn(std::span<const std::string> notices) {
  for (const std::string& notice : notices) {
    const nb::gil_scoped_acquire gil;
    nb::module_::import_("warnings")
        .attr("warn")(to_str(with_keyword_names(notice)),
                      nb::module_::import_("schuss._core").attr("Notice"), 2);
  }
}

std::map<std::string, std::string> option_values(const nb::dict& given) {
  std::map<std::string, std::string> values;
  for (const auto [key, value] : given) {
    auto name = nb::cast<std::string>(nb::str(key));
    std::ranges::replace(name, '_', '-');
    if (!value.is_none()) values[name] = option_text(value);
  }
  return values;
}

void set_options(const std::vector<OptionGroup>& groups, const nb::dict& given) {
  if (given.contains("n_jobs"))
    throw UsageError("n_jobs is the estimators' name; here, give threads");
  set_by_name(groups, option_values(given));
}

nb::str to_str(std::string_view text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

nb::object to_python(const Json& json) {
  return nb::module_::import_("json").attr("loads")(to_text(json));
}

}  // namespace schuss::python

NB_MODULE(_core, module) { schuss::python::bind_module(module); }
