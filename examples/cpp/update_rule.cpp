// A new update rule, RMSProp, on one of the library's own models: update_rule DATA
#include <schuss/schuss.h>

#include <cmath>

class RmsProp final : public schuss::UpdateRule {
 public:
  explicit RmsProp(std::size_t size) : squares_(size) {}

  void apply(const schuss::Update& update) override {
    for (const schuss::Piece& piece : update.pieces) {
      const double l2 = piece.penalised ? update.penalty.l2 : 0;
      for (std::size_t i = piece.first; i < piece.first + piece.count; ++i) {
        const double g = update.gradient[i] + l2 * update.weights[i];
        squares_[i] = 0.99 * squares_[i] + 0.01 * g * g;
        update.weights[i] -= update.gain * g / (std::sqrt(squares_[i]) + 1e-8);
        update.gradient[i] = 0;  // A rule leaves the gradient zeroed.
      }
    }
  }

  // What is listed here goes into checkpoints.
  void list_state(schuss::State& state) override { state.add("squares", squares_); }

 private:
  schuss::Buffer<float> squares_;
};

int main(int count, char** arguments) try {
  schuss::ThreadPool pool;
  const std::vector<std::string> files(arguments + 1, arguments + count);
  const schuss::TrainingData data = schuss::read_training_data(files, {}, {}, pool);

  schuss::TrainOptions options;
  schuss::set_options(options, {{"model", "logistic"}, {"batch-size", "16"}, {"epochs", "10"}});
  options.trainer.rule = [](const schuss::Layout& layout) {
    return std::make_unique<RmsProp>(layout.size());
  };
  const schuss::TrainResult result = schuss::train(data, options, pool);
  fmt::print("accuracy {:.3f}\n", result.train.value().accuracy.value());
} catch (const schuss::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
