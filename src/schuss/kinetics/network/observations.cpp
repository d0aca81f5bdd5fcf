#include "schuss/kinetics/network/observations.h"

#include <functional>
#include <limits>
#include <map>
#include <set>

#include "schuss/base/error.h"
#include "schuss/base/text.h"
#include "schuss/base/time_units.h"
#include "schuss/data/cell_values.h"
#include "schuss/data/dates.h"
#include "schuss/preprocess/table/column_values.h"

namespace schuss::kinetics {
namespace {

constexpr double kUnseen = std::numeric_limits<double>::quiet_NaN();

std::string cell_text(const Column& column, std::size_t row) {
  if (column.has_texts()) return std::string(column.texts[row]);
  return is_seen(column.numbers[row]) ? fmt::format("{}", column.numbers[row]) : "";
}

class ObservationReader {
 public:
  ObservationReader(const Table& table, const std::string& source, const Network& network)
      : table_(table),
        network_(network),
        result_{.source = source, .notices = rate_notices(network)} {
    for (const Column& column : table.columns) {
      if (column.use != ColumnUse::kIgnore) unclaimed_.push_back(&column);
    }
  }

  Observations read(const TableLayout& layout) && {
    claim_columns(layout.trajectory);
    if (time_->has_texts())
      date_order_ = find_date_order(*time_, result_.source, /*has_option=*/false);
    std::vector<Observation> rows = read_rows();
    if (layout.start_time && !network_.is_noisy()) {
      throw UsageError("--start-time is for networks with noise; {} starts at the data's first row",
                       network_.source);
    }
    const double start = network_.is_noisy() ? place_start(rows, layout.start_time) : 0;
    group_rows(std::move(rows));
    if (network_.is_noisy() && first_date_ && !layout.start_time && result_.trajectories.size() > 1)
      require_one_first_date();
    for (Trajectory& each : result_.trajectories) {
      network_.is_noisy() ? begin_at(start, each) : complete(each);
    }
    std::erase_if(result_.trajectories, [](const auto& t) { return t.observations.size() < 2; });
    if (result_.trajectories.empty()) {
      throw Error("{} needs counts at two times or more in a trajectory", result_.source);
    }
    for (const Trajectory& each : result_.trajectories) check_intervals(each);
    if (!network_.counters.empty()) check_firings(result_.trajectories[0].observations);
    if (borrowed_) {
      result_.notices.push_back(fmt::format("starting counts that {} lacks are taken from {}{}",
                                            result_.source, network_.source,
                                            from_time_zero_ ? ", as the counts at time 0" : ""));
    }
    return std::move(result_);
  }

 private:
  // Takes the columns of these names out of those left. A name without one gets null.
  std::vector<const Column*> claim(std::span<const std::string> wanted) {
    std::vector<std::string> names;
    for (const Column* column : unclaimed_) names.push_back(column->name);
    std::vector<const Column*> found;
    for (const std::size_t place : match_names(wanted, names)) {
      found.push_back(place < names.size() ? std::exchange(unclaimed_[place], nullptr) : nullptr);
    }
    std::erase(unclaimed_, nullptr);
    return found;
  }

  const Column* claim_first(std::initializer_list<std::string> names) {
    for (const std::string& name : names) {
      if (const Column* column = claim({&name, 1})[0]) return column;
    }
    return nullptr;
  }

