#include "schuss/kinetics/fit/surface.h"

#include <Eigen/Cholesky>

#include "schuss/base/quantile.h"
#include "schuss/optim/spectrum.h"

namespace schuss::kinetics {
namespace {

// Cauchy's weight for a squared residual, in units of its variance.
double robust_weight(double square) { return 1 / (1 + square / 8); }

}  // namespace

void Survey::transfer(Archive& archive) {
  std::uint64_t count = values.size();
  archive(particles, count);
  archive.require(count <= 1000 && particles >= 1);
  const auto columns = static_cast<Index>(count);
  points.conservativeResize(Eigen::NoChange, columns);
  scores.conservativeResize(Eigen::NoChange, columns);
  values.conservativeResize(columns);
  archive(points, values, scores, value_variance, score_variance);
}

// Iteratively reweighted least squares. Noise makes all values lower, so each survey has its own
// intercept.
class Surface::Regression {
 public:
  Regression(const Surface& surface, std::span<const Survey> surveys, const Frame& frame,
             const std::vector<Index>& scored)
      : surface_(surface), terms_(std::ssize(surface.monomials_)) {
    // One survey has too few runs to tell the noise, which goes as one over the particles.
    double value_noise = 0;
    MatrixXd score_noise = MatrixXd::Zero(frame.size(), frame.size());
    const std::span<const Survey> latest = surveys.last(std::min<std::size_t>(surveys.size(), 3));
    for (const Survey& survey : latest) {
      const double share = survey.particles / static_cast<double>(latest.size());
      value_noise += share * survey.value_variance;
      score_noise += share * survey.score_variance;
    }
    size_ = terms_ + std::ssize(surveys);
    const auto to_scores_at = [&](const VectorXd& x) -> MatrixXd {
      return frame.inverse_jacobian(x)(Eigen::all, scored).transpose();
    };
    const MatrixXd to_scores = to_scores_at(VectorXd::Zero(frame.size()));
    for (const Survey& survey : surveys) {
      // The polynomial itself misses the slopes by a little.
      const Spectrum noise(score_noise(scored, scored) / survey.particles +
                           0.04 * to_scores.lazyProduct(to_scores.transpose()));
      const MatrixXd whiten =
          noise.with_values(noise.values.cwiseMax(1e-12).cwiseSqrt().cwiseInverse());
      for (Index i = 0; i < survey.values.size(); ++i) {
        const VectorXd x = frame.coordinates_of(survey.points.col(i));
        add_point(x, terms_ + (&survey - surveys.data()), survey.values[i],
                  (value_noise / survey.particles + survey.value_variance) / 2,
                  whiten.lazyProduct(to_scores_at(x)), whiten * survey.scores.col(i)(scored));
      }
    }
  }

  void solve(VectorXd& coefficients, MatrixXd& covariance) {
    constexpr int kRounds = 4;
    // Normal priors keep the problem well posed. That of the higher terms is learnt (MacKay 1992).
    VectorXd precisions = VectorXd::Constant(size_, 1e-12);
    precisions.head(terms_).setConstant(1e-4);
    const Index higher =
        std::ranges::count_if(surface_.monomials_, [](auto& m) { return m.size() > 2; });
    auto of_higher = precisions.segment(terms_ - higher, higher);
    of_higher.setConstant(25);
    for (int round = 0; round < kRounds; ++round) {
      normal_equations(precisions, coefficients, covariance);
      const double determined =
          static_cast<double>(higher) -
          of_higher.dot(covariance.diagonal().segment(terms_ - higher, higher));
      const double squares = coefficients.segment(terms_ - higher, higher).squaredNorm();
      of_higher.setConstant(std::clamp(determined / (squares + 1e-12), 1.0, 1e3));
      reweigh(coefficients);
    }
    coefficients.conservativeResize(terms_);
    covariance.conservativeResize(terms_, terms_);
  }

 private:
  struct Point {
    MatrixXd terms;    // A column for the value, and one for each whitened score.
    VectorXd targets;  // For each column.
    double nearness;
    double noise;  // The variance of the value.
    double value_weight;
    double score_weight;
  };

  void add_point(const VectorXd& x, Index intercept, double value, double noise,
                 const MatrixXd& to_white, const VectorXd& white_score) {
    // A usual point has a squared length of x.size().
    const double far = x.squaredNorm() / (2.0 * static_cast<double>(x.size()) + 6);
    const double nearness = 1 / (1 + std::pow(far, 6));
    if (!(nearness > 1e-4)) return;
    Point point = {MatrixXd::Zero(size_, 1 + white_score.size()),
                   VectorXd(1 + white_score.size()),
                   nearness,
                   noise + 1e-3,
                   nearness / (noise + 1e-3),
                   nearness};
    point.terms.col(0).head(terms_) = surface_.terms(x);
    point.terms(intercept, 0) = 1;
    for (Index j = 0; j < x.size() && white_score.size() > 0; ++j) {
      point.terms.topRightCorner(terms_, white_score.size()) +=
          surface_.terms(x, j).lazyProduct(to_white.col(j).transpose());
    }
    point.targets << value, white_score;
    points_.push_back(std::move(point));
  }

