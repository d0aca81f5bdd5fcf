// What the targets share. A target may throw Error. Any other exception is a finding.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schuss/pipeline/train.h"

namespace schuss::fuzz {

/// One input: a line of `option=value` with `&` between them, and then files with a line of `~~`
/// between them. It holds all that a finding needs.
class Case {
 public:
  explicit Case(std::string_view bytes);
  ~Case();
  Case(const Case&) = delete;
  Case& operator=(const Case&) = delete;

  /// Sets those of the group that the case has, except for options that name a file.
  void set(const OptionGroup& group) const;
  std::optional<std::string> option(const std::string& name) const;
  /// An option of the target's own, brought within 1 .. most.
  std::size_t count(const std::string& name, std::size_t most) const;

  std::size_t parts() const { return parts_.size(); }
  /// Empty past the last.
  std::string part(std::size_t index) const { return index < parts() ? parts_[index] : ""; }

  /// The path of a file in memory, which lasts as long as the case.
  std::string file(std::string_view contents);

 private:
  OptionValues options_;
  std::vector<std::string> parts_;
  std::vector<int> descriptors_;
};

/// Ends the run with a finding.
[[noreturn]] void fail(std::string_view claim);

/// Whatever schuss wrote, it must be able to read.
template <class Read>
auto read_back(const Read& read) try {
  return read();
} catch (const Error& error) {
  fail(error.what());
}

Dataset read_file(const std::string& path, const ReadOptions& options, ThreadPool& pool,
                  const FileLayout* trained = nullptr);

/// Trains for one epoch, and gives the model as its file does. Gives nothing if that would be slow.
std::optional<TrainedModel> train_briefly(Dataset data, TrainOptions options, ThreadPool& pool);

/// Describes the model, predicts, evaluates and exports.
void use_model(const TrainedModel& trained, const Dataset& data, ThreadPool& pool);

void arrays(Case& input, ThreadPool& pool);
void rows(Case& input, ThreadPool& pool);
void sentences(Case& input, ThreadPool& pool);
void png(Case& input, ThreadPool& pool);
void flows(Case& input, ThreadPool& pool);
void allow(Case& input, ThreadPool& pool);

void layers(Case& input, ThreadPool& pool);
void model(Case& input, ThreadPool& pool);
void checkpoint(Case& input, ThreadPool& pool);
void detector(Case& input, ThreadPool& pool);

void reactions(Case& input, ThreadPool& pool);
void observations(Case& input, ThreadPool& pool);

}  // namespace schuss::fuzz
