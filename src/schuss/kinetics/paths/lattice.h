// Whole-number combinations of whole-number vectors.
#pragma once

#include <cstdint>
#include <vector>

namespace schuss::kinetics {

using Integers = std::vector<std::int64_t>;

/// All sums of whole multiples of some columns, which have one length.
class Lattice {
 public:
  explicit Lattice(const std::vector<Integers>& columns);

  bool contains(Integers target) const;
  /// Short vectors q with sum q[i] * columns[i] = 0, from which all others can be made.
  std::vector<Integers> null_basis() const;
  /// Vectors of the lattice whose first `rows` are a basis, in echelon form, of all that those rows
  /// can be. Their later rows are 0 as far as may be, and the earlier of them above all.
  std::vector<Integers> basis_of_first(std::size_t rows) const;

 private:
  std::size_t rows_;
  std::size_t rank_ = 0;
  /// In echelon form. Below its rows, each says how it was made from the columns given.
  std::vector<Integers> columns_;
};

/// Makes the vectors of a basis shorter, by adding them to one another.
void shorten(std::vector<Integers>& basis);

/// `basis`, and then the rest of its Graver basis up to sign. Those steps lead from any point of
/// the lattice to any other without a coordinate going below both ends', which a plain basis cannot
/// promise. The list is cut short if it is very long.
std::vector<Integers> with_graver_steps(std::vector<Integers> basis);

}  // namespace schuss::kinetics
