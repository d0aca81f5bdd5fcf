#include "schuss/pipeline/validation/stored_scores.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "schuss/metrics/scoring.h"

namespace schuss {
namespace {

constexpr std::size_t kAbsent = SIZE_MAX;

// For each of the `wanted` classes, its place among `own`.
std::vector<std::size_t> places_of(std::span<const std::string> wanted,
                                   std::span<const std::string> own) {
  // A class goes by its commonest spelling, which may differ from one set of rows to another.
  const std::unordered_set<std::string> exact(wanted.begin(), wanted.end());
  std::unordered_map<std::string, std::size_t> known;
  for (std::size_t c = 0; c < own.size(); ++c) known.emplace(own[c], c);
  for (std::size_t c = 0; c < own.size(); ++c) {
    if (!exact.contains(own[c])) known.emplace(category_key(own[c]), c);
  }
  std::vector<std::size_t> places;
  for (const std::string& name : wanted) {
    const auto found = known.find(known.contains(name) ? name : category_key(name));
    places.push_back(found != known.end() ? found->second : kAbsent);
  }
  return places;
}

}  // namespace

StoredScores::StoredScores(const TrainedModel& common, std::size_t rows)
    : common_(common.preprocessor), outputs_(common.model->outputs()), slots_(rows) {}

void StoredScores::add(Scorer& scorer, const Preprocessor& own, std::size_t trained_rows,
                       const Examples& examples, std::span<const RowIndex> rows, ThreadPool& pool) {
  const bool classifies = !own.classes().empty();
  const std::size_t width = classifies ? own.classes().size() : outputs_;
  std::vector<std::size_t> places(outputs_);
  std::iota(places.begin(), places.end(), 0);
  if (classifies) places = places_of(common_.classes(), own.classes());
  const auto shift = static_cast<float>(own.target_origin() - common_.target_origin());
  const auto handicap = static_cast<float>(std::log1p(trained_rows));
  for_each_scored_block(scorer, width, examples, rows, pool,
                        [&](std::span<const RowIndex> block, std::span<const float> all) {
                          for (std::size_t i = 0; i < block.size(); ++i) {
                            const auto given = all.subspan(i * width, width);
                            slots_[block[i]] = scores_.size() / outputs_;
                            for (const std::size_t place : places) {
                              scores_.push_back(place == kAbsent
                                                    ? std::ranges::max(given) - handicap
                                                    : given[place] + shift);
                            }
                          }
                        });
  const auto added = rows_.insert(rows_.end(), rows.begin(), rows.end());
  std::inplace_merge(rows_.begin(), added, rows_.end());
}

void StoredScores::score(const Examples& /*examples*/, std::span<const RowIndex> rows,
                         std::span<float> scores, ThreadPool& /*pool*/) {
  for (std::size_t i = 0; i < rows.size(); ++i)
    std::copy_n(&scores_[slots_[rows[i]] * outputs_], outputs_, &scores[i * outputs_]);
}

}  // namespace schuss
