#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/simd/dispatch.h"
#include "lamella/lamella.h"

namespace lamella::test {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

// Runs a test on every vector target that this CPU has.
class OnEachTarget : public testing::TestWithParam<kernels::Target> {
 public:
  static auto All() {
    return testing::ValuesIn(kernels::SupportedTargets().begin(),
                             kernels::SupportedTargets().end());
  }
  static std::string NameOf(const testing::TestParamInfo<kernels::Target>& target) {
    std::string name(Name(target.param));
    std::erase(name, '-');
    return name;
  }

 protected:
  void SetUp() override { kernels::ChooseTarget(GetParam()); }
  void TearDown() override { kernels::ChooseTarget(kernels::SupportedTargets().back()); }
};

// A folder that lasts as long as this object.
class Folder {
 public:
  Folder();
  ~Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path Write(std::string_view name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

std::string ReadFile(const std::filesystem::path& path);

// Reads bytes as the file "data".
Table ReadText(std::string_view bytes, const ReadOptions& options = {},
               const Control& control = {});

// A column's cells as text, with "" for a missing value among numbers.
std::vector<std::string> CellsOf(const Table& table, std::string_view column);

// The message of the exception that `work` throws, which must be a Kind.
template <class Kind = Error, class Work>
std::string MessageOf(const Work& work) {
  try {
    (void)work();
  } catch (const Kind& error) {
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return "";
}

// Numbers a and b, a colour, and two targets that follow from them: `label`, with three classes,
// and `amount`.
Table Toy(std::size_t rows, std::uint64_t seed = 0);

// Columns x0, x1 and so on of normal noise. `amount` is the sum of the first `useful` and a little
// more noise, and `label` is its sign.
Table Haystack(std::size_t rows, std::size_t columns, std::size_t useful, std::uint64_t seed = 0);

// The names of the columns that a model takes as inputs.
std::vector<std::string> InputsOf(const Model& model);

// Options for one of those tables' targets, with the other left out.
TrainOptions ForToy(const std::string& target, const std::string& learner,
                    const Settings& settings = {});

// Of the first target.
template <class T>
T FactOf(const Model& model, std::string_view name) {
  const std::vector<Fact>& facts = model.info().targets[0].facts;
  return std::get<T>(facts.at(std::ranges::find(facts, name, &Fact::name) - facts.begin()).value);
}

// Trials for a randomised test: `quick`, times LAMELLA_EFFORT if that is set.
int Trials(int quick);

const ClassScores& ClassesOf(const Evaluation& evaluation, std::size_t target = 0);
const RegressionScores& NumbersOf(const Evaluation& evaluation, std::size_t target = 0);

}  // namespace lamella::test