  void claim_columns(const std::optional<std::string>& trajectory) {
    const std::string& source = result_.source;
    if (trajectory && (group_ = claim_first({*trajectory})) == nullptr) {
      throw Error("{} has no column {} for --trajectory", source, quote(*trajectory));
    }
    const auto timed = std::ranges::find_if(unclaimed_, [](const Column* column) {
      const std::string name = lower_case(column->name);  // Such as "Time (days)".
      return name.starts_with("time") && name.find_first_of(" ([") <= 4;
    });
    time_ = claim_first({timed == unclaimed_.end() ? "time" : (*timed)->name});
    species_ = claim(std::span(network_.names).first(network_.species));
    std::vector<std::string> names;
    for (const View& view : network_.views) names.push_back(view.name);
    views_ = claim(names);
    if (time_ == nullptr) {
      time_ = claim_first({"t", "date", "day", "days", "week", "weeks", "month", "year", "hour"});
    }
    for (std::size_t i = 0; time_ == nullptr && i < unclaimed_.size(); ++i) {
      const std::string& name = unclaimed_[i]->name;  // Such as onset_date.
      if (lower_case(name).find("date") != std::string::npos) time_ = claim_first({name});
    }
    if (time_ == nullptr) throw Error("{} needs a header with a column called 'time'", source);
    if (claim_first({"year"}) != nullptr) {
      throw Error(
          "{} has both {} and a year; give one column of dates, or of times that run on from year "
          "to year",
          source, quote(time_->name));
    }
    if (!trajectory) group_ = claim_first({"trajectory", "run", "replicate", "experiment", "id"});
    check_views();

    for (const Column* column : unclaimed_) {
      const bool ruled = std::ranges::count(network_.outputs, column->name, &Output::name) > 0;
      if (ruled || std::ranges::none_of(column->numbers, is_seen)) {
        result_.notices.push_back(
            fmt::format("{}: left out the column {}, which {}", source, quote(column->name),
                        ruled ? "a rule defines" : "is no species and has no numbers"));
        continue;
      }
      throw Error(
          "{}: the column {} is no species {}of {}; rename it, or name it in --trajectory or "
          "--ignore",
          source, quote(column->name), views_.empty() ? "" : "or observation ", network_.source);
    }
    if (views_.empty() && std::ranges::count(species_, nullptr) == std::ssize(species_)) {
      throw Error("{} has no column for any species of {}", source, network_.source);
    }
  }

  void check_views() {
    const bool has_none = std::ranges::count(views_, nullptr) == std::ssize(views_);
    for (std::size_t v = 0; v < views_.size(); ++v) {
      if (views_[v] != nullptr) continue;
      const std::string lack = fmt::format("{} has no column {}, which {} observes", result_.source,
                                           quote(network_.views[v].name), network_.source);
      if (has_none) {
        throw Error("{}. The name before ~ is a column's, and must differ from every species'",
                    lack);
      }
      result_.notices.push_back(lack);
    }
    std::vector<std::string> exact;
    for (const Column* column : species_) {
      if (column != nullptr) exact.push_back(column->name);
    }
    if (views_.empty() || exact.empty()) return;
    result_.notices.push_back(
        fmt::format("{}: the counts of {} are taken as exact; to leave them out, use --ignore",
                    result_.source, printable(join(exact, ", "))));
  }

  [[noreturn]] void refuse(const Column& column, std::size_t row, std::string_view why) const {
    throw Error("{}, data row {}: {} is {}, {}", result_.source, row + 1, quote(column.name),
                quote(cell_text(column, row)), why);
  }

  double number_in(const Column& column, std::size_t row) const {
    if (!column.has_texts()) return column.numbers[row];
    const std::string_view text = trim_cell(column.texts[row]);
    if (text.empty() || spells_missing(text)) return kUnseen;
    if (const std::optional<double> number = to_number(text)) return *number;
    refuse(column, row, "which is not a number");
  }

  // Dates count days from the first row's.
  double time_in(std::size_t row) {
    std::optional<double> date;
    if (time_->has_texts()) {
      date = parse_date(time_->texts[row], date_order_);
    } else if (time_->use == ColumnUse::kDate && std::isfinite(time_->numbers[row])) {
      date = time_->numbers[row];
    } else if (row == 0 || first_date_) {
      date = date_in_digits(time_->numbers[row]);
    }
    if (row == 0 && date) {
      result_.origin = first_date_ = date;
      result_.notices.push_back(result_.source + ": times are dates, so rates are per day");
    }
    if (first_date_ && date) return (*date - *first_date_) / kSecondsInDay;
    const double time =
        time_->has_texts() ? to_number(time_->texts[row]).value_or(kUnseen) : time_->numbers[row];
    if (std::isfinite(time) && !first_date_) return time;
    refuse(*time_, row, "but every row needs a time: a number, or a date such as 2024-01-31");
  }

