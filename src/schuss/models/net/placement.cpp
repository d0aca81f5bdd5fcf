// Where a Program keeps each value: for a group or for a slab, and which dead value's memory it
// reuses.
#include <algorithm>
#include <set>

#include "schuss/models/net/arena.h"
#include "schuss/models/net/program.h"

namespace schuss::net {

class Program::Placement {
 public:
  explicit Placement(Program& program)
      : storage_(program.storage_), phases_(program.phases_), uses_(storage_.size()) {
    for (std::size_t id = 0; id < uses_.size(); ++id) uses_[id].owner = id;
    std::size_t step = 0;
    for (std::size_t phase = 0; phase < phases_.size(); ++phase) {
      for (const Entry& entry : phases_[phase].steps) {
        for (const Value& value : entry.values) {
          uses_[value.id].steps.include(step);
          uses_[value.id].phases.include(phase);
        }
        ++step;
      }
    }
  }

  // A value that only its group needs stays out of the slab, which would have to write it back.
  void work_in_place() {
    for (std::size_t id = 0; id < uses_.size(); ++id) {
      if (storage_[id].replaces < 0) continue;
      const std::size_t old = owner(storage_[id].replaces);
      if (uses_[old].steps.last == uses_[id].steps.first && (in_slab(id) || !in_slab(old))) {
        hand_over(old, id);
      }
    }
  }

  // The memory of a value that has just died is still in the group's cache. Equal sizes keep each
  // row where it was, so groups stay apart.
  void reuse_warm_memory() {
    for (std::size_t id = 0; id < uses_.size(); ++id) {
      for (std::size_t old = id; old-- > 0 && owns_slab_memory(id);) {
        if (owns_slab_memory(old) && storage_[old].size == storage_[id].size &&
            uses_[old].phases.last == uses_[id].phases.first &&
            uses_[old].steps.last < uses_[id].steps.first) {
          hand_over(old, id);
        }
      }
    }
  }

  /// Returns the slab's floats for each row. Groups move through a phase independently, so a
  /// slab's value is alive for whole phases.
  std::size_t assign_offsets() {
    std::vector<Arena> groups(phases_.size());
    Arena slab;
    for (std::size_t id = 0; id < uses_.size(); ++id) {
      Storage& storage = storage_[id];
      if (owner(id) != id) {
        storage = storage_[owner(id)];
        continue;
      }
      const Use& use = uses_[id];
      const std::size_t size = round_up(storage.size, kAlignedFloats);
      storage.in_slab = in_slab(id);
      storage.offset = storage.in_slab ? slab.place(size, use.phases)
                                       : groups[use.phases.first].place(size, use.steps);
    }
    for (std::size_t phase = 0; phase < phases_.size(); ++phase) {
      phases_[phase].group_floats = groups[phase].size();
      phases_[phase].slab_floats = slab_floats_touched(phases_[phase]);
    }
    return slab.size();
  }

 private:
  struct Use {
    Lifetime steps;
    Lifetime phases;
    std::size_t owner;  // An earlier value whose memory it has, or itself.
  };

  std::size_t owner(std::size_t id) const {
    return uses_[id].owner == id ? id : owner(uses_[id].owner);
  }
  bool in_slab(std::size_t id) const {
    const Lifetime& life = uses_[id].phases;
    return life.first != life.last || phases_[life.first].per_slab;
  }
  bool owns_slab_memory(std::size_t id) const { return owner(id) == id && in_slab(id); }

  void hand_over(std::size_t from, std::size_t to) {
    uses_[to].owner = from;
    uses_[from].steps.include(uses_[to].steps.last);
    uses_[from].phases.include(uses_[to].phases.last);
  }

  std::size_t slab_floats_touched(const Phase& phase) const {
    std::set<std::size_t> seen;
    std::size_t floats = 0;
    for (const Entry& entry : phase.steps) {
      for (const Value& value : entry.values) {
        if (storage_[value.id].in_slab && seen.insert(owner(value.id)).second) {
          floats += value.size();
        }
      }
    }
    return floats;
  }

  std::vector<Storage>& storage_;
  std::vector<Phase>& phases_;
  std::vector<Use> uses_;
};

std::size_t Program::place_values() {
  Placement placement(*this);
  placement.work_in_place();
  placement.reuse_warm_memory();
  return placement.assign_offsets();
}

}  // namespace schuss::net
