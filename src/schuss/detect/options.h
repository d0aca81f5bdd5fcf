#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "schuss/base/option.h"
#include "schuss/io/read_options.h"

namespace schuss::detect {

inline constexpr double kUsualFalseAlarmRate = 0.01;

/// options.cpp says what each field means.
struct DetectOptions {
  bool benign_only = false;
  std::optional<double> false_alarm_rate;
  std::uint64_t seed = 1;

  bool no_host_counts = false;
  std::optional<std::string> time;
  std::optional<std::string> source;
  std::optional<std::string> destination;
  std::optional<std::string> port;
  std::optional<std::vector<std::string>> ignore;
  std::optional<std::vector<std::string>> numeric;
  std::optional<std::vector<std::string>> categorical;
};

/// How any command reads flows. What is unset follows from the file, or from the model.
struct FlowOptions {
  ReadOptions table;  ///< Only its label, its id and how it is written count.
  std::optional<std::vector<std::string>> benign;
  bool skip_malformed = false;
  std::optional<std::string> date_order;
};

OptionGroup describe(DetectOptions& options);
/// Without `labels`, it leaves out what `score` has no use for.
OptionGroup describe(FlowOptions& options, bool labels = true);
Option false_alarm_option(std::optional<double>& rate);

}  // namespace schuss::detect
