// The state behind each of the estimators.
#include "schuss/sklearn/estimator.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>

#include <mutex>

#include "bindings.h"

namespace schuss::python {
namespace {

using estimator::Epoch;
using estimator::Estimator;
using GivenTensors = std::map<std::string, Vector<float>>;

estimator::Options estimator_options(const nb::dict& given) {
  estimator::Options options;
  set_options(describe(options), given);
  return options;
}

estimator::Tensors views_of(const GivenTensors& given) {
  estimator::Tensors tensors;
  for (const auto& [name, values] : given) tensors[name] = {values.data(), values.size()};
  return tensors;
}

nb::tuple figures_in(const Epoch& epoch) {
  return nb::make_tuple(epoch.samples_seen, epoch.updates, epoch.seconds, epoch.loss,
                        epoch.validation_score);
}

// Python threads may share an estimator, such as one that predicts while another trains.
class SharedEstimator {
 public:
  SharedEstimator(const nb::dict& options, bool labelled, std::vector<std::string> classes)
      : options_(option_values(options)),
        estimator_(estimator_options(options),
                   !labelled         ? Task::kClustering
                   : classes.empty() ? Task::kRegression
                                     : Task::kClassification,
                   classes) {}

  SharedEstimator(const nb::dict& options, const nb::bytes& encoded)
      : options_(option_values(options)),
        estimator_(estimator_options(options), {encoded.c_str(), encoded.size()}) {}

  nb::tuple encode() {
    const auto lock = take_turn();
    const std::string bytes = estimator_.encode();
    return nb::make_tuple(options_, nb::bytes(bytes.data(), bytes.size()));
  }

  // Returns whether it ran out of epochs.
  bool fit(const Dataset& data, const Predictor* warm, const GivenTensors& start,
           const nb::object& callback, int threads) {
    estimator::Hooks hooks = {.poll = kUntilInterrupted, .on_notices = warn};
    if (!callback.is_none()) {
      hooks.on_epoch = [&](std::size_t number, const Epoch& epoch, TrainedModel model) {
        const nb::gil_scoped_acquire gil;
        return nb::cast<bool>(
            callback(number, figures_in(epoch), std::make_shared<Predictor>(std::move(model))));
      };
    }
    const auto lock = take_turn();
    without_gil(threads, [&](ThreadPool& pool) {
      estimator_.fit(data, warm != nullptr ? &warm->trained() : nullptr, views_of(start), pool,
                     hooks);
    });
    return estimator_.learnt().out_of_epochs;
  }

  void partial_fit(const Dataset& data, const GivenTensors& start, int threads) {
    const auto work = [&](ThreadPool& pool) {
      estimator_.partial_fit(data, views_of(start), pool,
                             {.poll = kUntilInterrupted, .on_notices = warn});
    };
    const auto lock = take_turn();
    const std::size_t weights = estimator_.learnt().trained.weights.size();
    if (weights > 0 && data.rows() * weights < kLittleWork) return work(*BorrowedPool(1));
    without_gil(threads, work);
  }

  void set_options(const nb::dict& given) {
    const auto lock = take_turn();
    auto values = option_values(given);
    if (values == options_) return;
    estimator_.set_options(estimator_options(given));
    options_ = std::move(values);
  }

  void set_tensors(const GivenTensors& given) {
    const auto lock = take_turn();
    estimator_.set_tensors(views_of(given));
  }

  std::shared_ptr<const Predictor> predictor() {
    const auto lock = take_turn();
    return estimator_.predictor();
  }

  nb::list history() {
    const auto lock = take_turn();
    nb::list epochs;
    for (const Epoch& epoch : estimator_.learnt().history) epochs.append(figures_in(epoch));
    return epochs;
  }

  // Epochs, examples and updates.
  nb::tuple counts() {
    const auto lock = take_turn();
    const estimator::Learnt& learnt = estimator_.learnt();
    return nb::make_tuple(learnt.history.size(), learnt.last.samples_seen, learnt.last.updates);
  }

 private:
  // The holder may be waiting for the GIL.
  std::unique_lock<std::mutex> take_turn() {
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) {
      const ReleasedGil released;
      lock.lock();
    }
    return lock;
  }

  std::mutex mutex_;
  std::map<std::string, std::string> options_;
  Estimator estimator_;
};

void bind_estimator(nb::module_& module) {
  nb::class_<SharedEstimator>(module, "Estimator")
      .def(nb::init<const nb::dict&, bool, std::vector<std::string>>())
      .def("__getstate__", &SharedEstimator::encode)
      .def("__setstate__",
           [](SharedEstimator* self, const std::pair<nb::dict, nb::bytes>& state) {
             new (self) SharedEstimator(state.first, state.second);
           })
      .def("fit", &SharedEstimator::fit, nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none(),
           nb::arg())
      .def("partial_fit", &SharedEstimator::partial_fit)
      .def("set_options", &SharedEstimator::set_options)
      .def("set_tensors", &SharedEstimator::set_tensors)
      .def("predictor", &SharedEstimator::predictor)
      .def("history", &SharedEstimator::history)
      .def("counts", &SharedEstimator::counts);
}

const Feature kEstimator(bind_estimator);

}  // namespace
}  // namespace schuss::python
