#include "plugin.h"

#include <mpi.h>

#include <algorithm>
#include <thread>

namespace schuss::cli {
namespace {

enum MessageTag { kRowsTag, kFailureTag };

template <class T, class Send>
void in_messages(std::span<T> values, const Send& send) {
  constexpr std::size_t kMostInMessage = std::size_t{1} << 27;  // MPI counts in ints.
  for (std::size_t first = 0; first < values.size(); first += kMostInMessage) {
    send(&values[first], static_cast<int>(std::min(kMostInMessage, values.size() - first)));
  }
}

// MPICH spins while it waits. With more ranks than cores, each message would then cost a time
// slice.
void wait_and_give_way(MPI_Request& request) {
  for (int done = 0;; std::this_thread::yield()) {
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    if (done != 0) return;
  }
}

class LinkedMpi final : public MpiPlugin {
 public:
  Place start() override {
    int threading = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &place_.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &place_.size);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &place_.neighbours);
    MPI_Comm_free(&machine);
    return place_;
  }

  void finish() override { MPI_Finalize(); }

  void sum(std::span<float> values) override { reduce(values, MPI_FLOAT); }
  void sum(std::span<double> values) override { reduce(values, MPI_DOUBLE); }

  void broadcast(std::span<std::byte> bytes) override {
    in_messages(bytes, [](std::byte* data, int count) {
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Ibcast(data, count, MPI_BYTE, 0, MPI_COMM_WORLD, &request);
      wait_and_give_way(request);
    });
  }

  void exchange(std::span<const std::span<const std::byte>> outgoing,
                std::span<const std::span<std::byte>> incoming) override {
    std::vector<MPI_Request> requests;
    for (int other = 0; other < place_.size; ++other) {
      in_messages(incoming[other], [&](std::byte* data, int count) {
        MPI_Irecv(data, count, MPI_BYTE, other, kRowsTag, MPI_COMM_WORLD, &requests.emplace_back());
      });
      in_messages(outgoing[other], [&](const std::byte* data, int count) {
        MPI_Isend(data, count, MPI_BYTE, other, kRowsTag, MPI_COMM_WORLD, &requests.emplace_back());
      });
    }
    for (MPI_Request& request : requests) wait_and_give_way(request);
  }

  void announce_failure() override {
    for (int other = 0; other < place_.size; ++other) {
      MPI_Request told = MPI_REQUEST_NULL;
      MPI_Irecv(nullptr, 0, MPI_BYTE, other, kFailureTag, MPI_COMM_WORLD, &heard_.emplace_back());
      MPI_Isend(nullptr, 0, MPI_BYTE, other, kFailureTag, MPI_COMM_WORLD, &told);
      MPI_Request_free(&told);
    }
  }

  std::vector<int> failed_ranks() override {
    std::vector<int> failed;
    for (MPI_Request& request : heard_)
      MPI_Test(&request, &failed.emplace_back(), MPI_STATUS_IGNORE);
    return failed;
  }

 private:
  template <class T>
  static void reduce(std::span<T> values, MPI_Datatype type) {
    in_messages(values, [&](T* data, int count) {
#ifdef OPEN_MPI  // It gives way by itself, and tunes only its blocking sum to the size of the job.
      MPI_Allreduce(MPI_IN_PLACE, data, count, type, MPI_SUM, MPI_COMM_WORLD);
#else
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Iallreduce(MPI_IN_PLACE, data, count, type, MPI_SUM, MPI_COMM_WORLD, &request);
      wait_and_give_way(request);
#endif
    });
  }

  Place place_;
  std::vector<MPI_Request> heard_;
};

}  // namespace
}  // namespace schuss::cli

schuss::cli::MpiPlugin* schuss_mpi_plugin() {
  static schuss::cli::LinkedMpi plugin;
  return &plugin;
}
