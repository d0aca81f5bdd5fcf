#include "schuss/pipeline/tagging.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "schuss/io/text/conll.h"
#include "schuss/metrics/chunks.h"
#include "schuss/models/crf/lattice.h"
#include "schuss/pipeline/spans.h"
#include "schuss/train/trainer.h"

namespace schuss {
namespace {

void count_tags(std::span<const std::int32_t> actual, std::span<const std::int32_t> predicted,
                Metrics& metrics) {
  metrics.tokens += actual.size();
  for (std::size_t t = 0; t < actual.size(); ++t) {
    ++metrics.classes[predicted[t]].predicted;
    if (actual[t] >= std::ssize(metrics.classes)) continue;
    ++metrics.classes[actual[t]].rows;
    if (actual[t] == predicted[t]) {
      ++metrics.classes[actual[t]].correct;
    } else {
      ++metrics.confusion[{actual[t], predicted[t]}];
    }
  }
}

void append_sentence(const Sentences& sentences, RowIndex row, std::span<const std::string> names,
                     bool marginals, crf::Lattice& lattice, std::string& out) {
  const std::span<const std::int32_t> path = lattice.best_path();
  if (marginals) lattice.sum_paths();
  for (std::size_t t = 0; t < path.size(); ++t) {
    append_tagged_line(sentences.lines[sentences.starts[row] + t], names, path[t],
                       marginals ? lattice.marginals(t) : std::span<const float>(), out);
  }
}

// Blank lines get records too, so that the output's lines match the input's.
std::string json_lines(const Sentences& sentences, RowIndex row, const Json& record) {
  constexpr std::string_view kBlank = "{\"text\":\"\",\"spans\":[]}\n";
  const auto [before, after] = blank_lines_around(sentences, row);
  std::string lines;
  for (std::size_t i = 0; i < before; ++i) lines += kBlank;
  lines += to_text(record) + '\n';
  for (std::size_t i = 0; i < after; ++i) lines += kBlank;
  return lines;
}

}  // namespace

Tagging tag_sentences(const TrainedModel& trained, const Sequences& sequences,
                      std::span<const RowIndex> rows, bool marginals, ThreadPool& pool) {
  if (rows.empty()) return {};
  const std::size_t classes = trained.preprocessor.classes().size();
  const std::size_t first = sequences.starts[rows.front()];
  const std::size_t tokens = sequences.starts[rows.back() + 1] - first;
  Tagging tagging = {Buffer<std::int32_t>(tokens), Buffer<float>(marginals ? tokens * classes : 0)};
  crf::for_each_lattice(trained.model->layout(), trained.weights, sequences, rows, pool,
                        [&](std::size_t i, crf::Lattice& lattice) {
                          const std::size_t token = sequences.starts[rows[i]] - first;
                          std::ranges::copy(lattice.best_path(), &tagging.tags[token]);
                          if (!marginals) return;
                          lattice.sum_paths();
                          for (std::size_t t = 0; t < lattice.length(); ++t) {
                            std::ranges::copy(lattice.marginals(t),
                                              &tagging.marginals[(token + t) * classes]);
                          }
                        });
  return tagging;
}

Metrics evaluate_tags(const TrainedModel& trained, std::span<const float> weights,
                      const Examples& examples, std::span<const RowIndex> rows, ThreadPool& pool) {
  const auto& sequences = std::get<Sequences>(examples.features);
  Buffer<std::int32_t> predicted(sequences.tokens());
  std::vector<double> losses(rows.size());
  crf::for_each_lattice(trained.model->layout(), weights, sequences, rows, pool,
                        [&](std::size_t i, crf::Lattice& lattice) {
                          losses[i] = lattice.sum_paths() - lattice.score(lattice.given_path());
                          std::ranges::copy(lattice.best_path(),
                                            &predicted[sequences.starts[rows[i]]]);
                        });

  Metrics metrics = {.rows = rows.size()};
  std::vector<std::string> names = trained.preprocessor.classes();
  for (const std::string& name : names) metrics.classes.push_back({name});
  names.insert(names.end(), sequences.unknown_tags.begin(), sequences.unknown_tags.end());
  ChunkCounter chunks(names);
  double weight = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::size_t first = sequences.starts[rows[i]];
    const auto actual = std::span(sequences.tags).subspan(first, sequences.length(rows[i]));
    const auto guessed = std::span(predicted).subspan(first, actual.size());
    count_tags(actual, guessed, metrics);
    chunks.add(actual, guessed);
    if (std::ranges::max(actual) >= std::ssize(metrics.classes)) continue;
    weight += examples.weight(rows[i]);
    metrics.loss += examples.weight(rows[i]) * losses[i];
  }
  metrics.loss /= weight;
  if (chunks.marks_chunks()) chunks.report(metrics);

  metrics.set_accuracy(metrics.tokens);
  return metrics;
}

void write_tags(const TrainedModel& trained, Dataset data, const PredictionOptions& options,
                ThreadPool& pool, std::vector<std::string>& notices,
                const std::function<void(std::string_view)>& write) {
  constexpr std::size_t kBlockRows = 1024;
  data.labels.reset();  // They may be placeholders, such as CoNLL-U's _.
  const Examples examples = trained.preprocessor.apply(data, pool, notices);
  const auto& sentences = std::get<Sentences>(data.features);
  const auto& sequences = std::get<Sequences>(examples.features);
  const std::vector<RowIndex> rows = all_rows(sentences.rows);
  std::vector<std::string> texts(kBlockRows);
  std::string joined;
  for (std::size_t first = 0; first < rows.size(); first += kBlockRows) {
    const auto block = std::span(rows).subspan(first, std::min(kBlockRows, rows.size() - first));
    if (options.spans) {
      for_each_span_record(trained, sentences, sequences, block, pool,
                           [&](std::size_t i, const Json& record) {
                             texts[i] = json_lines(sentences, block[i], record);
                           });
    } else {
      crf::for_each_lattice(trained.model->layout(), trained.weights, sequences, block, pool,
                            [&](std::size_t i, crf::Lattice& lattice) {
                              texts[i].clear();
                              append_sentence(sentences, block[i], trained.preprocessor.classes(),
                                              options.probabilities, lattice, texts[i]);
                            });
    }
    joined.clear();
    for (std::size_t i = 0; i < block.size(); ++i) joined += texts[i];
    write(joined);
  }
}

}  // namespace schuss
