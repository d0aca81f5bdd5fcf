#include "open_mpi.h"

#include "schuss/base/error.h"

#ifdef SCHUSS_MPI

#define OMPI_SKIP_MPICXX
#include <dlfcn.h>
#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "schuss/base/stopwatch.h"

#define SCHUSS_CALL(function) (mpi_symbol<decltype(function)*>(#function))

namespace schuss::cli {
namespace {

// MPI counts in ints.
constexpr std::size_t kMostInMessage = std::size_t{1} << 27;
constexpr double kFailureWaitSeconds = 1;
enum MessageTag { kRowsTag, kFailureTag };

template <class Pointer>
Pointer mpi_symbol(const char* name) {
  static void* const library = dlopen("libmpi.so.40", RTLD_NOW | RTLD_GLOBAL);
  void* address = library != nullptr ? dlsym(library, name) : nullptr;
  if (address == nullptr)
    throw Error("several ranks need Open MPI; install it (Debian: openmpi-bin)");
  return reinterpret_cast<Pointer>(address);
}

template <class T, class Send>
void in_messages(std::span<T> values, const Send& send) {
  for (std::size_t first = 0; first < values.size(); first += kMostInMessage) {
    send(&values[first], static_cast<int>(std::min(kMostInMessage, values.size() - first)));
  }
}

// MPI's own errors end the job, which is its default.
class OpenMpi final : public Job {
 public:
  OpenMpi() {
    int threading = 0;
    SCHUSS_CALL(MPI_Init_thread)(nullptr, nullptr, MPI_THREAD_FUNNELED, &threading);
    SCHUSS_CALL(MPI_Comm_rank)(world_, &rank_);
    SCHUSS_CALL(MPI_Comm_size)(world_, &size_);
    MPI_Comm machine = nullptr;
    SCHUSS_CALL(MPI_Comm_split_type)
    (world_, MPI_COMM_TYPE_SHARED, 0, mpi_symbol<MPI_Info>("ompi_mpi_info_null"), &machine);
    SCHUSS_CALL(MPI_Comm_size)(machine, &neighbours_);
    SCHUSS_CALL(MPI_Comm_free)(&machine);
  }

  std::size_t rank() const override { return rank_; }
  std::size_t size() const override { return size_; }
  std::size_t neighbours() const override { return neighbours_; }

  void sum(std::span<float> values) override { reduce(values, float_); }
  void sum(std::span<double> values) override { reduce(values, double_); }

  void broadcast(std::span<std::byte> bytes) override {
    in_messages(bytes, [&](std::byte* data, int count) {
      SCHUSS_CALL(MPI_Bcast)(data, count, byte_, 0, world_);
    });
  }

  std::vector<Array<std::byte>> exchange(std::span<const Bytes> outgoing) override {
    std::vector<std::size_t> sizes;
    for (const Bytes bytes : outgoing) sizes.push_back(bytes.size());
    SCHUSS_CALL(MPI_Alltoall)(MPI_IN_PLACE, 0, byte_, sizes.data(), sizeof sizes[0], byte_, world_);
    std::vector<Array<std::byte>> incoming;
    std::vector<MPI_Request> requests;
    for (int other = 0; other < size_; ++other) {
      Buffer<std::byte> bytes(sizes[other]);
      in_messages(std::span(bytes), [&](std::byte* data, int count) {
        receive_(data, count, byte_, other, kRowsTag, world_, &requests.emplace_back());
      });
      in_messages(outgoing[other], [&](const std::byte* data, int count) {
        send_(data, count, byte_, other, kRowsTag, world_, &requests.emplace_back());
      });
      incoming.emplace_back(std::move(bytes));
    }
    SCHUSS_CALL(MPI_Waitall)
    (static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
    return incoming;
  }

  Failure fail() override {
    std::vector<MPI_Request> heard(size_);
    for (int other = 0; other < size_; ++other) {
      MPI_Request told = nullptr;
      receive_(nullptr, 0, byte_, other, kFailureTag, world_, &heard[other]);
      send_(nullptr, 0, byte_, other, kFailureTag, world_, &told);
      SCHUSS_CALL(MPI_Request_free)(&told);
    }
    std::vector<int> failed(size_);
    for (const Stopwatch clock; clock.seconds() < kFailureWaitSeconds;) {
      for (int other = 0; other < size_; ++other) {
        SCHUSS_CALL(MPI_Test)(&heard[other], &failed[other], MPI_STATUS_IGNORE);
      }
      if (std::ranges::count(failed, 0) == 0) return {true, rank_ == 0};
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return {false, std::count(failed.begin(), failed.begin() + rank_, 0) == rank_};
  }

  // A rank that ends without finalising makes the launcher end the rest.
  void leave(int status, Failure failure) override {
    if (failure.is_general) {
      SCHUSS_CALL(MPI_Finalize)();
      return;
    }
    if (!failure.is_first)
      std::this_thread::sleep_for(std::chrono::duration<double>(2 * kFailureWaitSeconds));
    _exit(status);
  }

 private:
  template <class T>
  void reduce(std::span<T> values, MPI_Datatype type) {
    in_messages(values, [&](T* data, int count) {
      all_reduce_(MPI_IN_PLACE, data, count, type, sum_, world_);
    });
  }

  MPI_Comm world_ = mpi_symbol<MPI_Comm>("ompi_mpi_comm_world");
  MPI_Datatype byte_ = mpi_symbol<MPI_Datatype>("ompi_mpi_byte");
  MPI_Datatype float_ = mpi_symbol<MPI_Datatype>("ompi_mpi_float");
  MPI_Datatype double_ = mpi_symbol<MPI_Datatype>("ompi_mpi_double");
  MPI_Op sum_ = mpi_symbol<MPI_Op>("ompi_mpi_op_sum");
  decltype(MPI_Allreduce)* all_reduce_ = SCHUSS_CALL(MPI_Allreduce);
  decltype(MPI_Isend)* send_ = SCHUSS_CALL(MPI_Isend);
  decltype(MPI_Irecv)* receive_ = SCHUSS_CALL(MPI_Irecv);
  int rank_ = 0;
  int size_ = 1;
  int neighbours_ = 1;
};

}  // namespace

std::unique_ptr<Job> join_open_mpi() { return std::make_unique<OpenMpi>(); }

}  // namespace schuss::cli

#else

std::unique_ptr<schuss::cli::Job> schuss::cli::join_open_mpi() {
  throw Error("this schuss was built without MPI; build it again with -DSCHUSS_MPI=ON");
}

#endif
