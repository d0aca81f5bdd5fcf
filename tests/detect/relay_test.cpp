#include "schuss/detect/relay.h"

#include <numeric>

#include "schuss/base/error.h"
#include "support/testing.h"

namespace schuss::detect {
namespace {

TEST(DetectorRelay, TakesThePiecesBeforeTheFirstFailureInOrder) {
  constexpr std::size_t kPieces = 200;
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    for (const std::size_t bad : {std::size_t{0}, std::size_t{77}, kPieces}) {
      std::vector<std::size_t> slots(threads);
      std::vector<std::size_t> taken;
      std::size_t counted = 0;
      const RelayStep steps[] = {
          {false,
           [&](std::size_t piece, std::size_t slot) {
             if (piece > bad) throw Error("a later piece");
             slots[slot] = piece;
           }},
          {true, [&](std::size_t piece, std::size_t /*slot*/) { EXPECT_EQ(counted++, piece); }},
          {false,
           [&](std::size_t piece, std::size_t /*slot*/) {
             if (piece == bad) throw Error("the first");
           }},
          {true, [&](std::size_t /*piece*/, std::size_t slot) { taken.push_back(slots[slot]); }}};
      std::string failure;
      try {
        run_relay(kPieces, steps, pool);
      } catch (const Error& error) {
        failure = error.what();
      }
      std::vector<std::size_t> expected(bad);
      std::iota(expected.begin(), expected.end(), 0);
      EXPECT_EQ(taken, expected);
      EXPECT_EQ(failure, bad < kPieces ? "the first" : "");
    }
  }
}

}  // namespace
}  // namespace schuss::detect