  double count_in(const Column* column, std::size_t row) const {
    const double count = column != nullptr ? number_in(*column, row) : kUnseen;
    if (!is_seen(count) || (count == std::floor(count) && as_count(count))) return count;
    refuse(
        *column, row,
        "but a species' counts are taken as exact, so they must be whole numbers from 0 to 1e15. "
        "Leave the cell empty if the count is unknown. If it is noisy, give the species another "
        "name, such as X, and add a line such as \"" +
            printable(column->name) + " ~ normal(X, sd)\"");
  }

  double view_in(std::size_t v, std::size_t row) const {
    const double value = views_[v] != nullptr ? number_in(*views_[v], row) : kUnseen;
    const Distribution& distribution = network_.views[v].distribution;
    const bool is_signed = distribution.family == Distribution::Family::kNormal;
    const bool possible = std::abs(value) <= limits::kSpeciesCount && (value >= 0 || is_signed) &&
                          (value == std::floor(value) || !distribution.is_discrete());
    if (!is_seen(value) || possible) return value;
    refuse(*views_[v], row,
           fmt::format("but {} observations are {}numbers from {} to 1e15. Leave the cell empty if "
                       "it is unknown",
                       distribution.name(), distribution.is_discrete() ? "whole " : "",
                       is_signed ? "-1e15" : "0"));
  }

  std::vector<Observation> read_rows() {
    std::vector<bool> needed(network_.species);
    for (std::size_t s = 0; s < needed.size(); ++s) {
      needed[s] = species_[s] != nullptr || matters(s) || !network_.random_starts.empty() ||
                  network_.is_viewed(s);
    }
    std::vector<Observation> rows;
    for (std::size_t row = 0; row < table_.rows; ++row) {
      Observation& observation =
          rows.emplace_back(Observation{.time = time_in(row), .row = row + 1, .is_complete = true});
      for (std::size_t s = 0; s < needed.size(); ++s) {
        const double count = observation.counts.emplace_back(count_in(species_[s], row));
        observation.is_complete &= is_seen(count) || !needed[s];
      }
      for (std::size_t v = 0; v < views_.size(); ++v) observation.views.push_back(view_in(v, row));
    }
    return rows;
  }

  // Returns the time at which the network has its starting counts. Dates count days from then.
  double place_start(std::vector<Observation>& rows, const std::optional<std::string>& given) {
    std::set<double> times;
    for (const Observation& row : rows) times.insert(row.time);
    if (times.empty()) return 0;
    const double first = *times.begin();
    double start = 0;
    if (given) {
      const auto read = first_date_ ? parse_date(*given, date_order_) : to_number(*given);
      if (!read || !std::isfinite(*read)) {
        throw UsageError("--start-time is {}, but the times in {} are {}", quote(*given),
                         result_.source, first_date_ ? "dates, such as 2024-01-31" : "numbers");
      }
      start = first_date_ ? (*read - *first_date_) / kSecondsInDay : *read;
    } else if (first_date_) {
      start = first - (times.size() > 1 ? *std::next(times.begin()) - first : 1);
      result_.notices.push_back(fmt::format(
          "time 0, with the network's counts, is {:g} day{} before the first row; see --start-time",
          first - start, first - start == 1 ? "" : "s"));
    } else if (times.size() > 2 && first > 5 * (*times.rbegin() - first)) {
      throw Error(
          "{} begins at time {}, long after the network starts at time 0; say with --start-time "
          "when it has its starting counts",
          result_.source, first);
    }
    for (Observation& row : rows) {
      if (row.time < start) {
        refuse(*time_, row.row - 1, "which is before the network starts; see --start-time");
      }
      if (first_date_) row.time -= start;
    }
    if (first_date_) result_.origin = *first_date_ + start * kSecondsInDay;
    return first_date_ ? 0 : start;
  }

