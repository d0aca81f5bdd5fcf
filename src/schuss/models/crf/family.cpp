#include "schuss/models/crf/family.h"

#include <algorithm>
#include <cmath>

#include "schuss/models/crf/lattice.h"
#include "schuss/models/crf/objective.h"
#include "schuss/models/spec.h"

namespace schuss::crf {
namespace {

// A sentence's one score is the log of the probability of its tags, or of the best ones if it has
// none. A tag that the model does not know has probability 0.
class SentenceScorer final : public Scorer {
 public:
  SentenceScorer(const Layout& layout, std::span<const float> weights)
      : layout_(layout), weights_(weights) {}

  void score(const Examples& examples, std::span<const RowIndex> rows, std::span<float> scores,
             ThreadPool& pool) override {
    const auto& sequences = std::get<Sequences>(examples.features);
    for_each_lattice(
        layout_, weights_, sequences, rows, pool, [&](std::size_t i, Lattice& lattice) {
          const auto path = sequences.tags.empty() ? lattice.best_path() : lattice.given_path();
          scores[i] = static_cast<float>(lattice.score(path) - lattice.sum_paths());
        });
  }

 private:
  const Layout& layout_;
  std::span<const float> weights_;
};

class ChainModel final : public Model {
 public:
  explicit ChainModel(const Problem& problem)
      : layout_(make_layout(problem.input.size(), problem.pair_features, problem.classes)) {}

  std::string spec() const override { return "crf"; }
  const Layout& layout() const override { return layout_; }
  std::size_t outputs() const override { return 1; }
  bool is_convex() const override { return true; }

  void initialize(std::span<float> /*weights*/, const Examples& /*examples*/,
                  std::span<const RowIndex> /*rows*/, std::uint64_t /*seed*/,
                  ThreadPool& /*pool*/) const override {}

  std::unique_ptr<Objective> objective(const Examples& examples,
                                       ThreadPool& /*pool*/) const override {
    return make_objective(layout_, examples);
  }

  std::unique_ptr<Scorer> scorer(std::span<const float> weights) const override {
    return std::make_unique<SentenceScorer>(layout_, weights);
  }
  double loss(std::span<const float> scores, const Examples& /*examples*/,
              RowIndex /*row*/) const override {
    return -scores[0];
  }
  bool to_probabilities(std::span<float> /*scores*/) const override { return false; }

 private:
  Layout layout_;
};

void refuse_unknown_tags(const Sequences& sequences, std::span<const RowIndex> rows,
                         std::size_t classes) {
  if (sequences.unknown_tags.empty()) return;
  for (const RowIndex row : rows) {
    for (const std::size_t tag :
         std::span(sequences.tags).subspan(sequences.starts[row], sequences.length(row))) {
      if (tag < classes) continue;
      throw Error("sentence {} has the tag {}, which the --init model does not know", row + 1,
                  quote(sequences.unknown_tags[tag - classes]));
    }
  }
}

// A standard normal prior on each weight suits tags that tell a nat or more, as parts of speech do.
// Where nearly all are O, it outweighs the few entities and most go unfound. So its precision is
// the entropy of the tags, within these bounds.
constexpr double kLeastPrecision = 0.1;
constexpr double kMostPrecision = 1;

// Held-out quality stops rising after about so many updates, or the least epochs if that is more.
constexpr std::uint64_t kEnoughUpdates = 20'000;
constexpr std::uint64_t kLeastEpochs = 10;
constexpr std::uint64_t kMostEpochs = 50;

double entropy_of_tags(const Sequences& sequences, std::span<const RowIndex> rows,
                       std::size_t classes) {
  std::vector<double> counts(classes);
  double tokens = 0;
  for (const RowIndex row : rows) {
    tokens += static_cast<double>(sequences.length(row));
    for (std::size_t t = sequences.starts[row]; t < sequences.starts[row + 1]; ++t)
      ++counts[sequences.tags[t]];
  }
  double entropy = 0;
  for (const double count : counts) {
    if (count > 0) entropy -= count / tokens * std::log(count / tokens);
  }
  return entropy;
}

class ChainFamily final : public Family {
 public:
  bool knows(std::string_view spec) const override { return lower_case(trim(spec)) == "crf"; }

  std::optional<Task> task(std::string_view /*spec*/) const override { return Task::kTagging; }

  void recommend(const Problem& problem, const Examples& examples, std::span<const RowIndex> rows,
                 ModelOptions& model, TrainerOptions& trainer) const override {
    suggest(model.model, "crf");
    if (problem.task != Task::kTagging) return;  // `make` will refuse it.
    const auto& sequences = std::get<Sequences>(examples.features);
    refuse_unknown_tags(sequences, rows, problem.classes);
    if (trainer.merge_every) suggest(trainer.batch_size, 2U);
    suggest(trainer.batch_size, 1U);
    const std::size_t count = problem.row_count(rows);
    const bool full_batch = trainer.batch_size == kFullBatch;
    suggest_epochs(trainer, full_batch ? 200
                                       : std::clamp<std::uint64_t>(divide_up(kEnoughUpdates, count),
                                                                   kLeastEpochs, kMostEpochs));
    const double precision = std::clamp(entropy_of_tags(sequences, rows, problem.classes),
                                        kLeastPrecision, kMostPrecision);
    if (!trainer.l1) suggest(trainer.l2, two_digits(precision / static_cast<double>(count)));
    if (trainer.is_textbook()) return;
    // A rate that falls to zero ends as close as averaging does, and writes half as much.
    if (!trainer.optimizer && !full_batch) suggest(trainer.schedule, "quadratic");
    suggest(trainer.optimizer, "sgd");
  }

  std::unique_ptr<Model> make(const Problem& problem,
                              const ModelOptions& /*options*/) const override {
    if (problem.task != Task::kTagging)
      throw Error("crf needs sentences with a tag for each token");
    return std::make_unique<ChainModel>(problem);
  }

  std::vector<std::string_view> options(std::string_view /*spec*/) const override { return {}; }
};

}  // namespace

const Family& family() {
  static const ChainFamily instance;
  return instance;
}

}  // namespace schuss::crf
