#include <cmath>

#include "schuss/base/random.h"
#include "schuss/base/text.h"
#include "schuss/io/read.h"
#include "schuss/io/text/text_blocks.h"
#include "support/datasets.h"

namespace schuss {
namespace {

// A row as text, so that tests can compare whole tables.
std::vector<std::string> rows_as_text(const Dataset& data) {
  std::vector<std::string> rows(data.rows());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (const auto* sparse = std::get_if<SparseMatrix>(&data.features)) {
      for (std::size_t k = sparse->starts[row]; k < sparse->starts[row + 1]; ++k) {
        rows[row] += fmt::format("{}:{}|", sparse->indices[k], sparse->values[k]);
      }
    } else {
      for (const Column& column : std::get<Table>(data.features).columns) {
        if (column.has_texts()) rows[row] += fmt::format("'{}'|", column.texts[row]);
        if (!column.numbers.empty()) rows[row] += fmt::format("{}|", column.numbers[row]);
      }
    }
    if (!data.labels) continue;
    const double label = data.labels->values[row];
    const bool named = !data.labels->names.empty() && !std::isnan(label);
    rows[row] +=
        named ? data.labels->names[static_cast<std::size_t>(label)] : fmt::format("{}", label);
  }
  return rows;
}

std::vector<std::string> rows_in(std::string_view text, const ReadOptions& options = {},
                                 const FileLayout* trained = nullptr) {
  return rows_as_text(dataset_from(text, options, trained));
}

std::string reading_error(std::string_view text, const ReadOptions& options = {}) {
  return error_from([&] { dataset_from(text, options); });
}

std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  for (std::size_t i = 0; i < times; ++i) all += text;
  return all;
}

}  // namespace

SCHUSS_SUITE_ON_EACH_INSTRUCTION_SET(Reading);

TEST_P(Reading, TakesEveryFormOfLibsvm) {
  EXPECT_THAT(
      rows_in(
          "# about\n+1 qid:7 3:0.5 1:-2 # why\r\n\n-1\r2.5\t2:1e-3  \n  \n0 4:1#c\n1 1:.5 2:+3"),
      ElementsAre("0:-2|2:0.5|1", "-1", "1:0.001|2.5", "3:1|0", "0:0.5|1:3|1"));
  EXPECT_THAT(rows_in("1:2 2:3\n2:1\n"), ElementsAre("0:2|1:3|", "1:1|"));
  EXPECT_THAT(rows_in("1 0:2 2:3\n"), ElementsAre("0:2|2:3|1"));
}

