// Chunks, such as noun phrases or names, that runs of tags mark. They are counted as by conlleval.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "schuss/metrics/metrics.h"

namespace schuss {

/// Reads IOB1, IOB2, IOE, IOBES, BILOU and BMES alike. Any tag outside those schemes counts as O.
class ChunkCounter {
 public:
  explicit ChunkCounter(std::span<const std::string> tags);

  /// False for tags such as parts of speech.
  bool marks_chunks() const { return marks_chunks_; }

  /// One sentence, as places in the tags.
  void add(std::span<const std::int32_t> actual, std::span<const std::int32_t> predicted);

  /// Sets the metrics' chunks and chunk_types.
  void report(Metrics& metrics) const;

 private:
  struct Tag {
    int type = -1;        ///< Outside any chunk.
    bool opens = false;   ///< Even after a tag of its type.
    bool closes = false;  ///< Even before one.
  };
  struct Chunk {
    std::size_t first;
    std::size_t last;
    int type;

    bool operator<(const Chunk& other) const {
      return std::tie(first, last, type) < std::tie(other.first, other.last, other.type);
    }
  };

  void find_chunks(std::span<const std::int32_t> path, std::vector<Chunk>& chunks) const;

  std::vector<Tag> tags_;
  std::vector<ClassMetrics> types_;
  bool marks_chunks_ = false;
  std::vector<Chunk> actual_;
  std::vector<Chunk> predicted_;
};

}  // namespace schuss
