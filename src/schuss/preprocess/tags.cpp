#include "schuss/preprocess/tags.h"

#include <algorithm>
#include <unordered_map>

#include "schuss/base/error.h"
#include "schuss/base/limits.h"
#include "schuss/base/text.h"

namespace schuss {

std::vector<std::string> learn_tags(const Dataset& data, std::span<const RowIndex> rows) {
  const Array<std::uint64_t>& starts = std::get<Sentences>(data.features).starts;
  const Labels& labels = *data.labels;
  std::vector<bool> seen(labels.names.size());
  std::vector<std::string> tags;
  for (const RowIndex row : rows) {
    for (std::size_t token = starts[row]; token < starts[row + 1]; ++token) {
      const auto code = static_cast<std::size_t>(labels.values[token]);
      if (!seen.at(code)) tags.push_back(labels.names[code]);
      seen[code] = true;
    }
  }
  if (tags.size() < 2) {
    throw Error("{}: every training token has the tag {}, which is nothing to learn from",
                data.source, quote(tags.front()));
  }
  if (tags.size() > limits::kTags) {
    throw Error("{} has {} tags, such as {}, past the limit of {}; name their column with --label",
                data.source, with_commas(tags.size()), quote(tags.back()),
                with_commas(limits::kTags));
  }
  std::ranges::sort(tags);
  return tags;
}

void apply_tags(std::span<const std::string> classes, const Dataset& data, Sequences& sequences,
                std::vector<std::string>& notices) {
  std::unordered_map<std::string, std::int32_t> exact;
  std::unordered_map<std::string, std::int32_t> loose;
  for (std::size_t i = 0; i < classes.size(); ++i) {
    exact.emplace(classes[i], i);
    loose.emplace(lower_case(classes[i]), i);
  }
  const Labels& labels = *data.labels;
  std::vector<std::int32_t> tag_of_code;
  for (const std::string& name : labels.names) {
    if (exact.contains(name) || loose.contains(lower_case(name))) {
      tag_of_code.push_back(exact.contains(name) ? exact[name] : loose[lower_case(name)]);
    } else {
      tag_of_code.push_back(classes.size() + sequences.unknown_tags.size());
      sequences.unknown_tags.push_back(name);
    }
  }
  Buffer<std::int32_t> tags(labels.values.size());
  std::size_t unknown = 0;
  for (std::size_t token = 0; token < tags.size(); ++token) {
    tags[token] = tag_of_code.at(static_cast<std::size_t>(labels.values[token]));
    if (tags[token] >= std::ssize(classes)) ++unknown;
  }
  if (unknown > 0) {
    notices.push_back(fmt::format(
        "{}: tags not seen in training, such as {}, are on {} of {} tokens", data.source,
        quote(sequences.unknown_tags.front()), with_commas(unknown), with_commas(tags.size())));
  }
  sequences.tags = std::move(tags);
}

}  // namespace schuss