TEST_P(Reading, NamesFaultsInLibsvm) {
  const std::string good = repeated("1 1:1 2:2\r\n", 30'000);
  const std::pair<std::string, std::string> cases[] = {{"1 1099511627776:1 ", "above the limit"},
                                                       {"1 2:abc ", "'2:abc'"},
                                                       {"1 2:1 2:1 ", "twice"},
                                                       {"1 -2:1 ", "'-2:1'"},
                                                       {"1 1.5:1 ", "'1.5:1'"},
                                                       {"1 2:1e99 ", "'2:1e99'"},
                                                       {"1 2:nan ", "'2:nan'"},
                                                       {"1 2:", "'2:'"},
                                                       {"1 2:1 7", "'7'"},
                                                       {"1,2 3:1", "'1,2'"},
                                                       {"1 2:3:4", "index:value"}};
  for (const auto& [line, fault] : cases) {
    EXPECT_THAT(reading_error(fmt::format("{0}{1}\n{0}x\n", good, line)),
                AllOf(HasSubstr("line 30001:"), HasSubstr(fault)));
  }
}

TEST_P(Reading, RoundsNumbersCorrectly) {
  Random random(1, Purpose::kSampling);
  std::string text = "x,y\n";
  std::vector<double> expected;
  for (int i = 0; i < 30'000; ++i) {
    std::string number(1 + random.below(24), '0');
    for (char& digit : number) digit = static_cast<char>('0' + random.below(10));
    std::fill_n(number.begin(), random.below(1 + number.size() / 4), '0');
    if (random.below(4) > 0) number.insert(random.below(number.size() + 1), ".");
    if (random.below(2) > 0) number.insert(0, "-");
    text += number + ",0\n";
    expected.push_back(std::strtod(number.c_str(), nullptr));
  }
  const Dataset data = dataset_from(text, {.numeric = {{"x"}}});
  EXPECT_TRUE(std::ranges::equal(std::get<Table>(data.features).columns[0].numbers, expected));
  for (const std::string bad : {"1.2.3", "--1", "-.", "1-2", "1/2", "1:2", "12345678.9.1"}) {
    EXPECT_THAT(reading_error("x,y\n1,0\n" + bad + ",0\n", {.numeric = {{"x"}}}), HasSubstr(bad));
  }
}

// Blocks end wherever the bytes fall: inside quotes, between CR and LF, and in rows longer than
// one.
TEST_P(Reading, GivesTheSameRowsHoweverBlocksFall) {
  Random random(2, Purpose::kSampling);
  std::string text = "n,words,y\r\n";
  std::vector<std::string> expected;
  for (int row = 0; row < 20'000; ++row) {
    std::string words = "w";
    std::string written = "w";
    for (std::size_t i = row == 9000 ? 400'000 : random.below(30); i > 0; --i) {
      words += "ab,\"\n\r "[random.below(7)];
      written.append(words.back() == '"' ? 2 : 1, words.back());
    }
    text += fmt::format("{},\"{}\",{}{}", row, written, row % 3 == 0 ? "5\"" : "b",
                        row % 2 ? "\r\n" : "\r");
    expected.push_back(fmt::format("{}|'{}'|{}", row, trim(words), row % 3 == 0 ? "5\"" : "b"));
  }
  EXPECT_TRUE(rows_in(text) == expected);
  EXPECT_TRUE(rows_in(gzipped(text)) == expected);
}

// Bytes come in pieces of any size, as from a pipe. One line is too long, and one fails late.
TEST(TextBlocks, AreDeliveredInOrderUpToTheFirstFault) {
  struct Worker final : BlockWorker {
    explicit Worker(std::vector<std::string>& all) : all_(all) {}
    void parse(std::span<char> text) override { text_.assign(text.begin(), text.end()); }
    void skip_row(const BadText& /*fault*/) override { text_ = "long\n"; }
    void claim(Forecast& /*forecast*/) override {}
    void store() override {
      if (const auto at = text_.find("after"); at != text_.npos) throw BadText(at, "a later fault");
    }
    void deliver() override {
      std::string_view rest = text_;
      for (std::size_t line = first_line_number; !rest.empty(); ++line) {
        const std::size_t offset = text_.size() - rest.size();
        const std::string_view word = trim(pop_line(rest));
        if (word == "bad") throw BadText(offset, "the first fault");
        if (!word.empty()) all_.push_back(fmt::format("{}:{}", line, word));
      }
    }
    std::vector<std::string>& all_;
    std::string text_;
  };
  std::string text;
  std::vector<std::string> expected;
  for (int line = 1; line <= 100'000; ++line) {
    text += line == 50'000 ? std::string(900'000, 'x') + "\r\n" : fmt::format("row{}\r\n", line);
    expected.push_back(line == 50'000 ? "50000:long" : fmt::format("{0}:row{0}", line));
  }
  text += "bad\n" + repeated("\n", 200'000) + "after\n";
  for (const std::size_t piece : {std::size_t{4099}, std::size_t{1} << 17, text.size()}) {
    ThreadPool pool(3);
    std::vector<std::string> found;
    BlockReader reader("log",
                       {.make_worker = [&] { return std::make_unique<Worker>(found); },
                        .row_bytes = 300'000,
                        .delivers = true},
                       pool);
    const auto read = [&] {
      for (std::size_t at = 0; at < text.size(); at += piece) reader.take(text.substr(at, piece));
    };
    EXPECT_EQ(error_from(read), "log, line 100001: the first fault");
    EXPECT_TRUE(found == expected) << piece;
  }
}

TEST(Tables, ReadAlikeHoweverTheyAreSaved) {
  for (const char* text : {
           "a,b,y\n1200.5,red,no\n-2,blue,yes\n3,red,no\n",
           "\ufeffa,b,y\r\n1200.5,red,no\r\n\r\n-2,blue,yes\r\n,,\r\n3,red,no",
           "a\tb\ty\r1200.5\tred\tno\r-2\tblue\tyes\r3\tred\tno\r",
           "a;b;y\n1.200,5;red;no\n-2;blue;yes\n3;red;no\n",
           "sep=|\na|b|y|\n1200.5|red|no|\n-2|blue|yes|\n3|red|no|\n",
           "# a b y\n  1200.5  red no\n-2\tblue yes\n3 \"red\" no \n",
           "1200.5, red, no\n-2, blue, yes\n3, red, no\n",
           "|1x3 Cross validator\n1200.5, red, no\n-2, blue, yes\n3, red, no\n",
           "Sales,,\nMade by:,Ann,\n,,\na,b,y\n\"$1,200.50\",red,no\n(2),blue,yes\n3e0,red,no\n",
           "Sales, by region\n\n\"a\", \"b\" ,y\n1200.5,red,no\n-2,blue,yes\n3,red,no\n",
           "a,b,y\n1200.5,red,no\na,b,y\n\u22122,blue,yes\n3,red\u00a0,no\n",
       }) {
    EXPECT_THAT(rows_in(text), ElementsAre("1200.5|'red'|no", "-2|'blue'|yes", "3|'red'|no"))
        << text;
  }
}

TEST(Tables, TellHeadersFromData) {
  EXPECT_EQ(rows_in("colour,y\nred,a\nblue,b\nred,a\n").size(), 3);
  EXPECT_EQ(rows_in("red,a\nblue,b\nred,a\n").size(), 3);
  EXPECT_EQ(rows_in("0,1,2\n0.5,3,1\n1.5,4,0\n").size(), 2);
  EXPECT_EQ(rows_in("2020,2021,2022,y\n0.5,3,1,1\n1.5,4,0,0\n").size(), 2);
  EXPECT_EQ(rows_in("bob,,\nann,1,a\ncy,2,b\n").size(), 3);
  EXPECT_EQ(rows_in("1,2\n3,4\n", {.label = "1"}).size(), 2);
  EXPECT_THAT(rows_in("\"x\" \"y\"\n\"1\" 5 0\n\"2\" 6 1\n\"3\" 7 0\n"),
              ElementsAre("1|5|0", "2|6|1", "3|7|0"));
}

TEST(Tables, TellHeadersOfNumbersFromData) {
  Random random(3, Purpose::kSampling);
  // Each letter is a column: a fraction, a count, a class, or the row's number.
  const auto rows_of = [&](std::string_view kinds) {
    std::string text;
    for (int row = 0; row < 40; ++row) {
      for (const char kind : kinds) {
        text += kind == 'f'   ? fmt::format("{:.3f},", random.normal())
                : kind == 'n' ? fmt::format("{},", random.below(5000))
                : kind == 'c' ? std::string(row % 2 == 0 ? "cat," : "dog,")
                              : fmt::format("{},", row);
      }
      text.back() = '\n';
    }
    return text;
  };
  const std::pair<std::string, std::string> headers[] = {{"0,target", "fc"},
                                                         {"0,1,target", "nnc"},
                                                         {"0,1", "ff"},
                                                         {",0,1", "iff"},
                                                         {",0,1,2", "innc"},
                                                         {"0,1,2,0", "fffc"},
                                                         {"1,2,3", "fff"},
                                                         {"2019,2020,2021,2022", "nnnn"},
                                                         {"2020,2021,kind", "ffc"},
                                                         {"400.5,401,401.5", "fff"},
                                                         {"2500,1800,950,700,410", "fffff"}};
  for (const auto& [header, kinds] : headers) {
    const std::string rows = rows_of(kinds);
    const std::string table = fmt::format("{}\n{}", header, rows);
    const Dataset data = dataset_from(table);
    EXPECT_EQ(data.rows(), 40) << header;
    EXPECT_EQ(rows_in(table, {}, &data.layout).size(), 40) << header;
    EXPECT_EQ(rows_in(rows, {}, &data.layout).size(), 40) << header;
    EXPECT_EQ(rows_in(table + table).size(), 80) << header;
  }
  for (int trial = 0; trial < 30; ++trial) {
    for (const char* kinds : {"fc", "ff", "nn", "nnc", "iff", "fffff", "nnnn"}) {
      const std::string rows = rows_of(kinds);
      EXPECT_EQ(rows_in(rows).size(), 40) << rows;
    }
  }
  EXPECT_EQ(rows_in("0,1\n1,2.718\n2,7.389\n3,20.09\n4,54.6\n5,148.4\n6,403.4\n").size(), 7);
}

TEST(Tables, NameTheOptionWhereAHeaderCouldBeData) {
  const std::string rows = repeated("1,0,2\n2,1,0\n0,2,1\n0,1,2\n", 10);
  const Dataset doubtful = dataset_from("0,1,2\n" + rows);
  EXPECT_EQ(doubtful.rows(), 40);
  EXPECT_THAT(doubtful.notices, ElementsAre(HasSubstr("--header no")));
  EXPECT_EQ(rows_in(rows, {}, &doubtful.layout).size(), 40);

  const FileLayout bare = dataset_from(rows).layout;
  const Dataset later = dataset_from("0,1,2\n" + rows, {}, &bare);
  EXPECT_EQ(later.rows(), 41);
  EXPECT_THAT(later.notices, ElementsAre(HasSubstr("--header yes")));
}

TEST(Tables, ReadAnAmbiguousMarkByWhatTrainingSaw) {
  const FileLayout whole = dataset_from("km,y\n12000,a\n48000,b\n7500,a\n").layout;
  const FileLayout fractions = dataset_from("km,y\n12.5,a\n48.25,b\n7.5,a\n").layout;
  for (const char* text : {"km;y\n10.298;a\n", "km;y\n10,298;a\n", "km\ty\n10,298\ta\n",
                           "km,y\n\"10,298\",a\n", "y;km\na;10.298\n", "10.298;a\n"}) {
    EXPECT_THAT(rows_in(text, {}, &whole), ElementsAre("10298|a")) << text;
    EXPECT_THAT(rows_in(text, {}, &fractions), ElementsAre("10.298|a")) << text;
  }
  const FileLayout hundreds = dataset_from("km,y\n120,a\n180,b\n").layout;
  EXPECT_THAT(rows_in("km,y\n5.125,a\n", {}, &hundreds), ElementsAre("5.125|a"));
  const FileLayout neither = dataset_from("km,y\n120000000,a\n480000000,b\n").layout;
  EXPECT_THAT(dataset_from("km;y\n10.298;a\n", {}, &neither).notices,
              ElementsAre(AllOf(HasSubstr("'km'"), HasSubstr("--decimal comma"))));
  EXPECT_THAT(error_from([&] { dataset_from("km\ty\n10,298\ta\n", {}, &neither); }),
              HasSubstr("'km'"));
}

TEST(Tables, SkipARowOfTotals) {
  const std::string table = "c,x,y\n" + repeated("a,1.5,2\nb,2,1\n", 5);
  EXPECT_EQ(rows_in(table + "Total,17.5,15\n"), rows_in(table));
  EXPECT_EQ(rows_in(table + "c,18,14\n").size(), 11);
  for (const char* totals : {",17.5,15\n", "Summe,17.5,\n", "Total,17.5,1.5\n", "Total,17.52,2\n",
                             "Summary\nrows,sum\n10,17.5\n"}) {
    EXPECT_EQ(rows_in(table + totals), rows_in(table)) << totals;
  }
  const std::string numbers = "x,y\n" + repeated("1.5,2\n2,1\n", 5);
  EXPECT_EQ(rows_in(numbers + "Total,15\n"), rows_in(numbers));
}

TEST(Tables, KeepALastRowThatIsASumInOneColumnOnly) {
  const Dataset data =
      dataset_from("a,b,c,y\n" + repeated("1,5,2,no\n2,7,3,yes\n", 5) + "15,7,2,no\n");
  EXPECT_EQ(data.rows(), 11);
  EXPECT_THAT(data.notices, ElementsAre(HasSubstr("taken as data")));
  const std::string regions = "region,x,y\n" + repeated("North,1,2\nTotal,3,4\n", 5);
  EXPECT_EQ(rows_in(regions).size(), 10);
}

TEST(Tables, KnowMissingValuesAndCodes) {
  ReadOptions options;
  options.missing = {"-999", "unknown"};
  EXPECT_THAT(
      rows_in("x,code,y\n1,007,a\nNA,7,?\n,12,none\n-999,unknown,a\nInfinity,1,a\n", options),
      ElementsAre("1|'007'|a", "nan|'7'|nan", "nan|'12'|none", "nan|''|a", "nan|'1'|a"));
}

TEST(Tables, NameEachFaultWithItsLine) {
  const std::string start = "x,c,y\n" + repeated("1,a,0\n2,b,1\n", 30);
  const std::string far = start + repeated("1,a,0\n", 100'000);
  EXPECT_THAT(reading_error(start + "1,a\n"),
              AllOf(HasSubstr("line 62"), HasSubstr("has 2 cells")));
  EXPECT_THAT(reading_error(far + "1,a,0,9\n"),
              AllOf(HasSubstr("line 100062"), HasSubstr("has 4 cells")));
  EXPECT_THAT(reading_error("x,c,y\n1,a\n1,a,0\n2,b,1\n"), HasSubstr("line 2"));
  for (const std::string& rest : {std::string("2,b,1\n"), std::string("2,\"b\",1\n"), far}) {
    EXPECT_THAT(reading_error(fmt::format("{}1,\"a,0\n{}", start, rest)),
                AllOf(HasSubstr("line 62"), HasSubstr("unclosed quote")));
  }
  EXPECT_THAT(reading_error(start + "oops,a,0\n"),
              AllOf(HasSubstr("line 62"), HasSubstr("'oops'"), HasSubstr("'x'")));
  EXPECT_THAT(reading_error(far + "oops,a,0\n"),
              AllOf(HasSubstr("line 100062"), HasSubstr("'oops'")));
  EXPECT_THAT(reading_error(start + "1,caf\xe9,0\n"),
              AllOf(HasSubstr("line 62"), HasSubstr("--encoding")));
  EXPECT_THAT(reading_error("x\ty\n1,234\ta\n"),
              AllOf(HasSubstr("line 2"), HasSubstr("--decimal")));
  EXPECT_THAT(reading_error(start + "-1,a,0\n", {.weight = "x"}),
              AllOf(HasSubstr("line 62"), HasSubstr("weight")));
  EXPECT_THAT(reading_error(start, {.label = "income"}),
              AllOf(HasSubstr("no column 'income'"), HasSubstr("'c'")));
  EXPECT_THAT(reading_error(""), HasSubstr("is empty"));
  EXPECT_THAT(reading_error("\n \n"), HasSubstr("is empty"));
  EXPECT_THAT(reading_error("x,y\n"), HasSubstr("no rows"));
}

TEST(Tables, ConvertTheirEncoding) {
  ReadOptions options;
  options.encoding = "windows-1252";
  EXPECT_THAT(rows_in("c,y\ncaf\xe9,1\n", options), ElementsAre("'caf\u00e9'|1"));
  std::string wide = "\xff\xfe";
  for (const char c : "c,y\n" + repeated("abc,1\n", 50'000)) wide.append({c, '\0'});
  EXPECT_THAT(reading_error(wide.substr(2)), HasSubstr("utf-16"));
  options.encoding = "utf-16";
  EXPECT_TRUE(rows_in(wide, options) == std::vector<std::string>(50'000, "'abc'|1"));
  EXPECT_THAT(reading_error(wide + "x", options), HasSubstr("line 50002"));
}

TEST(Tables, AreReadAsTheTrainingFileWas) {
  const FileLayout named = dataset_from("unit price,code,y\n1,x7,a\n2,x8,b\n").layout;
  EXPECT_THAT(rows_in("extra,Y,Code,UnitPrice\n0,b,7.0,5\n", {}, &named), ElementsAre("5|'7.0'|b"));
  EXPECT_THAT(rows_in("code,unit price\n8,5\n", {}, &named), ElementsAre("5|'8'|"));
  EXPECT_THAT(rows_in("5,8\n", {}, &named), ElementsAre("5|'8'|"));
  EXPECT_THAT(error_from([&] { dataset_from("code,y\n1,a\n", {}, &named); }),
              HasSubstr("'unit price'"));
  EXPECT_THAT(error_from([&] { dataset_from("1,2,3,4\n", {}, &named); }), HasSubstr("4 columns"));
  const FileLayout text =
      dataset_from("y\tmessage\na\t\"hi\" there\nb\tyou\n", {.label = "y"}).layout;
  EXPECT_THAT(rows_in("message\nsee you\ncall me\n", {}, &text),
              ElementsAre("'see you'|", "'call me'|"));
}

TEST(Tables, JoinSeveralFilesAndKeepIds) {
  const TemporaryFolder folder;
  const std::vector<std::string> paths = {folder.write("a", "key,x,y\n1.50,1,a\n"),
                                          folder.write("b", gzipped("y;x;key\nb;2,5;007\n"))};
  ThreadPool pool(2);
  ReadOptions options;
  options.id = "key";
  const Dataset data = read_dataset(paths, options, pool);
  EXPECT_THAT(rows_as_text(data), ElementsAre("1|a", "2.5|b"));
  EXPECT_EQ(data.id->texts[0], "1.50");
  EXPECT_EQ(data.id->texts[1], "007");
}

}  // namespace schuss
