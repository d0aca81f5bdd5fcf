// schuss_fuzz --target=NAME [--seconds=N] [--refusals] [libFuzzer's arguments]
//
// --refusals prints each Error, which shows how far a seed gets.
// Times are those of the CPU, so that a busy machine neither shortens a run nor fakes a hang.
#include <sys/time.h>

#include <algorithm>
#include <csignal>
#include <ctime>
#include <limits>
#include <map>
#include <random>

#include "case.h"
#include "schuss/base/text.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace schuss::fuzz {
namespace {

constexpr int kHangSeconds = 10;

using Target = void (*)(Case&, ThreadPool&);
Target target = nullptr;
bool prints_refusals = false;
double run_seconds = std::numeric_limits<double>::infinity();

Target target_named(std::string_view name) {
  // Targets that share a function differ in their seeds.
  const std::map<std::string_view, Target> targets = {
      {"idx", arrays},          {"numpy", arrays},
      {"libsvm", rows},         {"table", rows},
      {"conll", sentences},     {"png", png},
      {"layers", layers},       {"model", model},
      {"flows", flows},         {"checkpoint", checkpoint},
      {"detector", detector},   {"observations", observations},
      {"reactions", reactions}, {"allow", allow}};
  return targets.contains(name) ? targets.at(name) : nullptr;
}

// Puts a value at the edge of some type in the place of a number, written or binary.
void plant_extreme(std::string& bytes, std::minstd_rand& random) {
  static const std::vector<std::string> written = split(
      "0 1 2 -1 0.5 255 65536 16777217 268435456 2147483647 2147483648 4294967295 4294967296 "
      "9223372036854775807 9223372036854775808 18446744073709551615 1e15 3e38 -3e38 1e39 1e100 "
      "1e308 -1e308 1e-45 1e-320 nan inf null [] {} \"\"",
      ' ');
  // As whole numbers and, in their upper halves too, as floating point.
  constexpr std::uint64_t kBinary[] = {0,          ~0ULL,          1ULL << 63,     ~0ULL >> 1,
                                       1ULL << 32, 0x7ffULL << 52, 0x7feULL << 52, 0x7f7ULL << 52};
  const std::size_t place = random() % bytes.size();
  const std::size_t start = bytes.find_first_of("0123456789", place);
  if (start != bytes.npos && random() % 4 != 0) {
    const std::size_t end = bytes.find_first_not_of("0123456789.", start);
    bytes.replace(start, end - start, written[random() % written.size()]);
  } else {
    const std::size_t size = random() % 2 == 0 ? 4 : 8;
    const auto* value = reinterpret_cast<const char*>(&kBinary[random() % std::size(kBinary)]);
    bytes.replace(place, size, value + 8 - size, size);
  }
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  for (const std::string_view argument : std::span(*arguments, *count)) {
    const std::string_view value = argument.substr(argument.find('=') + 1);
    if (argument.starts_with("--target=")) target = target_named(value);
    if (argument.starts_with("--seconds=")) run_seconds = to_number(value).value_or(0);
    prints_refusals |= argument == "--refusals";
  }
  if (target == nullptr) fail("give --target=NAME, with a name from fuzz/main.cpp");
  std::signal(SIGPROF, [](int /*signal*/) { fail("a hang"); });
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const itimerval deadline = {.it_value = {kHangSeconds}};
  setitimer(ITIMER_PROF, &deadline, nullptr);
  try {
    Case input({reinterpret_cast<const char*>(data), size});
    ThreadPool pool(1);
    target(input, pool);
  } catch (const Error& error) {
    if (prints_refusals) fmt::print(stderr, "refused: {}\n", error.what());
  }
  if (std::clock() > run_seconds * CLOCKS_PER_SEC) std::raise(SIGUSR1);  // libFuzzer then ends.
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  if (size == 0 || random() % 4 != 0) return LLVMFuzzerMutate(data, size, most);
  std::string bytes(reinterpret_cast<const char*>(data), size);
  plant_extreme(bytes, random);
  return bytes.copy(reinterpret_cast<char*>(data), most);
}

}  // namespace schuss::fuzz
