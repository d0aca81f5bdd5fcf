#include "schuss/metrics/chunks.h"

#include <algorithm>
#include <map>

#include "schuss/base/text.h"

namespace schuss {

ChunkScheme::ChunkScheme(std::span<const std::string> tags) {
  std::map<std::string, int> types;
  std::size_t others = 0;
  bool starts = false;
  for (const std::string& name : tags) {
    const std::string place = lower_case(name.substr(0, 1));
    const auto is_among = [&](const char* letters) { return place.find_first_of(letters) == 0; };
    const bool typed = name.size() > 2 && (name[1] == '-' || name[1] == '_');
    Tag& tag = tags_.emplace_back();
    if (!is_among("bimelsu") || !(typed || name.size() == 1)) {
      if (name != "O" && name != "o") ++others;
      continue;
    }
    const auto [type, fresh] = types.try_emplace(typed ? name.substr(2) : "_", types.size());
    if (fresh) types_.push_back(type->first);
    tag = {type->second, is_among("bsu"), is_among("elsu")};
    starts |= is_among("bi");
    marks_chunks_ |= typed && is_among("bis");
  }
  // Bare letters could as well be parts of speech, unless there is nothing else.
  marks_chunks_ |= starts && others == 0;
}

bool ChunkScheme::continues(std::int32_t before, std::int32_t tag) const {
  return before >= 0 && tag >= 0 && !tags_[before].closes && !tags_[tag].opens &&
         tags_[before].type == tags_[tag].type;
}

void ChunkScheme::find_chunks(std::span<const std::int32_t> path,
                              std::vector<TagChunk>& chunks) const {
  chunks.clear();
  for (std::size_t t = 0; t < path.size(); ++t) {
    const int type = tags_[path[t]].type;
    if (type < 0) continue;
    if (t == 0 || !continues(path[t - 1], path[t])) chunks.push_back({t, t, type});
    chunks.back().last = t;
  }
}

bool ChunkScheme::fits(const TagChunk& chunk, std::size_t t, std::int32_t before,
                       std::int32_t tag) const {
  if (t > chunk.last) return !continues(before, tag);
  return tags_[tag].type == chunk.type && continues(before, tag) == (t > chunk.first);
}

ChunkCounter::ChunkCounter(std::span<const std::string> tags) : scheme_(tags) {
  types_.reserve(scheme_.types().size());
  for (const std::string& name : scheme_.types()) types_.push_back({name});
}

void ChunkCounter::add(std::span<const std::int32_t> actual,
                       std::span<const std::int32_t> predicted) {
  scheme_.find_chunks(actual, actual_);
  scheme_.find_chunks(predicted, predicted_);
  for (const TagChunk& chunk : actual_) ++types_[chunk.type].rows;
  for (const TagChunk& chunk : predicted_) {
    ++types_[chunk.type].predicted;
    if (std::binary_search(actual_.begin(), actual_.end(), chunk)) ++types_[chunk.type].correct;
  }
}

void ChunkCounter::report(Metrics& metrics) const {
  ClassMetrics& all = metrics.chunks.emplace(ClassMetrics{"all"});
  for (const ClassMetrics& type : types_) {
    if (type.rows + type.predicted > 0) metrics.chunk_types.push_back(type);
    all.rows += type.rows;
    all.predicted += type.predicted;
    all.correct += type.correct;
  }
  std::ranges::sort(metrics.chunk_types, {}, &ClassMetrics::name);
}

}  // namespace schuss