  // Without a column to tell them apart, a new trajectory begins where the first time comes again.
  void group_rows(std::vector<Observation> rows) {
    std::map<std::string, std::size_t> places;
    std::vector<std::map<double, Observation>> groups;
    const double first_time = rows.empty() ? 0 : rows[0].time;
    double last_time = std::numeric_limits<double>::infinity();
    std::string name;
    for (Observation& row : rows) {
      const double time = row.time;
      const std::size_t number = row.row - 1;
      if (group_ != nullptr) {
        // Spreadsheets often name a group on its first row alone.
        if (std::string cell = cell_text(*group_, number); !cell.empty()) name = cell;
      } else if (time == first_time && time < last_time) {
        name = std::to_string(groups.size() + 1);
      }
      last_time = time;
      const auto [place, is_new] = places.try_emplace(name, groups.size());
      if (is_new) {
        groups.emplace_back();
        result_.trajectories.push_back({name});
      }
      if (const auto [same, fresh] = groups[place->second].try_emplace(time, std::move(row));
          !fresh) {
        refuse(*time_, number,
               fmt::format("as in row {}; to give several trajectories, add a column called 'run'",
                           same->second.row));
      }
    }
    if (group_ == nullptr && groups.size() > 1) {
      result_.notices.push_back(fmt::format(
          "{}: the times start again in data row {}, so the rows are {} independent trajectories",
          result_.source, groups[1].begin()->second.row, groups.size()));
    }
    for (std::size_t i = 0; i < groups.size(); ++i) {
      Trajectory& trajectory = result_.trajectories[i];
      if (groups.size() == 1) trajectory.name.clear();
      for (auto& [time, row] : groups[i]) {
        // Firings are counted from the last row, even if it is empty.
        const bool is_kept = !network_.counters.empty() || time == groups[i].begin()->first;
        if (is_kept || !row.is_empty()) trajectory.observations.push_back(std::move(row));
      }
    }
  }

  // Runs that begin on different dates may each have a start of their own, or share one.
  void require_one_first_date() const {
    const auto first_time = [](const Trajectory& run) { return run.observations.front().time; };
    const auto [earliest, latest] =
        std::ranges::minmax_element(result_.trajectories, {}, first_time);
    if (first_time(*earliest) == first_time(*latest)) return;
    throw Error(
        "{}: the runs {} and {} begin on different dates; if they start together, give "
        "--start-time, and if not, give times that count from the start of each",
        result_.source, quote(earliest->name), quote(latest->name));
  }

  // Exact counts at the start replace the network's, unless those are drawn.
  void begin_at(double start, Trajectory& trajectory) const {
    std::vector<Observation>& seen = trajectory.observations;
    if (std::ranges::all_of(seen, &Observation::is_empty)) return seen.clear();
    if (seen[0].time > start) seen.insert(seen.begin(), empty_observation(network_, start));
    trajectory.start.assign(network_.values.begin(), network_.values.begin() + network_.species);
    for (std::size_t s = 0; s < network_.species; ++s) {
      if (is_seen(seen[0].counts[s])) trajectory.start[s] = seen[0].counts[s];
    }
  }

  // The network's counts are those at time 0, or at the first row if that agrees with them.
  void complete(Trajectory& trajectory) {
    const Observation& first = trajectory.observations.front();
    trajectory.start.assign(network_.values.begin(), network_.values.begin() + network_.species);
    bool agrees = true;
    bool lacks = false;
    for (std::size_t s = 0; s < network_.species; ++s) {
      if (is_seen(first.counts[s])) {
        agrees &= first.counts[s] == trajectory.start[s] || is_unstated(s);
      } else {
        lacks |= species_[s] != nullptr || matters(s);
      }
    }
    borrowed_ |= lacks;
    if (lacks && !agrees && first.time > 0) {
      from_time_zero_ = true;
      trajectory.observations.insert(trajectory.observations.begin(),
                                     empty_observation(network_, 0));
      return;
    }
    for (std::size_t s = 0; s < network_.species; ++s) {
      if (is_seen(first.counts[s])) trajectory.start[s] = first.counts[s];
    }
  }

