#include "support/testing.h"

#include <isa-l/igzip_lib.h>

#include <cstdlib>
#include <fstream>
#include <iterator>

#include "schuss/base/random.h"
#include "schuss/kernels/instruction_set.h"

namespace schuss {

TemporaryFolder::TemporaryFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "schuss-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw Error("cannot make {}", pattern);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() { std::filesystem::remove_all(path_); }

std::string TemporaryFolder::write(const std::string& name, std::string_view contents) const {
  std::filesystem::create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name, std::ios::binary) << contents;
  return path_ / name;
}

std::string contents_of(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string gzipped(std::string_view contents) {
  std::vector<std::uint8_t> plain(contents.begin(), contents.end());
  std::vector<std::uint8_t> packed(2 * contents.size() + 1024);
  isal_zstream stream{};
  isal_deflate_stateless_init(&stream);
  stream.gzip_flag = IGZIP_GZIP;
  stream.next_in = plain.data();
  stream.avail_in = plain.size();
  stream.next_out = packed.data();
  stream.avail_out = packed.size();
  EXPECT_EQ(isal_deflate_stateless(&stream), COMP_OK);
  return {packed.begin(), packed.begin() + stream.total_out};
}

Buffer<float> random_floats(std::size_t count, std::uint64_t seed) {
  Buffer<float> values(count);
  Random random(seed, Purpose::kSampling);
  for (float& value : values) value = static_cast<float>(random.normal());
  return values;
}

std::vector<std::string> InstructionSetTest::all() { return kernels::instruction_sets(); }

void InstructionSetTest::SetUp() {
  kernels::use_instruction_set(GetParam());
  ASSERT_EQ(kernels::instruction_set(), GetParam());
}

void InstructionSetTest::TearDown() { kernels::use_instruction_set(all().front()); }

}  // namespace schuss
