#include "schuss/preprocess/preprocessor.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "schuss/base/random.h"
#include "schuss/base/text.h"
#include "schuss/data/dates.h"
#include "schuss/preprocess/text/vocabulary.h"
#include "support/datasets.h"

namespace schuss {
namespace {

using testing::Contains;
using testing::Each;
using testing::FloatNear;
using testing::Pointwise;

// A preprocessor as a model file gives it back, and what it makes of text.
class Learnt {
 public:
  explicit Learnt(const Dataset& data, const PreprocessOptions& options = {}, int threads = 2) {
    std::vector<RowIndex> rows(data.rows());
    std::iota(rows.begin(), rows.end(), 0);
    ThreadPool pool(threads);
    const Preprocessor learnt = Preprocessor::learn(data, rows, std::nullopt, options, pool);
    json = learnt.to_json();
    preprocessor = Preprocessor::from_json(parse_json(to_text(json)), learnt.vocabulary());
  }
  explicit Learnt(std::string_view text, const PreprocessOptions& options = {})
      : Learnt(dataset_from(text), options) {}

  Examples examples(std::string_view text) {
    ThreadPool pool(2);
    return preprocessor.apply(dataset_from(text, {}, &preprocessor.layout()), pool, notices);
  }

  // As a model sees them, row after row.
  std::vector<float> features(std::string_view text) {
    const Examples made = examples(text);
    if (const auto* dense = std::get_if<DenseMatrix>(&made.features)) {
      return {dense->values.begin(), dense->values.end()};
    }
    const auto& sparse = std::get<SparseMatrix>(made.features);
    std::vector<float> all(sparse.rows * sparse.columns);
    for (std::size_t row = 0; row < sparse.rows; ++row) {
      float* const out = &all[row * sparse.columns];
      for (auto k = sparse.starts[row]; k < sparse.starts[row + 1]; ++k)
        out[sparse.indices[k]] = sparse.values[k];
      for (std::size_t i = 0; i < made.scaling.scale.size(); ++i) {
        out[i] = (out[i] - made.scaling.centre[i]) * made.scaling.scale[i];
      }
    }
    return all;
  }

  std::vector<std::string> names() const {
    std::vector<std::string> all(preprocessor.input_shape().size());
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = preprocessor.feature_name(i);
    return all;
  }

