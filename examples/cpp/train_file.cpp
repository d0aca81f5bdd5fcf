// Trains on a file with no tuning, saves the model, and applies it: train_file DATA MODEL
#include <schuss/schuss.h>

int main(int count, char** arguments) try {
  if (count != 3) throw schuss::UsageError("usage: train_file DATA MODEL");
  schuss::ThreadPool pool;
  const std::string files[] = {arguments[1]};
  const schuss::TrainingData data = schuss::read_training_data(files, {}, {}, pool);
  schuss::save_model(schuss::train(data, {}, pool).trained, arguments[2]);

  const schuss::Predictor model(schuss::load_model(arguments[2]));
  const schuss::Preprocessor& preprocessor = model.trained().preprocessor;
  std::vector<std::string> notices;
  std::vector<std::int32_t> choices(data.train.rows());
  model.choices(preprocessor.apply(data.train, pool, notices), choices, pool);
  fmt::print("the first row is {}\n", preprocessor.classes().at(choices[0]));
} catch (const schuss::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
