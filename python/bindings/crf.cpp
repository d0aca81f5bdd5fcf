// Sentences from Python's lists and dictionaries, and their tags.
#include <cmath>
#include <nlohmann/json.hpp>

#include "bindings.h"
#include "schuss/base/array_of.h"
#include "schuss/base/limits.h"
#include "schuss/base/text.h"
#include "schuss/io/text/conll.h"
#include "schuss/io/text/conll_places.h"
#include "schuss/pipeline/predictor.h"
#include "schuss/pipeline/spans.h"
#include "schuss/pipeline/tagging.h"
#include "schuss/preprocess/text/name_table.h"
#include "schuss/train/trainer.h"

namespace schuss::python {
namespace {

bool is_text(nb::handle object) {
  return PyUnicode_Check(object.ptr()) || PyBytes_Check(object.ptr());
}

[[noreturn]] void refuse_part(std::string_view wanted, nb::handle object,
                              std::string_view advice = "") {
  std::string shown = nb::repr(object).c_str();
  if (PyUnicode_CheckExact(object.ptr())) shown = shown.substr(1, shown.size() - 2);  // Its quotes.
  throw Error("{} is needed, not {}{}", wanted, quote(shown), advice);
}

std::string_view bytes_of(nb::handle text) {
  if (!is_text(text)) refuse_part("a string", text);
  if (PyUnicode_Check(text.ptr())) return utf8_of(text);
  return {PyBytes_AS_STRING(text.ptr()), static_cast<std::size_t>(PyBytes_GET_SIZE(text.ptr()))};
}

// Gives each distinct text a code. Texts wait in a queue while the table's lines are fetched.
class Interner {
 public:
  void add(std::string_view start, std::string_view end = {}) {
    const std::uint64_t key = NameKey(end).after(NameKey(start).value);
    table_.prefetch(key);
    waiting_.push_back({key, queue_.append(start).append(end).size()});
  }

  std::size_t size() const { return codes_.size() + waiting_.size(); }

  void flush() {
    if (queue_.find('\0') != std::string::npos) throw Error("a string holds a zero byte");
    std::size_t first = 0;
    for (const auto [key, end] : waiting_) {
      std::uint32_t& number = table_[key];
      if (number == 0) {
        ends_.push_back(bytes_.append(queue_, first, end - first).size());
        number = ends_.size();
      }
      codes_.push_back(number - 1);
      first = end;
    }
    waiting_.clear();
    queue_.clear();
  }

  Texts finish() && {
    return {array_of(std::move(codes_)), array_of(std::move(ends_)),
            Buffer<char>(std::span<const char>(bytes_))};
  }

 private:
  struct Waiting {
    std::uint64_t key;
    std::size_t end;
  };

  NameTable table_;
  std::vector<Waiting> waiting_;
  std::string queue_;
  std::vector<std::uint32_t> codes_;
  std::vector<std::uint64_t> ends_;
  std::string bytes_;
};

class SentenceBuilder {
 public:
  // A token may lack the columns that a trained model does not read.
  SentenceBuilder(std::size_t columns, const Predictor* model)
      : columns_(columns), needed_(columns) {
    if (model == nullptr || columns == 0) return;
    places_ = conll::places_of_needed(model->trained().preprocessor.layout());
    if (places_.size() == columns) needed_ -= std::ranges::count(places_, ConllDialect::kAbsent);
  }

  // Leaves out an empty sentence.
  void add(nb::handle sentence) {
    if (is_text(sentence) || PyDict_Check(sentence.ptr()))
      refuse_part("a list of tokens", sentence,
                  is_text(sentence) ? "; only predict_spans takes plain text" : "");
    for (const nb::handle token : sentence) {
      columns_ > 0 ? add_cells(token) : add_features(token, 0);
      cell_starts_.push_back(cells_.size());
    }
    cells_.flush();
    if (cell_starts_.size() - 1 > starts_.back()) starts_.push_back(cell_starts_.size() - 1);
  }

  Sentences finish() && {
    if (!values_.empty()) values_.resize(cells_.size(), 1);
    return {starts_.size() - 1, array_of(std::move(starts_)),      std::move(cells_).finish(),
            columns_,           array_of(std::move(cell_starts_)), array_of(std::move(values_))};
  }