  Json json;
  Preprocessor preprocessor;
  std::vector<std::string> notices;
};

template <class T>
std::vector<T> listed(const Array<T>& values) {
  return {values.begin(), values.end()};
}

template <class Line>
std::string table_of(std::string header, int rows, const Line& line) {
  Random random(3, Purpose::kSampling);
  for (int row = 0; row < rows; ++row) header += "\n" + line(row, random);
  return header + "\n";
}

std::string mixed_table(int rows) {
  return table_of("x,colour,when,note,y", rows, [](int row, Random& random) {
    const double x = std::exp(3 * random.normal());
    return fmt::format("{},c{},2020-{}-{},word{} and word{},{}", row % 9 ? std::to_string(x) : "",
                       row % 5, 1 + row % 12, 1 + row % 28, row % 13, row % 11,
                       x > 1 ? "big" : "small");
  });
}

}  // namespace

TEST(Preprocessing, StandardisesWithTheTrainingMoments) {
  Learnt learnt("a,b,y\n1000,0.5,0\n3000,0.5,1\n2000,2,0\n");
  const float root = std::sqrt(1.5F);
  EXPECT_THAT(learnt.features("a,b\n1000,1\n4000,2\n"),
              Pointwise(FloatNear(1e-6), {-root, 0.0F, 2 * root, 1 / 1.5F}));
  EXPECT_THAT(Learnt("a,b,y\n1000,5,0\n3000,5,1\n", {.scale = "none"}).features("a,b\n7,\n"),
              ElementsAre(7, 5));
}

TEST(Preprocessing, KeepsValuesBoundedWhenAQuietColumnChanges) {
  Learnt learnt(table_of("constant,rare,x,y", 2000, [](int row, Random& random) {
    return fmt::format("5,{},{},{}", row < 2 ? 1e-6 * (row + 1) : 0, random.normal(), row % 2);
  }));
  EXPECT_THAT(learnt.features("constant,rare,x\n1e30,1e30,-1e300\n"), Each(FloatNear(0, 25)));
}

TEST(Preprocessing, KeepsTheBulkApartUnderAHeavyTail) {
  Learnt learnt(table_of("x,y", 1000, [](int row, Random& random) {
    return fmt::format("{},{}", row == 0 ? 1e12 : random.uniform(), row % 2);
  }));
  const std::vector<float> ends = learnt.features("x\n0.1\n0.9\n");
  EXPECT_GT(ends[ends.size() / 2] - ends[0], 0.4);
}

TEST(Preprocessing, AddsBinsOnlyWhereTheTargetBends) {
  const Learnt learnt(table_of("noise,straight,step,y", 5000, [](int /*row*/, Random& random) {
    const double straight = std::exp(2 * random.normal());
    const int step = static_cast<int>(random.below(100));
    return fmt::format("{},{},{},{}", random.normal(), straight, step,
                       straight + (step > 70 ? 200 : 0) + random.normal());
  }));
  EXPECT_THAT(learnt.names(), ElementsAre("noise", "straight", "step", "step from 70 to 71"));
  EXPECT_EQ(learnt.preprocessor.summary()[1], "straight: number, scaled");
}

TEST(Preprocessing, GivesSparseAndDenseCopiesTheSameFeatures) {
  for (const int columns : {12, 1200}) {
    Random random(4, Purpose::kSampling);
    std::string sparse;
    std::string dense;
    for (int row = 0; row < 200; ++row) {
      sparse += std::to_string(row % 2);
      for (int i = 1; i <= columns; ++i) {
        const double value = i == columns            ? 1000 + row % 7
                             : random.below(15) == 0 ? random.below(40) * 0.25
                                                     : 0;
        if (value != 0) sparse += fmt::format(" {}:{}", i, value);
        dense += fmt::format("{},", value);
      }
      sparse += "\n";
      dense += fmt::format("{}\n", row % 2);
    }
    for (const char* scale : {"auto", "standard", "none"}) {
      Learnt from_sparse(sparse, {.scale = scale});
      EXPECT_TRUE(std::holds_alternative<SparseMatrix>(from_sparse.examples(sparse).features));
      EXPECT_TRUE(std::ranges::equal(from_sparse.features(sparse),
                                     Learnt(dense, {.scale = scale}).features(dense),
                                     [](float a, float b) { return std::abs(a - b) < 1e-5; }))
          << columns << scale;
    }
  }
}

TEST(Preprocessing, WeighsCountsByTfIdf) {
  Learnt learnt("1 1:1 2000:3\n0 1:1\n0 1:2\n");
  const std::vector<float> row = learnt.features("1 1:1 5:9 2000:3\n");
  EXPECT_NEAR(row[1999] / row[0], (1 + std::log(3)) * (1 + std::log(2)), 0.15);
  EXPECT_NEAR(std::hypot(row[1999], row[0]), 1, 1e-6);
}

TEST(Preprocessing, GivesAnIndexOneMeaningInEveryFile) {
  Learnt from_one("1 1:1\n0 3:1\n", {.scale = "none"});
  EXPECT_THAT(from_one.features("1 0:9 1:5 4:9\n"), ElementsAre(5, 0, 0));
  EXPECT_THAT(from_one.notices, ElementsAre(HasSubstr("2 of 3 values")));
  EXPECT_THAT(from_one.features("1 2:5\n"), ElementsAre(0, 5, 0));
  EXPECT_THAT(Learnt("1 0:1\n0 2:1\n", {.scale = "none"}).features("1 1:5\n"),
              ElementsAre(0, 5, 0));
}

TEST(Preprocessing, KeepsTheVocabularyAndCountsWhatIsNew) {
  Learnt learnt("c,y\nred,no\nblue,yes\nRed,no\nred,No\n", {.scale = "none"});
  EXPECT_THAT(learnt.names(), ElementsAre("c=blue", "c=red"));
  const char* later = "y,c\nyes.,RED\nmaybe,green\nno,green\n";
  EXPECT_THAT(learnt.features(later), ElementsAre(0, 1, 0, 0, 0, 0));
  EXPECT_THAT(learnt.notices, ElementsAre(HasSubstr("'green', in 2 of 3"), HasSubstr("'maybe'")));
  EXPECT_THAT(listed(learnt.examples(later).classes), ElementsAre(1, kUnknownClass, 0));
}

TEST(Preprocessing, HashesVeryManyCategories) {
  Learnt learnt(table_of("user,y", 55'000,
                         [](int row, Random&) { return fmt::format("u{},{}", row / 5, row % 2); }));
  EXPECT_THAT(learnt.preprocessor.summary()[0], HasSubstr("hashed"));
  const auto matrix =
      std::get<SparseMatrix>(learnt.examples("user\nu9999\nu9998\nu9999\n").features);
  EXPECT_EQ(matrix.indices[0], matrix.indices[2]);
  EXPECT_NE(matrix.indices[0], matrix.indices[1]);
}

TEST(Preprocessing, LeavesOutIdentifiers) {
  Learnt learnt(table_of(",OrderId,hash,paid,store_id,y", 60, [](int row, Random& random) {
    return fmt::format("{},{},x{:x},{},{},{}", row, random.bits(), random.bits(), random.bits(),
                       row % 2, row % 3);
  }));
  EXPECT_THAT(learnt.names(), ElementsAre("paid", "store_id=0", "store_id=1"));
  EXPECT_THAT(learnt.preprocessor.summary(),
              Contains("column 1: left out: a row number or an identifier"));
  EXPECT_EQ(learnt.examples("paid,store_id\n5,1\n").rows(), 1);
}

TEST(NameCounter, KeepsTheCommonNamesWithinItsRoom) {
  NameCounter counter(1);
  for (int i = 0; i < 50'000; ++i) {
    const std::string name = i % 10 == 0 ? fmt::format("common {}", i % 200) : std::to_string(i);
    counter.add(NameKey(name).value, [&] { return std::string_view(name); });
    counter.shrink_to(100'000);
  }
  EXPECT_LT(counter.size(), 1000);
  const std::vector<ValueCount> counted = counter.counted();
  for (const ValueCount& value : std::span(counted).first(20)) {
    EXPECT_TRUE(value.text.starts_with("common")) << value.text;
    EXPECT_EQ(value.count, 250);
  }
}

TEST(Preprocessing, ScalesRowsOfLengthOneIfAnyRowIsHuge) {
  std::string rows;
  for (int row = 0; row < 20'000; ++row)
    rows += fmt::format("{} 1:0.6 2000:{}\n", row % 2, row == 12'345 ? 1e9 : 0.8);
  EXPECT_LT(Learnt(rows).features("1 2000:1e9\n").back(), 20);
}

TEST(Preprocessing, EncodesTextAndDates) {
  Learnt learnt(mixed_table(400));
  const std::vector<std::string> names = learnt.names();
  const std::vector<float> row =
      learnt.features("x,colour,when,note\n,c1,3 Feb 2020,\"WORD1, and more\"\n");
  for (const char* name :
       {"x is missing", "colour=c1", "when in month 2", "when on Monday", "note has 'word1 and'"}) {
    EXPECT_GT(row.at(std::ranges::find(names, name) - names.begin()), 0.3) << name;
  }
  EXPECT_THAT(error_from([] { Learnt("d,y\n01/02/2024,0\n03/04/2024,1\n"); }),
              HasSubstr("--date-order"));
  EXPECT_EQ(Learnt("d,y\n01/02/2024,0\n13/04/2024,1\n").json["features"],
            Learnt("d,y\n2/1/2024,0\n4/13/2024,1\n")
                .json["features"]
                .patch(Json::parse(
                    R"([{"op": "replace", "path": "/columns/0/order", "value": "day-first"}])")));
}

TEST(Preprocessing, ScalesUnusedSparseColumnsAsTheAverageOne) {
  Learnt learnt("0 1:-4\n1 5000:-64\n");
  const std::vector<float> row = learnt.features("0 1:4 70:16 5000:64\n");
  EXPECT_THAT((std::vector{row[0], row[69], row[4999]}), Each(1.0F));
}

TEST(Dates, AreReadInTheirUsualSpellings) {
  for (const char* text :
       {"2024-02-29T13:45:00Z", "2024/2/29 13:45", "29.02.2024 14:45:00+01:00",
        "Feb 29, 2024 1:45 PM", "29-Feb-24 08:15:00.0 -0530", "2/29/2024 13:45"}) {
    EXPECT_EQ(parse_date(text, DateOrder::kUnknown), 1'709'214'300) << text;
  }
  for (const char* text :
       {"2023-02-29", "1.2.10", "10.0.0.1", "01/02/2024", "2024-01-01 late", "Mark 5 2020"}) {
    EXPECT_EQ(parse_date(text, DateOrder::kUnknown), std::nullopt) << text;
  }
}

TEST(Preprocessing, TreatsRowsOfWeightZeroAsAbsent) {
  const Learnt with(
      dataset_from("x,c,w,y\n1,a,1,0\n1e9,z,0,7\n2,b,2,1\n4,a,1,1\n", {.weight = "w"}));
  const Learnt without(dataset_from("x,c,w,y\n1,a,1,0\n2,b,2,1\n4,a,1,1\n", {.weight = "w"}));
  EXPECT_EQ(with.json, without.json);
}

TEST(Preprocessing, DoesNotDependOnTheThreads) {
  const Dataset data = dataset_from(mixed_table(10'000));
  EXPECT_EQ(Learnt(data, {}, 1).json, Learnt(data, {}, 3).json);
}

TEST(Labels, BecomeClassesTargetsAndWeights) {
  const char* text = "x,y\n1,10\n5,9\n2,10\n3,\n4,10\n";
  Learnt balanced(text, {.class_weights = {{"balanced"}}});
  EXPECT_THAT(balanced.preprocessor.classes(), ElementsAre("9", "10"));
  EXPECT_THAT(listed(balanced.examples(text).weights),
              Pointwise(FloatNear(1e-6), {2 / 3.0F, 2.0F, 2 / 3.0F, 0.0F, 2 / 3.0F}));
  EXPECT_THAT(listed(Learnt(text, {.class_weights = {{"9=5"}}}).examples(text).weights),
              ElementsAre(1, 5, 1, 0, 1));
  EXPECT_THAT(listed(Learnt("x,y\n1,0.5\n5,70\n2,3\n").examples("x,y\n1,250\n").targets),
              ElementsAre(250));
  EXPECT_THAT(error_from([] { Learnt("x,y\n1,a\n2,a\n"); }), HasSubstr("one class only"));
}

// Each value in turn is replaced. The result must be refused, or else be safe to apply.
TEST(Preprocessing, SurvivesADamagedModel) {
  const std::string text = mixed_table(30);
  const Learnt learnt(text);
  const Json& sound = learnt.json;
  const std::string terms = learnt.preprocessor.vocabulary();
  const Dataset data = dataset_from(text);
  const Json leaves = sound.flatten();
  ThreadPool pool(1);
  std::size_t refused = 0;
  for (const auto& leaf : leaves.items()) {
    for (const Json& damage : {Json(-1), Json(1e300), Json("x")}) {
      Json json = sound;
      json[Json::json_pointer(leaf.key())] = damage;
      std::vector<std::string> notices;
      refused += error_from([&] {
                   Preprocessor::from_json(json, terms).apply(data, pool, notices);
                 }) != "(no error)";
    }
  }
  EXPECT_GT(refused, 2 * leaves.size());
}

}  // namespace schuss
