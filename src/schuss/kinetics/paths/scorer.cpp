#include "schuss/kinetics/paths/scorer.h"

namespace schuss::kinetics {

Scorer::Scorer(const Problem& problem, Walker& walker) : problem_(problem), walker_(walker) {
  const Hazards& hazards = problem.hazards;
  const auto in_log = [&](const Expression& formula, Index i) {
    return Expression::symbol(problem.parameters.slots()[i]) *
           formula.derivative(problem.parameters.slots()[i]);
  };
  for (std::size_t r = 0; r < hazards.size(); ++r) {
    Law& law = laws_.emplace_back();
    for (Index i = 0; i < problem.size(); ++i) {
      if (!hazards.formula(r).uses(problem.parameters.slots()[i])) continue;
      law.parameters.push_back(i);
      law.derivatives.push_back(in_log(hazards.formula(r), i));
    }
    for (std::size_t first = 0; first < law.parameters.size(); ++first) {
      for (const Index i : law.parameters) {
        law.derivatives.push_back(in_log(law.derivatives[first], i));
      }
    }
    if (hazards.is_mass_action(r) || law.parameters.empty()) {
      law.memo = StateMemo({}, law.derivatives.size(), 0);
    } else {
      const std::span<const std::size_t> inputs = hazards.inputs(r);
      law.memo = StateMemo({inputs.begin(), inputs.end()}, law.derivatives.size(), 9);
      varying_.push_back(r);
    }
  }
}

void Scorer::set_parameters(std::span<const double> values) {
  values_.assign(values.begin(), values.end());
  walker_.hazards.set_parameters(values);
  for (Law& law : laws_) law.memo.forget();
}

Scorer::Sums Scorer::zero_sums() const {
  const MatrixXd square = MatrixXd::Zero(problem_.size(), problem_.size());
  const VectorXd each = VectorXd::Zero(std::ssize(laws_));
  return {square, square, each, each};
}

const VectorXd& Scorer::score(const Stretch& stretch, const Path& path, Sums& sums) {
  score_.setZero(problem_.size());
  firings_.assign(laws_.size(), 0);
  expected_.assign(laws_.size(), 0);
  LogProduct product;
  walker_.start(path.start);
  for (std::size_t k = 0; k < stretch.intervals.size(); ++k) {
    double time = 0;
    for (const auto& [at, r] : path.firings[k]) {
      hold(at - std::exchange(time, at), r, sums);
      product.multiply(walker_.h[r]);
      ++firings_[r];
      walker_.fire(r);
    }
    hold(stretch.intervals[k].duration - time, laws_.size(), sums);
  }
  sums.log_density += product.value();
  for (std::size_t r = 0; r < laws_.size(); ++r) {
    if (problem_.hazards.is_mass_action(r)) add(r, firings_[r], expected_[r], sums);
    sums.firings[r] += firings_[r];
    sums.expected[r] += expected_[r];
    sums.log_density -= expected_[r];
  }
  return score_;
}

// The state stands for `time`, and then the reaction `fired` fires, if there is one of that number.
void Scorer::hold(double time, std::size_t fired, Sums& sums) {
  for (std::size_t r = 0; r < expected_.size(); ++r) expected_[r] += walker_.h[r] * time;
  for (const std::size_t r : varying_) {
    if (walker_.h[r] > 0) add(r, r == fired ? 1 : 0, walker_.h[r] * time, sums);
  }
}

void Scorer::add(std::size_t reaction, double firings, double expected, Sums& sums) {
  Law& law = laws_[reaction];
  const double* a = law.memo.find(walker_.x.data(), [&](double* out) {
    for (const std::size_t s : law.memo.species()) values_[s] = walker_.x[s];
    const double hazard = problem_.hazards.formula(reaction)(values_.data());
    for (const Expression& derivative : law.derivatives) {
      const double ratio = derivative(values_.data()) / hazard;
      *out++ = std::isfinite(ratio) ? ratio : 0;
    }
  });
  const std::size_t count = law.parameters.size();
  const double* b = a + count;
  for (std::size_t i = 0; i < count; ++i) {
    score_[law.parameters[i]] += (firings - expected) * a[i];
    for (std::size_t j = 0; j < count; ++j) {
      const Index row = law.parameters[j];
      const Index column = law.parameters[i];
      sums.information(row, column) += firings * a[i] * a[j] - (firings - expected) * *b++;
      sums.fisher(row, column) += (firings + expected) / 2 * a[i] * a[j];
    }
  }
}

}  // namespace schuss::kinetics