 private:
  void add_cells(nb::handle token) {
    const bool listed = PyList_Check(token.ptr()) || PyTuple_Check(token.ptr());
    const std::size_t given = listed ? nb::len(token) : 1;
    if ((given != columns_ && given != needed_) || !(listed || is_text(token)))
      refuse_part(fmt::format("a token of {} strings", columns_), token);
    for (std::size_t column = 0; column < columns_; ++column) {
      const std::size_t place = given == columns_ ? column : places_[column];
      if (place == ConllDialect::kAbsent) {
        cells_.add("");
      } else {
        cells_.add(
            bytes_of(listed ? nb::handle(PySequence_Fast_GET_ITEM(token.ptr(), place)) : token));
      }
    }
  }

  // Names are those of python-crfsuite: {"a": "b"} and {"a": ["b"]} both give a:b.
  void add_features(nb::handle features, int depth) {
    if (depth > limits::kFeatureNesting) {
      throw Error("features are nested deeper than {}", limits::kFeatureNesting);
    }
    if (!holds_features(features)) refuse_part("a dictionary or a list of features", features);
    if (!PyDict_Check(features.ptr())) {
      for (const nb::handle name : features) cells_.add(prefix_, bytes_of(name));
      return;
    }
    const std::size_t outer = prefix_.size();
    PyObject* key = nullptr;
    PyObject* value = nullptr;
    for (Py_ssize_t place = 0; PyDict_Next(features.ptr(), &place, &key, &value) != 0;) {
      if (value == Py_False) continue;
      prefix_ += bytes_of(key);
      if (is_text(value)) {
        cells_.add(prefix_ += ':', bytes_of(value));
      } else if (holds_features(value)) {
        prefix_ += ':';
        add_features(value, depth + 1);
      } else {
        add_number(value);
      }
      prefix_.resize(outer);
    }
  }

  static bool holds_features(nb::handle object) {
    PyObject* raw = object.ptr();
    return PyDict_Check(raw) || PyList_Check(raw) || PyTuple_Check(raw) ||
           (raw != Py_True && !PyFloat_CheckExact(raw) && PyAnySet_Check(raw));
  }

  void add_number(nb::handle value) {
    const auto number = value.is(Py_True) ? 1 : static_cast<float>(PyFloat_AsDouble(value.ptr()));
    if (!std::isfinite(number) || (number == -1 && PyErr_Occurred() != nullptr)) {
      PyErr_Clear();
      refuse_part(fmt::format("for {}, a string or a finite number", quote(prefix_)), value);
    }
    if (number == 0) return;
    if (number != 1) {
      values_.resize(cells_.size(), 1);
      values_.push_back(number);
    }
    cells_.add(prefix_);
  }

