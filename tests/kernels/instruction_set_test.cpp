#include "schuss/kernels/instruction_set.h"

#include <fstream>
#include <iterator>
#include <map>
#include <set>

#include "support/testing.h"

namespace schuss {

#if defined(__x86_64__)
TEST(InstructionSets, AreThoseThatLinuxListsAndTheBestIsInUse) {
  std::ifstream file("/proc/cpuinfo");
  const std::set<std::string> flags(std::istream_iterator<std::string>(file), {});
  std::vector<std::string> expected;
  for (const auto& [flag, name] :
       {std::pair{"avx512bw", "avx512"}, {"avx2", "avx2"}, {"sse4_2", "sse4"}}) {
    if (flags.contains(flag)) expected.emplace_back(name);
  }
  expected.emplace_back("portable");
  EXPECT_EQ(kernels::instruction_sets(), expected);
  EXPECT_EQ(kernels::instruction_set(), expected.front());
}
#endif

SCHUSS_SUITE_ON_EACH_INSTRUCTION_SET(EachInstructionSet);

TEST_P(EachInstructionSet, RunsKernelsOfItsOwnWidth) {
  const std::map<std::string, std::size_t> widths = {
      {"avx512", 16}, {"avx2", 8}, {"sse4", 4}, {"neon", 4}};
  if (GetParam() == "portable") {
    EXPECT_LE(kernels::lanes(), 4U);
  } else {
    EXPECT_EQ(kernels::lanes(), widths.at(GetParam()));
  }
}

}  // namespace schuss
