// Prints the seconds that the library's Predict takes on rows that are already in memory.
//
//     predict_call MODEL DATA THREADS

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <exception>
#include <string>
#include <variant>
#include <vector>

#include "lamella/lamella.h"

namespace {

// The best mean of stretches of at least 20 ms, over a second.
template <class Call>
double SecondsFor(const Call& call) {
  const auto start = std::chrono::steady_clock::now();
  const auto now = [&] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  double best = INFINITY;
  for (int stretch = 0; stretch < 3 || now() < 1; ++stretch) {
    const double begun = now();
    int calls = 0;
    for (; now() < begun + 0.02; ++calls) (void)call();
    best = std::min(best, (now() - begun) / calls);
  }
  return best;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  const lamella::Model model = lamella::Model::Load(words.at(1));
  const lamella::Table table = lamella::ReadTable(words.at(2));
  const lamella::Control control{.threads = std::stoi(words.at(3))};

  // Rows of numbers alone go as a matrix.
  const std::vector<lamella::ExportInput> feeds = lamella::ExportInputsFor(model, table);
  std::vector<double> cells;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    for (const lamella::ExportInput& feed : feeds) {
      if (const auto* all = std::get_if<std::vector<double>>(&feed.cells)) {
        cells.push_back((*all)[row]);
      }
    }
  }
  const lamella::Matrix matrix(cells.data(), table.rows(), cells.size() / table.rows());
  fmt::print("{}\n", matrix.columns() == feeds.size()
                         ? SecondsFor([&] { return model.Predict(matrix, control); })
                         : SecondsFor([&] { return model.Predict(table, control); }));
} catch (const std::exception& error) {
  (void)std::fputs(error.what(), stderr);
  return 1;
}
