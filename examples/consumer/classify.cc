// Trains on the penguins, and classifies one that exists only in memory: classify penguins.csv

#include <lamella/lamella.h>

#include <iostream>
#include <string>
#include <vector>

int main(int argc, char** argv) try {
  const lamella::TrainOptions options = {
      .targets = {"species"},
      .settings = {{"hidden", "64,64"}},
      .columns = {.ignore = {"year", "sex", "bill_depth_mm", "body_mass_g"}},
  };
  lamella::Train(argc > 1 ? argv[1] : "penguins.csv", options).model.Save("penguins.lamella");

  lamella::Table bird;
  bird.Add("island", std::vector<std::string>{"Biscoe"});
  bird.Add("bill_length_mm", std::vector{48.0});
  bird.Add("flipper_length_mm", std::vector{220.0});

  const lamella::Model model = lamella::Model::Load("penguins.lamella");
  const lamella::TargetPredictions species = model.Predict(bird).targets[0];
  std::cout << model.info().targets[0].classes[species.labels[0]] << "\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
