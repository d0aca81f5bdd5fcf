// A pass through a network, laid out once as a list of steps and then run for every batch.
//
// Most steps treat each example alone. A run of those is a phase: a thread takes a small group of
// examples through all of it, forward and backward, while the group is in its cache. A step that
// needs all examples at once (batch statistics, or a wide layer split by output) stands between
// phases. Values that cross from one phase to another are kept for a whole slab of examples, and
// the others only for a group. A large batch is taken a slab at a time, so memory does not grow
// with it.
//
// A slab's rows are cut into tasks by the shapes alone. Each task sums its own weight gradients,
// and those are added in task order, so the number of threads changes no result.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "schuss/base/buffer.h"
#include "schuss/base/thread_pool.h"
#include "schuss/data/examples.h"
#include "schuss/kernels/precision.h"
#include "schuss/optim/objective.h"

namespace schuss::net {

/// An activation or its gradient, stored as [example][y][x][channel].
struct Value {
  int id = -1;
  Shape shape;
  bool has_gradient = false;  ///< Whether it depends on any trained weight.
  double density = 1;  ///< Of a gradient: at most this share of it is expected to be non-zero.

  std::size_t size() const { return shape.size(); }
};

/// Where the gradient of a tensor goes.
struct GradientSlot {
  std::size_t offset;       ///< In the layout.
  std::size_t task_offset;  ///< In a task's own sums.
  std::size_t size;
};

/// The operands of one run.
struct Pass {
  const float* weights;
  const Examples& examples;
  Batch batch;
  ThreadPool& pool;
  float* scores = nullptr;  ///< For scoring.
  float* target = nullptr;  ///< For training: gets `scale` times the mean gradient.
  float scale = 1;
};

class Program;

/// The examples that a step is to work on.
class Group {
 public:
  const Pass& pass;
  std::size_t first = 0;  ///< In the batch.
  std::size_t rows = 0;
  std::size_t task = 0;
  std::size_t tasks = 1;  ///< In each phase of this slab.

  float* operator[](const Value& value) const;
  float* gradient(const GradientSlot& slot) const;
  float* scratch(int thread) const;
  float* scratch() const { return scratch(thread_); }
  std::span<const RowIndex> indices() const { return pass.batch.rows.subspan(first, rows); }

  /// Calls `part(index, thread)` for each index: on all threads if they are idle, or else in turn.
  template <class Part>
  void for_each(std::size_t count, const Part& part) const {
    if (alone_ && count > 1) return pass.pool.run(count, part);
    for (std::size_t index = 0; index < count; ++index) part(index, thread_);
  }
  /// Calls `part(index, scratch)` for each index: as `for_each` does if `threaded`, or else in
  /// turn.
  template <class Part>
  void for_each(std::size_t count, bool threaded, const Part& part) const {
    const std::size_t jobs = threaded ? count : 1;
    for_each(jobs, [&](std::size_t job, int thread) {
      for (std::size_t index = job; index < count; index += jobs) part(index, scratch(thread));
    });
  }

 private:
  friend class Program;
  Group(const Pass& operands, Program& program) : pass(operands), program_(program) {}

  Program& program_;
  std::size_t slab_row_ = 0;
  std::size_t most_rows_ = 0;  // In this phase.
  int thread_ = 0;
  bool alone_ = true;
  float* sums_ = nullptr;  // The task's own, or null if gradients go straight to the target.
};

class Program {
 public:
  using Step = std::function<void(const Group&)>;
  static constexpr std::size_t kMostTasks = 64;

  /// For batches of about `rows` examples. More are allowed, unless a step needs the whole batch.
  /// Products may round their factors to `precision`, where the machine gains by it.
  Program(bool training, std::size_t rows, bool sparse_input,
          kernels::Precision precision = kernels::Precision::kFloat32)
      : training_(training),
        rows_(rows),
        sparse_input_(sparse_input),
        precision_(kernels::has_bfloat16() ? precision : kernels::Precision::kFloat32) {}

  bool training() const { return training_; }
  std::size_t rows() const { return rows_; }
  /// About how many examples are processed before the weights change. In scoring they never do.
  std::size_t uses_of_weights() const {
    return training_ ? rows_ : std::max<std::size_t>(rows_, 64);
  }
  /// About how many examples one thread takes at a time.
  std::size_t typical_task_rows() const { return divide_up(rows_, most_tasks(rows_)); }
  bool sparse_input() const { return sparse_input_; }
  kernels::Precision precision() const { return precision_; }

  // Laying out. Layers call these, and then the owner calls `link`.

  /// Declares an activation or a gradient. In a step, `group[value]` is its memory.
  Value value(Shape shape, bool has_gradient = true);
  /// A value that takes over the memory of `x`, if the step that writes it is the last to read `x`.
  /// That step must work either way. The value has the shape and `has_gradient` of `x`.
  Value in_place_of(const Value& x);
  /// Rematerialisation: says that a value just written is cheaper to compute again than to keep
  /// for a later phase. `remake` adds the steps for a copy.
  void offer_remake(const Value& value, std::function<Value()> remake);
  bool can_remake(const Value& value) const { return remakes_.contains(value.id); }
  /// The value for a per-group step that follows: itself, or a copy made in that step's phase.
  Value recall(const Value& value);
  /// For the gradient of the tensor at `offset` in the layout. Per-group steps add to
  /// `group.gradient(slot)`, and the program sums those over the threads.
  GradientSlot gradient_slot(std::size_t offset, std::size_t size);

