#include "support/support.h"

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <numbers>

#include "base/append.h"
#include "base/random.h"
#include "data/parse/numbers.h"

namespace lamella::test {

Folder::Folder() {
  std::string pattern = std::filesystem::temp_directory_path() / "lamella-test-XXXXXX";
  path_ = mkdtemp(pattern.data());
}

Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path Folder::Write(std::string_view name, std::string_view bytes) const {
  std::ofstream(path_ / name, std::ios::binary) << bytes;
  return path_ / name;
}

std::string ReadFile(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

Table ReadText(std::string_view bytes, const ReadOptions& options, const Control& control) {
  return ReadTable(Folder().Write("data", bytes), options, control);
}

std::vector<std::string> CellsOf(const Table& table, std::string_view column) {
  const Column* found = table.Find(column);
  if (found == nullptr) return {"no such column"};
  const auto text = AsText(table, *found);
  std::vector<std::string> cells(table.rows());
  for (std::size_t row = 0; row < cells.size(); ++row) cells[row] = (*text)[row];
  return cells;
}

Table Toy(std::size_t rows, std::uint64_t seed) {
  Random random(seed, Purpose::kSplit);
  std::vector<double> a(rows);
  std::vector<double> b(rows);
  std::vector<double> amount(rows);
  std::vector<std::string> colour(rows);
  std::vector<std::string> label(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    a[row] = 2 * random.Uniform() - 1;
    b[row] = 2 * random.Uniform() - 1;
    colour[row] = std::array{"red", "green", "blue"}.at(random.Below(3));
    label[row] = colour[row] == "red" ? "stop" : a[row] + b[row] > 0 ? "high" : "low";
    amount[row] = 10 * a[row] - 5 * b[row] + (colour[row] == "blue" ? 8 : 0);
  }
  Table table;
  table.Add("a", a);
  table.Add("b", b);
  table.Add("colour", colour);
  table.Add("label", label);
  table.Add("amount", amount);
  return table;
}

Table Haystack(std::size_t rows, std::size_t columns, std::size_t useful, std::uint64_t seed) {
  Random random(seed, Purpose::kSplit);
  const auto noise = [&] {
    std::vector<double> values(rows);
    for (double& value : values) {
      value = std::sqrt(-2 * std::log1p(-random.Uniform()));
      value *= std::cos(2 * std::numbers::pi * random.Uniform());
    }
    return values;
  };
  Table table;
  std::vector<double> amount;
  AddMultiple(amount, noise(), 0.5);
  for (std::size_t i = 0; i < columns; ++i) {
    const std::vector<double> values = noise();
    table.Add("x" + std::to_string(i), values);
    if (i < useful) AddMultiple(amount, values, 1);
  }
  std::vector<std::string> label(rows);
  std::ranges::transform(amount, label.begin(),
                         [](double value) { return value > 0 ? "up" : "down"; });
  table.Add("label", label);
  table.Add("amount", amount);
  return table;
}

std::vector<std::string> InputsOf(const Model& model) {
  std::vector<std::string> names;
  for (const ColumnInfo& column : model.info().columns) {
    if (IsInput(column.kind)) names.push_back(column.name);
  }
  return names;
}

TrainOptions ForToy(const std::string& target, const std::string& learner,
                    const Settings& settings) {
  return {.targets = {target},
          .learner = learner,
          .settings = settings,
          .columns = {.ignore = {target == "label" ? "amount" : "label"}}};
}

int Trials(int quick) {
  const char* effort = std::getenv("LAMELLA_EFFORT");
  return effort == nullptr ? quick : quick * std::stoi(effort);
}

const ClassScores& ClassesOf(const Evaluation& evaluation, std::size_t target) {
  return std::get<Compared<ClassScores>>(evaluation.targets.at(target)).model;
}

const RegressionScores& NumbersOf(const Evaluation& evaluation, std::size_t target) {
  return std::get<Compared<RegressionScores>>(evaluation.targets.at(target)).model;
}

}  // namespace lamella::test
