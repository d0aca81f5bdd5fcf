#pragma once

#include <string>
#include <vector>

namespace schuss::report {

/// A range of values with round marks, mapped onto 0 .. 1.
class Axis {
 public:
  struct Tick {
    double value;
    std::string label;
  };

  /// A logarithmic axis takes positive values only.
  Axis(double least, double most, bool logarithmic);

  double position(double value) const;
  const std::vector<Tick>& ticks() const { return ticks_; }

 private:
  void mark_evenly();
  void mark_decades();

  bool logarithmic_;
  double low_;  // Both are logarithms on a logarithmic axis.
  double high_;
  std::vector<Tick> ticks_;
};

}  // namespace schuss::report