  std::size_t columns_;
  std::size_t needed_;
  std::vector<std::size_t> places_;  // Of each column, in a token that has only those.
  std::vector<std::uint64_t> starts_ = {0};
  std::vector<std::uint64_t> cell_starts_ = {0};
  Interner cells_;
  std::vector<float> values_;  // Up to the last that is not 1.
  std::string prefix_;
};

template <class Add>
void for_each_sentence(const nb::list& sentences, const char* name, const Add& add) {
  for (std::size_t row = 0; row < sentences.size(); ++row) {
    if (row % 1024 == 1023) check_signals();
    try {
      add(sentences[row]);
    } catch (const Error& error) {
      throw Error("{}[{}]: {}", name, row, error.what());
    }
  }
}

Labels tags_of(const nb::list& sentences) {
  Interner interner;
  for_each_sentence(sentences, "y", [&](nb::handle sentence) {
    for (const nb::handle tag : sentence) interner.add(bytes_of(tag));
    interner.flush();
  });
  const Texts tags = std::move(interner).finish();
  Labels labels = {"tag", array_of(std::vector<double>(tags.codes.begin(), tags.codes.end()))};
  for (std::size_t code = 0; code < tags.entries(); ++code) {
    labels.names.emplace_back(tags.entry(code));
  }
  return labels;
}

// With `columns` above 0, each token is that many strings, as a line of a CoNLL file is.
Dataset dataset_of_sentences(const nb::list& tokens, const std::optional<nb::list>& tags,
                             std::size_t columns, const Predictor* model) {
  SentenceBuilder builder(columns, model);
  for_each_sentence(tokens, "X", [&](nb::handle sentence) { builder.add(sentence); });
  Dataset data = {"X", std::move(builder).finish()};
  if (tags) data.labels = tags_of(*tags);
  if (tags && data.labels->values.size() != std::get<Sentences>(data.features).tokens()) {
    throw Error("y must have one tag for each token of X");
  }
  if (columns > 0) data.layout = conll_layout(columns + 1);
  return data;
}

// The sentences of the texts that have tokens, and the places of those texts.
nb::tuple dataset_of_texts(const Predictor& model, const nb::list& texts) {
  const FileLayout& layout = model.trained().preprocessor.layout();
  if (!layout.conll) {
    throw Error("the model takes tokens with named features, which it cannot make from text");
  }
  const ConllDialect dialect = ConllDialect::of_texts("X", layout);
  ConllRows rows;
  nb::list places;
  std::size_t place = 0;
  for_each_sentence(texts, "X", [&](nb::handle text) {
    if (!PyUnicode_Check(text.ptr())) refuse_part("a string", text);
    if (rows.add_text(utf8_of(text), dialect)) places.append(place);
    ++place;
  });
  Dataset data = std::move(rows).finish(layout);
  data.source = "X";
  data.labels.reset();
  return nb::make_tuple(std::move(data), places);
}

// Calls `use(sequences, rows, pool)` for each block of the rows, without the GIL.
template <class Use>
void for_each_block_of_sentences(const TrainedModel& trained, const Dataset& data, int threads,
                                 const Use& use) {
  constexpr std::size_t kBlockRows = 4096;
  if (trained.preprocessor.task() != Task::kTagging) throw UsageError("the model is not a CRF");
  without_gil(threads, [&](ThreadPool& pool) {
    std::vector<std::string> notices;
    const Examples examples = trained.preprocessor.apply(data, pool, notices);
    const std::vector<RowIndex> rows = all_rows(data.rows());
    for (std::size_t first = 0; first < rows.size(); first += kBlockRows) {
      if (first > 0) check_signals();
      use(std::get<Sequences>(examples.features),
          std::span(rows).subspan(first, std::min(kBlockRows, rows.size() - first)), pool);
    }
  });
}

nb::object spans_of(const Predictor& model, const Dataset& data, int threads) {
  Json::array_t spans(data.rows());
  for_each_block_of_sentences(
      model.trained(), data, threads, [&](const Sequences& sequences, auto rows, ThreadPool& pool) {
        for_each_span_record(
            model.trained(), std::get<Sentences>(data.features), sequences, rows, pool,
            [&](std::size_t i, Json record) { spans[rows[i]] = std::move(record["spans"]); });
      });
  return to_python(Json(std::move(spans)));
}

nb::object tags_or_marginals(const Predictor& model, const Dataset& data, bool marginals,
                             int threads) {
  const std::size_t classes = model.trained().preprocessor.classes().size();
  std::vector<Tagging> blocks;
  for_each_block_of_sentences(
      model.trained(), data, threads, [&](const Sequences& sequences, auto rows, ThreadPool& pool) {
        blocks.push_back(tag_sentences(model.trained(), sequences, rows, marginals, pool));
      });
  nb::list arrays;
  for (Tagging& block : blocks) {
    const std::size_t tokens = block.tags.size();
    arrays.append(marginals ? to_numpy(std::move(block.marginals), {tokens, classes})
                            : to_numpy(std::move(block.tags), {tokens}));
  }
  return arrays;
}

void bind_tagging(nb::module_& module) {
  module.def("sentences", dataset_of_sentences, nb::arg(), nb::arg().none(), nb::arg(),
             nb::arg().none());
  module.def("texts", dataset_of_texts);
  module.def("tag", tags_or_marginals);
  module.def("spans", spans_of);
}

const Feature kTagging(bind_tagging);

}  // namespace
}  // namespace schuss::python
