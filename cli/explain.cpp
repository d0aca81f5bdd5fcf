#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "console.h"
#include "data_arguments.h"
#include "outputs.h"
#include "schuss/base/text.h"
#include "schuss/io/file/atomic_file.h"
#include "schuss/report/explanation.h"
#include "schuss/report/run_page.h"
#include "schuss/stream/row_sample.h"

namespace schuss::cli {
namespace {

class ExplainCommand final : public Command {
 public:
  Description describe() override {
    return arguments_.with(
        {.name = "explain",
         .summary = "Rank the input columns by how much they move a model's predictions",
         .groups = {{"Explanation",
                     {{"rows", rows_, syntax::count_or("all"),
                       "Explain at most this many rows, chosen at random"},
                      permutations_option(options_)}},
                    {"Output",
                     {{"report", report_, syntax::text("FILE"),
                       "Write an HTML page with the effect of each leading column"},
                      json_option(json_)}}},
         .examples = {"schuss explain model.safetensors customers.csv",
                      "schuss explain model.safetensors customers.csv --report columns.html"}});
  }

  int run() override {
    if (report_) check_output(*report_, arguments_.inputs());
    ThreadPool pool(arguments_.machine.apply());
    const TrainedModel trained = load_model(arguments_.model);
    require_explainable(trained);
    const Dataset data = read(trained, pool);
    std::vector<std::string> notices;
    const ImportanceSummary summary =
        column_importance(trained, data, rows_, options_, pool, notices);
    notify_all(notices);
    deliver({[&] {
               if (report_)
                 write_file(*report_, report::explanation_page(trained, summary, data.source));
             },
             [&] { json_ ? print_json(to_json(summary)) : show(summary); }});
    return kDone;
  }

 private:
  // All the rows, or a sample if they do not fit in memory.
  Dataset read(const TrainedModel& trained, ThreadPool& pool) const {
    std::optional<Dataset> whole;
    // It keeps from half its room to all of it.
    RowSample sample(2 * std::min<std::uint64_t>(rows_, std::numeric_limits<RowIndex>::max()),
                     false);
    std::size_t seen = 0;
    arguments_.read_parts(trained, pool, [&](const Dataset& data, bool is_whole) {
      if (is_whole) {
        whole = data;
        return;
      }
      sample.expect(data.rows());
      sample.offer(whole_run(without_answers(data)), std::exchange(seen, seen + data.rows()));
    });
    if (whole) return *whole;
    Dataset data = slice_rows(std::move(sample).finish(one_process()).rows);
    data.source = printable(join(arguments_.data, ", "));
    return data;
  }

  static void show(const ImportanceSummary& summary) {
    constexpr std::size_t kMostColumns = 50;
    print(to_plain_text(report::importance_table(summary, kMostColumns)));
    print(fmt::format("\n{}\n", printable(report::importance_caption(summary))));
    if (summary.columns.size() > kMostColumns)
      notify(fmt::format("--json lists all {} columns", with_commas(summary.columns.size())));
  }

  ApplyingArguments arguments_;
  ExplainOptions options_;
  std::uint64_t rows_ = 10'000;
  std::optional<std::string> report_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_explain_command() { return std::make_unique<ExplainCommand>(); }

}  // namespace schuss::cli