  void normal_equations(const VectorXd& precisions, VectorXd& coefficients,
                        MatrixXd& covariance) const {
    const Index each = points_.empty() ? 0 : points_[0].targets.size();
    MatrixXd design(size_, each * std::ssize(points_));
    VectorXd pull = VectorXd::Zero(size_);
    Index column = 0;
    for (const Point& point : points_) {
      for (Index j = 0; j < each; ++j) {
        const double weight = j == 0 ? point.value_weight : point.score_weight;
        design.col(column++) = std::sqrt(weight) * point.terms.col(j);
        pull += weight * point.targets[j] * point.terms.col(j);
      }
    }
    MatrixXd normal = precisions.asDiagonal();
    normal.selfadjointView<Eigen::Lower>().rankUpdate(design);
    const Eigen::LDLT<MatrixXd> factors(normal);
    covariance = factors.solve(MatrixXd::Identity(size_, size_));
    coefficients = factors.solve(pull);
  }

  // The median residual shows what the noise leaves out, such as a poor fit of the polynomial.
  void reweigh(const VectorXd& coefficients) {
    std::vector<double> value_squares;
    std::vector<double> score_squares;
    for (const Point& point : points_) {
      const VectorXd squares =
          (point.terms.transpose().lazyProduct(coefficients) - point.targets).cwiseAbs2();
      const Index scores = squares.size() - 1;
      value_squares.push_back(squares[0] / point.noise);
      score_squares.push_back(scores > 0 ? squares.tail(scores).mean() : 0);
    }
    const auto excess = [](std::vector<double> squares, double usual) {
      return squares.empty() ? 1.0 : std::max(median_of(squares) / usual, 1.0);
    };
    const double value_excess = excess(value_squares, 0.455);  // The median of a squared normal.
    const double score_excess = excess(score_squares, 0.7);
    for (std::size_t i = 0; i < points_.size(); ++i) {
      Point& point = points_[i];
      point.value_weight = point.nearness * robust_weight(value_squares[i] / value_excess) /
                           (value_excess * point.noise);
      // Scores are skewed, so only wild ones may be discounted.
      point.score_weight =
          point.nearness * robust_weight(score_squares[i] / score_excess / 4) / score_excess;
    }
  }

  const Surface& surface_;
  Index terms_;
  Index size_ = 0;
  std::vector<Point> points_;
};

Surface::Surface(std::span<const Survey> surveys, const Frame& frame,
                 const std::vector<Index>& scored) {
  const Index size = frame.size();
  const Index first_bent = frame.first_long();
  for (Index i = 0; i < size; ++i) monomials_.push_back({i});
  // Each gives rise to those of the next degree, with their coordinates in rising order.
  for (std::size_t m = 0; m < monomials_.size(); ++m) {
    const Monomial lower = monomials_[m];
    const bool is_continued = lower.size() == 1 || (lower.size() == 2 && lower[1] >= first_bent) ||
                              (lower.size() == 3 && lower[0] >= first_bent);
    for (Index i = lower.back(); is_continued && i < size; ++i) {
      monomials_.emplace_back(lower).push_back(i);
    }
  }
  Regression(*this, surveys, frame, scored).solve(coefficients_, covariance_);
}

VectorXd Surface::terms(const VectorXd& x, Index first, Index second) const {
  VectorXd all(monomials_.size());
  for (Index m = 0; m < all.size(); ++m) {
    const Monomial& monomial = monomials_[m];
    double product = 1;
    if (first >= 0) product = static_cast<double>(std::ranges::count(monomial, first));
    if (second >= 0) {
      product *=
          static_cast<double>(std::ranges::count(monomial, second) - (second == first ? 1 : 0));
    }
    Index dropped[] = {first, second};
    for (const Index i : monomial) {
      Index* place = std::ranges::find(dropped, i);
      place == std::end(dropped) ? void(product *= x[i]) : void(*place = -1);
    }
    all[m] = product;
  }
  return all;
}

double Surface::value(const VectorXd& x) const { return coefficients_.dot(terms(x)); }

VectorXd Surface::slope(const VectorXd& x) const {
  return VectorXd::NullaryExpr(x.size(), [&](Index i) { return coefficients_.dot(terms(x, i)); });
}

MatrixXd Surface::information(const VectorXd& x) const {
  return MatrixXd::NullaryExpr(
      x.size(), x.size(), [&](Index i, Index j) { return -coefficients_.dot(terms(x, i, j)); });
}

double Surface::error_of(const VectorXd& terms) const {
  return std::sqrt(std::max(terms.dot(covariance_ * terms), 0.0));
}

double Surface::slope_error(const VectorXd& x, const VectorXd& direction) const {
  VectorXd sum = VectorXd::Zero(coefficients_.size());
  for (Index i = 0; i < x.size(); ++i) sum += direction[i] * terms(x, i);
  return error_of(sum);
}

double Surface::information_error(const VectorXd& x, const VectorXd& direction) const {
  VectorXd sum = VectorXd::Zero(coefficients_.size());
  for (Index i = 0; i < x.size(); ++i) {
    for (Index j = 0; j < x.size(); ++j) sum += direction[i] * direction[j] * terms(x, i, j);
  }
  return error_of(sum);
}

}  // namespace schuss::kinetics
