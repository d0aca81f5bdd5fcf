// Chunks, such as noun phrases or names, that runs of tags mark. They are counted as by conlleval.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "schuss/metrics/metrics.h"

namespace schuss {

struct TagChunk {
  std::size_t first;
  std::size_t last;
  int type;

  bool operator<(const TagChunk& other) const {
    return std::tie(first, last, type) < std::tie(other.first, other.last, other.type);
  }
};

/// Reads IOB1, IOB2, IOE, IOBES, BILOU and BMES alike. Any tag outside those schemes counts as O.
/// Tags go by their places in the list that it was given.
class ChunkScheme {
 public:
  explicit ChunkScheme(std::span<const std::string> tags);

  /// False for tags such as parts of speech.
  bool marks_chunks() const { return marks_chunks_; }
  const std::vector<std::string>& types() const { return types_; }

  void find_chunks(std::span<const std::int32_t> path, std::vector<TagChunk>& chunks) const;
  /// A path has the chunk just if this holds for each t from its first token to the one after its
  /// last. Outside the sentence the tag is -1.
  bool fits(const TagChunk& chunk, std::size_t t, std::int32_t before, std::int32_t tag) const;

 private:
  struct Tag {
    int type = -1;        ///< Outside any chunk.
    bool opens = false;   ///< Even after a tag of its type.
    bool closes = false;  ///< Even before one.
  };

  bool continues(std::int32_t before, std::int32_t tag) const;

  std::vector<Tag> tags_;
  std::vector<std::string> types_;
  bool marks_chunks_ = false;
};

class ChunkCounter {
 public:
  explicit ChunkCounter(std::span<const std::string> tags);

  bool marks_chunks() const { return scheme_.marks_chunks(); }

  /// One sentence, as places in the tags.
  void add(std::span<const std::int32_t> actual, std::span<const std::int32_t> predicted);

  /// Sets the metrics' chunks and chunk_types.
  void report(Metrics& metrics) const;

 private:
  ChunkScheme scheme_;
  std::vector<ClassMetrics> types_;
  std::vector<TagChunk> actual_;
  std::vector<TagChunk> predicted_;
};

}  // namespace schuss
