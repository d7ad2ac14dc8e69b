// Times the library's Train on a table that is already in memory, for the Python package to be held
// to.
//
//     train_call DATA TARGET LEARNER [OPTION VALUE]...

#include <fmt/core.h>

#include <chrono>
#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "lamella/lamella.h"

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  lamella::TrainOptions options{
      .targets = {words.at(2)}, .learner = words.at(3), .scores_training = false};
  for (std::size_t i = 4; i < words.size(); i += 2) options.settings[words[i]] = words.at(i + 1);
  const lamella::Table table = lamella::ReadTable(words[1]);
  // As in Python, the first call warms the heap.
  for (int run = 0; run < 2; ++run) {
    const auto start = std::chrono::steady_clock::now();
    const lamella::Trained trained = lamella::Train(table, options);
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    if (run > 0) fmt::print("{}\n", seconds.count());
  }
} catch (const std::exception& error) {
  (void)std::fputs(error.what(), stderr);
  return 1;
}
