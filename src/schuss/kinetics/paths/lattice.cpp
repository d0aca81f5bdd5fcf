#include "schuss/kinetics/paths/lattice.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "schuss/base/error.h"

namespace schuss::kinetics {
namespace {

void add_multiple(Integers& to, std::int64_t multiple, const Integers& from) {
  for (std::size_t i = 0; i < to.size(); ++i) {
    std::int64_t product = 0;
    if (__builtin_mul_overflow(multiple, from[i], &product) ||
        __builtin_add_overflow(to[i], product, &to[i]) || std::abs(to[i] / 1024) >> 44 != 0) {
      throw Error("the stoichiometries and counts are too large to work with exactly");
    }
  }
}

std::int64_t length_of_sum(const Integers& a, std::int64_t multiple, const Integers& b) {
  std::int64_t length = 0;
  for (std::size_t i = 0; i < a.size(); ++i) length += std::abs(a[i] + multiple * b[i]);
  return length;
}

// Whether each coordinate of sign * part lies between 0 and that of `whole`.
bool lies_within(std::int64_t sign, const Integers& part, const Integers& whole) {
  for (std::size_t i = 0; i < part.size(); ++i) {
    const std::int64_t value = sign * part[i];
    if (value > 0 ? whole[i] < value : value < 0 && whole[i] > value) return false;
  }
  return true;
}

}  // namespace

Lattice::Lattice(const std::vector<Integers>& columns)
    : rows_(columns.empty() ? 0 : columns[0].size()), columns_(columns) {
  for (std::size_t j = 0; j < columns_.size(); ++j) {
    columns_[j].resize(rows_ + columns_.size());
    columns_[j][rows_ + j] = 1;
  }
  for (std::size_t row = 0; row < rows_ && rank_ < columns_.size(); ++row) {
    Integers& pivot = columns_[rank_];
    for (std::size_t j = rank_ + 1; j < columns_.size(); ++j) {
      while (columns_[j][row] != 0) {  // Euclid's algorithm.
        if (pivot[row] != 0) add_multiple(columns_[j], -columns_[j][row] / pivot[row], pivot);
        if (columns_[j][row] != 0) std::swap(pivot, columns_[j]);
      }
    }
    rank_ += pivot[row] != 0 ? 1 : 0;
  }
}

bool Lattice::contains(Integers target) const {
  std::size_t next = 0;
  for (std::size_t row = 0; row < target.size(); ++row) {
    if (next < rank_ && columns_[next][row] != 0) {
      add_multiple(target, -target[row] / columns_[next][row], columns_[next]);
      ++next;
    }
    if (target[row] != 0) return false;
  }
  return true;
}

std::vector<Integers> Lattice::null_basis() const {
  std::vector<Integers> basis;
  for (std::size_t j = rank_; j < columns_.size(); ++j) {
    basis.emplace_back(columns_[j].begin() + rows_, columns_[j].end());
  }
  shorten(basis);
  return basis;
}

std::vector<Integers> Lattice::basis_of_first(std::size_t rows) const {
  std::vector<Integers> basis;
  for (std::size_t j = 0, row = 0; j < rank_; ++j) {
    Integers column(columns_[j].begin(), columns_[j].begin() + rows_);
    while (column[row] == 0) ++row;
    if (row < rows) {
      basis.push_back(std::move(column));
      continue;
    }
    for (Integers& each : basis) add_multiple(each, -each[row] / column[row], column);
  }
  return basis;
}

void shorten(std::vector<Integers>& basis) {
  for (bool changed = true; std::exchange(changed, false);) {
    for (Integers& a : basis) {
      for (const Integers& b : basis) {
        if (&a == &b) continue;
        for (const std::int64_t sign : {1, -1}) {
          for (auto step = sign; length_of_sum(a, step, b) < length_of_sum(a, 0, b); step *= 2) {
            add_multiple(a, step, b);
            changed = true;
          }
        }
      }
    }
  }
}

// Pottier's completion (1996): a sum of two steps that is not made of steps within it is a new
// step.
std::vector<Integers> with_graver_steps(std::vector<Integers> basis) {
  constexpr std::size_t kMostComparisons = 1'000'000;
  const std::size_t most_steps = 4 * basis.size() + 64;
  std::vector<Integers> steps = std::move(basis);
  std::size_t comparisons = 0;
  const auto offer = [&](Integers sum) {
    for (const Integers& step : steps) {
      for (const std::int64_t sign : {1, -1}) {
        for (++comparisons; lies_within(sign, step, sum); ++comparisons) {
          add_multiple(sum, -sign, step);
        }
      }
    }
    if (length_of_sum(sum, 0, sum) > 0) steps.push_back(std::move(sum));
  };
  for (std::size_t i = 1; i < steps.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      if (steps.size() >= most_steps || comparisons > kMostComparisons) return steps;
      for (const std::int64_t sign : {1, -1}) {
        Integers sum = steps[i];
        add_multiple(sum, sign, steps[j]);
        if (!lies_within(1, steps[i], sum) || !lies_within(sign, steps[j], sum)) offer(sum);
      }
    }
  }
  return steps;
}

}  // namespace schuss::kinetics
