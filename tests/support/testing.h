// What the C++ tests share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "schuss/base/buffer.h"
#include "schuss/base/error.h"

namespace schuss {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

/// A folder that lasts for one test.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  const std::filesystem::path& path() const { return path_; }
  /// Writes a file, and returns its path.
  std::string write(const std::string& name, std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

std::string contents_of(const std::filesystem::path& path);
std::string gzipped(std::string_view contents);

/// Standard normal values.
Buffer<float> random_floats(std::size_t count, std::uint64_t seed);

/// The message of the Error that `action` throws.
template <class Action>
std::string error_from(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

/// Runs each TEST_P of a suite on every instruction set that the machine has.
class InstructionSetTest : public testing::TestWithParam<std::string> {
 public:
  static std::vector<std::string> all();

 protected:
  void SetUp() override;
  void TearDown() override;
};

}  // namespace schuss

// NOLINTBEGIN(bugprone-macro-parentheses)
#define SCHUSS_SUITE_ON_EACH_INSTRUCTION_SET(Suite)                    \
  using Suite = ::schuss::InstructionSetTest;                          \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::ValuesIn(Suite::all()), \
                           [](const auto& set) { return set.param; })
// NOLINTEND(bugprone-macro-parentheses)