  // Rates are about the inverses of these, and the sampler cuts them up and squares them.
  void check_intervals(const Trajectory& trajectory) const {
    for (std::size_t i = 1; i < trajectory.observations.size(); ++i) {
      const double from = trajectory.observations[i - 1].time;
      const double to = trajectory.observations[i].time;
      if (to - from <= limits::kTableNumber && to - from >= 1 / limits::kTableNumber) continue;
      throw Error("{}: the times {} and {} must be from {:g} to {:g} apart; use another unit",
                  result_.source, from, to, 1 / limits::kTableNumber, limits::kTableNumber);
    }
  }

  // Tells of two ways in which a table may not hold the firings since the row before.
  void check_firings(std::span<const Observation> seen) {
    const auto gap = [&](std::size_t k) { return seen[k].time - seen[k - 1].time; };
    for (std::size_t k = 2; k < seen.size(); ++k) {
      if (gap(k) < 1.5 * gap(k - 1) || seen[k].is_empty()) continue;
      result_.notices.push_back(fmt::format(
          "{}: {} is taken to count all the firings since time {}; if reports between them are "
          "missing, add their rows, with empty cells",
          result_.source, describe_row(network_, seen[k]), seen[k - 1].time));
      break;
    }
    for (std::size_t v = 0; v < views_.size(); ++v) {
      std::vector<double> values;
      for (const Observation& each : seen) values.push_back(each.views[v]);
      std::erase_if(values, std::not_fn(is_seen));
      const auto is_in_view = [&](std::size_t s) { return network_.views[v].distribution.uses(s); };
      if (values.size() < 12 || !std::ranges::is_sorted(values) ||
          values.front() == values.back() || std::ranges::none_of(network_.counters, is_in_view))
        continue;
      result_.notices.push_back(fmt::format(
          "{}: {} never falls, like a running total, but firings are counted from the row before; "
          "if it is a total, give its differences",
          result_.source, quote(views_[v]->name)));
    }
  }

  bool is_unstated(std::size_t s) const { return std::ranges::count(network_.unstated, s) > 0; }

  // Whether a species both changes and bears on some rate.
  bool matters(std::size_t s) const {
    const auto changes = [&](const Reaction& reaction) {
      return std::ranges::count(reaction.changes, s, &Term::species) > 0;
    };
    return std::ranges::any_of(network_.reactions, changes) && network_.affects_rates(s);
  }

  const Table& table_;
  const Network& network_;
  Observations result_;
  std::vector<const Column*> unclaimed_;
  std::vector<const Column*> species_;
  std::vector<const Column*> views_;
  const Column* time_ = nullptr;
  const Column* group_ = nullptr;
  DateOrder date_order_ = DateOrder::kUnknown;
  std::optional<double> first_date_;
  bool borrowed_ = false;
  bool from_time_zero_ = false;
};

}  // namespace

bool Observations::has(std::size_t species) const {
  return std::ranges::any_of(trajectories, [&](const Trajectory& trajectory) {
    return std::ranges::any_of(trajectory.observations,
                               [&](const Observation& o) { return is_seen(o.counts[species]); });
  });
}

bool Observations::has_view(std::size_t view) const {
  return std::ranges::any_of(trajectories, [&](const Trajectory& trajectory) {
    return std::ranges::any_of(trajectory.observations,
                               [&](const Observation& o) { return is_seen(o.views[view]); });
  });
}

Observation empty_observation(const Network& network, double time) {
  return {time, std::vector(network.species, kUnseen), std::vector(network.views.size(), kUnseen)};
}

Observations observations_from(const Table& table, const std::string& source,
                               const Network& network, const TableLayout& layout) {
  return ObservationReader(table, source, network).read(layout);
}

std::string describe_row(const Network& network, const Observation& observation) {
  std::vector<std::string> parts;
  const auto add = [&](const std::string& name, double value) {
    if (is_seen(value)) parts.push_back(fmt::format("{} = {}", name, value));
  };
  add("time", observation.time);
  for (std::size_t s = 0; s < network.species; ++s) add(network.names[s], observation.counts[s]);
  for (std::size_t v = 0; v < network.views.size(); ++v) {
    add(network.views[v].name, observation.views[v]);
  }
  return fmt::format("data row {} ({})", observation.row, printable(join(parts, ", ")));
}

}  // namespace schuss::kinetics
