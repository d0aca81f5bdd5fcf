#include "schuss/io/file/atomic_file.h"
#include "schuss/io/file/input.h"
#include "support/testing.h"

namespace schuss {
namespace {

std::string read_in_pieces(const std::string& path) {
  Input input(path);
  input.peek(5);
  std::string all;
  std::string piece(1000, ' ');
  while (const std::size_t count = input.read(std::as_writable_bytes(std::span(piece)))) {
    all.append(piece, 0, count);
  }
  return all;
}

std::string numbered_lines() {
  std::string text;
  for (std::uint64_t i = 0; i < 100'000; ++i) text += fmt::format("{}\n", i * i);
  return text;
}

}  // namespace

TEST(Input, ReadsPlainAndGzippedFilesAlike) {
  const TemporaryFolder folder;
  const std::string text = numbered_lines();
  EXPECT_TRUE(read_in_pieces(folder.write("plain", text)) == text);
  EXPECT_TRUE(read_in_pieces(folder.write("packed", gzipped(text))) == text);
  EXPECT_TRUE(read_in_pieces(folder.write("two", gzipped(text) + gzipped("end"))) == text + "end");
  EXPECT_EQ(read_in_pieces(folder.write("empty", "")), "");
}

TEST(Input, NamesWhatIsWrong) {
  const TemporaryFolder folder;
  std::string packed = gzipped(numbered_lines());
  for (const std::size_t kept : {std::size_t{5}, packed.size() / 2, packed.size() - 1}) {
    EXPECT_THAT(error_from([&] { read_in_pieces(folder.write("cut.gz", packed.substr(0, kept))); }),
                AllOf(HasSubstr("cut.gz"), HasSubstr("truncated")));
  }
  packed[packed.size() / 2] ^= 1;
  EXPECT_THAT(error_from([&] { read_in_pieces(folder.write("bad", packed)); }),
              HasSubstr("damaged"));
  EXPECT_THAT(error_from([&] { read_in_pieces(folder.path() / "absent"); }),
              AllOf(HasSubstr("absent"), HasSubstr("No such file")));
}

TEST(AtomicFile, ChangesNothingUntilCommitted) {
  const TemporaryFolder folder;
  const std::string path = folder.write("model", "old");
  AtomicFile(path).write("new");
  EXPECT_EQ(contents_of(path), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
  write_file(path, "new");
  EXPECT_EQ(contents_of(path), "new");
}

TEST(AtomicFile, KeepsLinksAndPermissions) {
  namespace fs = std::filesystem;
  const TemporaryFolder folder;
  const std::string path = folder.write("model", "old");
  const auto owner_only = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(path, owner_only);
  fs::create_symlink(path, folder.path() / "latest");
  write_file(folder.path() / "latest", "new");
  EXPECT_EQ(contents_of(path), "new");
  EXPECT_EQ(fs::status(path).permissions(), owner_only);
}

}  // namespace schuss
