// A new objective: Poisson regression, with counts y ~ Poisson(exp(a x + b)).
#include <schuss/schuss.h>

#include <cmath>
#include <random>

class Poisson final : public schuss::Objective {
 public:
  explicit Poisson(std::size_t rows) {
    layout_.add({"line", {2}});
    std::mt19937 random(1);
    for (std::size_t row = 0; row < rows; ++row) {
      x_.push_back(std::normal_distribution<double>()(random));
      y_.push_back(std::poisson_distribution<int>(std::exp(0.5 * x_.back() + 1))(random));
    }
  }

  const schuss::Layout& layout() const override { return layout_; }

  // Adds `scale` times the batch's mean gradient to `target`, and returns its mean loss.
  double add_gradient(std::span<const float> w, const schuss::Batch& batch, float scale,
                      std::span<float> target) override {
    const double share = 1.0 / batch.rows.size();
    double loss = 0;
    for (const schuss::RowIndex row : batch.rows) {
      const double score = w[0] * x_[row] + w[1];
      const double slope = std::exp(score) - y_[row];
      loss += share * (std::exp(score) - y_[row] * score);
      target[0] += scale * share * slope * x_[row];
      target[1] += scale * share * slope;
    }
    return loss;
  }

 private:
  schuss::Layout layout_;
  std::vector<double> x_, y_;
};

int main() {
  const auto rows = schuss::all_rows(20'000);
  Poisson objective(rows.size());
  schuss::Buffer<float> weights(objective.layout().size());
  fmt::print("gradient error {:.4f}\n", schuss::check_gradient(objective, weights, {rows}).error);

  schuss::ThreadPool pool;
  const schuss::TrainerOptions options = {
      .optimizer = "adam", .schedule = "cosine", .batch_size = 32, .epochs = 5};
  schuss::minimize(objective, weights, rows, options, pool);  // It searches for a learning rate.
  fmt::print("a {:.3f} b {:.3f}\n", weights[0], weights[1]);
}
