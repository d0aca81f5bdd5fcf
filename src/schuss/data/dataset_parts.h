// The one list of what a data set's rows are made of, for code that measures, stores or sends them.
#pragma once

#include <variant>

#include "schuss/data/dataset.h"

namespace schuss {

/// Calls `take(part)` on each number, string and Array. Before the parts of a variant, an optional
/// or a vector, it calls `take.shape(holder)`, which may change what that holds.
template <class Take>
class DatasetParts {
 public:
  explicit DatasetParts(Take& take) : take_(take) {}

  void operator()(Dataset& data) {
    each(data.features, data.labels, data.weights, data.id, data.layout.first_index);
  }

 private:
  void each(auto&... parts) { (visit(parts), ...); }

  void visit(Images& images) { each(images.rows, images.shape, images.pixels); }
  void visit(DenseMatrix& matrix) {
    Array<double> unrounded = matrix.unrounded_rows();
    each(matrix.rows, matrix.columns, matrix.values, unrounded);
    matrix.set_unrounded_rows(unrounded);
  }
  void visit(SparseMatrix& matrix) {
    each(matrix.rows, matrix.columns, matrix.starts, matrix.indices, matrix.values,
         matrix.unrounded);
  }
  void visit(Table& table) { each(table.rows, table.columns); }
  void visit(Sentences& all) {
    each(all.rows, all.starts, all.cells, all.columns, all.cell_starts, all.values, all.lines,
         all.texts, all.extents);
  }
  void visit(Column& column) { each(column.name, column.use, column.numbers, column.texts); }
  void visit(Texts& texts) { each(texts.codes, texts.ends, texts.bytes); }
  void visit(Labels& labels) { each(labels.name, labels.values, labels.names); }

  template <class... Forms>
  void visit(std::variant<Forms...>& form) {
    take_.shape(form);
    std::visit([this](auto& held) { this->visit(held); }, form);
  }
  template <class T>
  void visit(std::optional<T>& part) {
    take_.shape(part);
    if (part) visit(*part);
  }
  template <class T>
  void visit(std::vector<T>& parts) {
    take_.shape(parts);
    for (T& part : parts) visit(part);
  }
  template <class T>
  void visit(T& part) {
    take_(part);
  }

  Take& take_;
};

}  // namespace schuss
