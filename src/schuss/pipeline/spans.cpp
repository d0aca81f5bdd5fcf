#include "schuss/pipeline/spans.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "schuss/base/text.h"
#include "schuss/metrics/chunks.h"
#include "schuss/models/crf/lattice.h"

namespace schuss {
namespace {

// The first column that the model reads. Named features have none.
std::optional<std::size_t> column_of_words(const FileLayout& layout) {
  std::size_t column = 0;
  for (const FileLayout::Field& field : layout.fields) {
    if (field.role != FileLayout::Role::kTexts) continue;
    if (!field.unread) return column;
    ++column;
  }
  return std::nullopt;
}

// Takes a sentence's spans from left to right.
class SpanRecord {
 public:
  SpanRecord(const Sentences& sentences, RowIndex row, std::optional<std::size_t> words) {
    const std::size_t first = sentences.starts[row];
    const std::size_t end = sentences.starts[row + 1];
    if (!sentences.texts.codes.empty()) text_ = sentences.texts[row];
    if (!text_.empty()) extents_ = &sentences.extents[2 * first];
    for (std::size_t t = first; words && text_.empty() && t < end; ++t)
      tokens_.emplace_back(sentences.cells[t * sentences.columns + *words]);
  }

  void add(std::size_t first, std::size_t last, const std::string& label, double probability) {
    Json& span = spans_.emplace_back(Json::object());
    span["start"] = text_.empty() ? first : characters_before(extents_[2 * first]);
    span["end"] = text_.empty() ? last + 1 : characters_before(extents_[2 * last + 1]);
    span["label"] = label;
    if (!text_.empty())
      span["text"] = text_.substr(extents_[2 * first], bytes_ - extents_[2 * first]);
    if (!tokens_.empty())
      span["text"] = join(std::span(tokens_).subspan(first, last + 1 - first), " ");
    span["confidence"] = std::round(std::min(probability, 1.0) * 1e6) / 1e6;
  }

  Json finish() && {
    Json record = Json::object();
    if (!text_.empty()) record["text"] = text_;
    if (!tokens_.empty()) record["tokens"] = tokens_;
    record["spans"] = std::move(spans_);
    return record;
  }

 private:
  std::size_t characters_before(std::size_t byte) {
    characters_ += character_count(text_.substr(bytes_, byte - bytes_));
    bytes_ = byte;
    return characters_;
  }

  std::string_view text_;
  const std::uint32_t* extents_ = nullptr;
  std::vector<std::string> tokens_;
  std::size_t bytes_ = 0;  // Of the text, up to the last offset.
  std::size_t characters_ = 0;
  Json spans_ = Json::array();
};

void add_chunks(const ChunkScheme& scheme, crf::Lattice& lattice, SpanRecord& record) {
  std::vector<TagChunk> chunks;
  scheme.find_chunks(lattice.best_path(), chunks);
  if (!chunks.empty()) lattice.sum_paths();
  for (const TagChunk& chunk : chunks) {
    const auto fits = [&](std::size_t t, std::int32_t before, std::int32_t tag) {
      return scheme.fits(chunk, t, before, tag);
    };
    record.add(chunk.first, chunk.last, scheme.types()[chunk.type],
               lattice.probability(chunk.first, chunk.last + 1, fits));
  }
}

void add_each_token(std::span<const std::string> tags, crf::Lattice& lattice, SpanRecord& record) {
  const std::span<const std::int32_t> path = lattice.best_path();
  lattice.sum_paths();
  for (std::size_t t = 0; t < path.size(); ++t)
    record.add(t, t, tags[path[t]], lattice.marginals(t)[path[t]]);
}

}  // namespace

void for_each_span_record(const TrainedModel& trained, const Sentences& sentences,
                          const Sequences& sequences, std::span<const RowIndex> rows,
                          ThreadPool& pool, const std::function<void(std::size_t, Json)>& use) {
  const std::vector<std::string>& tags = trained.preprocessor.classes();
  const ChunkScheme scheme(tags);
  std::optional<std::size_t> words = column_of_words(trained.preprocessor.layout());
  if (words >= sentences.columns) words.reset();
  crf::for_each_lattice(trained.model->layout(), trained.weights, sequences, rows, pool,
                        [&](std::size_t i, crf::Lattice& lattice) {
                          SpanRecord record(sentences, rows[i], words);
                          scheme.marks_chunks() ? add_chunks(scheme, lattice, record)
                                                : add_each_token(tags, lattice, record);
                          use(i, std::move(record).finish());
                        });
}

}  // namespace schuss