  /// Zeroed memory that lives as long as the program.
  template <class T>
  T* memory(std::size_t count) {
    return reinterpret_cast<T*>(owned_.emplace_back(count * sizeof(T)).data());
  }
  /// Makes each thread's scratch memory at least this long.
  void need_scratch(std::size_t floats) { scratch_floats_ = std::max(scratch_floats_, floats); }
  /// Says that each slab reads this many weights. Slabs grow so that more rows share that cost.
  void fetch_for_each_slab(std::size_t weights) { fetched_weights_ += weights; }
  void need_whole_batch() { whole_batch_ = true; }

  /// Each appends a step that reads or writes `values`. `multiply_adds` is for one example.
  void per_group(std::vector<Value> values, Step step, std::size_t multiply_adds = 0);
  void per_slab(std::vector<Value> values, Step step);
  /// Work on the whole slab that no step waits for, such as a weight gradient. It is shared out
  /// along with the reduction of the tasks' sums, so it needs no barrier of its own.
  void at_end(const std::vector<Value>& values, Step step);
  /// Asks that groups bring at least this many rows to the last step, even past the cache's size.
  void want_group_rows(std::size_t rows);
  /// Work that depends on the weights alone, such as rearranging `size` of them.
  void on_new_weights(std::size_t size, std::function<void(const float* weights)> prepare);
  /// Work for InPlaceObjective::finish_step.
  void on_finished_step(std::function<void(float* weights)> finish);

  void link();

  // Running.

  void set_weights(const float* weights, ThreadPool& pool);
  void run(const Pass& pass);
  void finish_step(float* weights);
  /// The largest batch whose gradient may be added straight into the weights.
  std::size_t slab_rows() const { return slab_rows_; }

 private:
  friend class Group;

  struct Storage {
    std::size_t size;
    int replaces = -1;
    bool in_slab = false;
    std::size_t offset = 0;  // In floats for each row of its arena.
  };
  struct Entry {
    Step run;
    std::vector<Value> values;
  };
  struct Phase {
    bool per_slab;
    std::vector<Entry> steps;
    std::size_t group_rows = 1;
    std::size_t group_floats = 0;  // What a row touches of its group's memory, and of the slab's.
    std::size_t slab_floats = 0;
  };
  struct Remake {
    std::function<Value()> make;
    Value latest;
    std::size_t phase;  // Of `latest`.
  };
  class Placement;

  static std::size_t most_tasks(std::size_t rows) {
    return std::min(rows, std::clamp<std::size_t>(rows / 16, 8, kMostTasks));
  }
  std::size_t open_phase() const;
  std::size_t place_values();
  std::size_t task_count(std::size_t rows) const;
  void run_slab(const Pass& pass, std::size_t first, std::size_t rows);
  bool adds_directly(const Pass& pass, std::size_t rows) const;
  void end_slab(const Group& slab);

  bool training_;
  std::size_t rows_;
  bool sparse_input_;
  kernels::Precision precision_;
  bool whole_batch_ = false;

  std::vector<Storage> storage_;
  std::vector<Phase> phases_;
  std::map<int, Remake> remakes_;
  std::vector<GradientSlot> slots_;
  std::vector<Step> end_steps_;
  std::vector<Value> end_values_;
  std::vector<std::function<void(const float*)>> preparations_;
  std::vector<std::function<void(float*)>> finishes_;
  std::vector<Buffer<std::byte>> owned_;

  std::size_t cycles_per_row_ = 0;
  std::size_t prepared_values_ = 0;
  std::size_t fetched_weights_ = 0;
  std::size_t slot_floats_ = 0;
  std::size_t scratch_floats_ = 0;
  std::size_t group_floats_ = 0;
  std::size_t least_group_rows_ = 0;
  std::size_t slab_rows_ = 0;

  Buffer<float> slab_memory_;
  Buffer<float> task_sums_;
  std::vector<Buffer<float>> thread_memory_;  // Scratch, and then a group's values.
};

inline float* Group::operator[](const Value& value) const {
  const Program::Storage& storage = program_.storage_[value.id];
  if (storage.in_slab) {
    return &program_.slab_memory_[storage.offset * program_.slab_rows_ + slab_row_ * storage.size];
  }
  return scratch() + program_.scratch_floats_ + storage.offset * most_rows_;
}

inline float* Group::gradient(const GradientSlot& slot) const {
  return sums_ != nullptr ? sums_ + slot.task_offset : pass.target + slot.offset;
}

inline float* Group::scratch(int thread) const { return program_.thread_memory_[thread].data(); }

}  // namespace schuss::net
