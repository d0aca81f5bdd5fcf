#include "mpi_job.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <thread>

#include "schuss/base/error.h"
#include "schuss/base/stopwatch.h"
#include "schuss/base/text.h"

namespace schuss::cli {
namespace {

constexpr double kFailureWaitSeconds = 1;

// A plug-in is beside the program in a build folder, and in lib/schuss once it is installed.
MpiPlugin& load_plugin(std::span<const std::string_view> families) {
  const auto home = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  for (const std::string_view family : families) {
    for (const auto& folder : {home, home.parent_path() / "lib/schuss"}) {
      const std::filesystem::path file = folder / fmt::format("schuss-{}.so", family);
      if (!exists(file)) continue;
      // Open MPI's own plug-ins look for its symbols among the global ones.
      void* const library = dlopen(file.c_str(), RTLD_NOW | RTLD_GLOBAL);
      void* const entry = library != nullptr ? dlsym(library, "schuss_mpi_plugin") : nullptr;
      if (entry == nullptr) throw Error("cannot load MPI: {}", printable(dlerror()));
      return *reinterpret_cast<decltype(&schuss_mpi_plugin)>(entry)();
    }
  }
  throw Error(
      "this launcher needs the plug-in schuss-{0}.so; install its MPI's headers (Debian: "
      "lib{0}-dev), and build schuss with -DSCHUSS_MPI=ON",
      families.front());
}

}  // namespace

MpiJob::MpiJob(std::span<const std::string_view> families) : mpi_(load_plugin(families)) {}

std::vector<Array<std::byte>> MpiJob::exchange(std::span<const Bytes> outgoing) {
  std::vector<std::size_t> sizes_out(size());
  std::vector<std::size_t> sizes_in(size());
  std::vector<Bytes> sent;
  std::vector<std::span<std::byte>> received;
  for (std::size_t other = 0; other < size(); ++other) {
    sizes_out[other] = outgoing[other].size();
    sent.push_back(std::as_bytes(std::span(&sizes_out[other], 1)));
    received.push_back(std::as_writable_bytes(std::span(&sizes_in[other], 1)));
  }
  mpi_.exchange(sent, received);

  std::vector<Buffer<std::byte>> incoming;
  incoming.reserve(size());
  for (std::size_t other = 0; other < size(); ++other) {
    received[other] = incoming.emplace_back(sizes_in[other]);
  }
  mpi_.exchange(outgoing, received);
  return {std::move_iterator(incoming.begin()), std::move_iterator(incoming.end())};
}

MpiJob::Failure MpiJob::fail() {
  mpi_.announce_failure();
  for (const Stopwatch clock;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    const std::vector<int> failed = mpi_.failed_ranks();
    const bool is_general = std::ranges::count(failed, 0) == 0;
    if (is_general || clock.seconds() >= kFailureWaitSeconds) {
      return {is_general,
              std::count(failed.begin(), failed.begin() + place_.rank, 0) == place_.rank};
    }
  }
}

// A rank that ends without finalising makes the launcher end the rest.
void MpiJob::leave(int status, Failure failure) {
  if (failure.is_general) return mpi_.finish();
  if (!failure.is_first)
    std::this_thread::sleep_for(std::chrono::duration<double>(2 * kFailureWaitSeconds));
  _exit(status);
}

}  // namespace schuss::cli
