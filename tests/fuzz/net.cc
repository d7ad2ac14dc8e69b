// A net's text. It must read back, and then train or be refused.

#include <algorithm>
#include <cmath>

#include "target.h"

void lamella::fuzz::Try(std::string_view bytes) {
  const Blueprint blueprint = Blueprint::Parse(bytes);
  try {
    Check(Blueprint::Parse(blueprint.Text()).Text() == blueprint.Text());
  } catch (const Error&) {
    Check(false);
  }
  for (const LayerPlan& plan : blueprint.layers) {
    if (plan.units > 99 ||
        std::ranges::any_of(plan.size, [](std::size_t size) { return size > 9; })) {
      return;
    }
  }
  Table table;
  table.Add("code", std::vector<std::string>{"ACGTAC", "GGTACA", "TTACGA", ""});
  table.Add("weight", std::vector<double>{1, 2, NAN, 4});
  table.Add("y", std::vector<std::string>{"a", "b", "c", "a"});
  const TrainOptions options{.targets = {"y"},
                             .learner = "backprop",
                             .settings = {{"net", std::string(bytes)}, {"epochs", "2"}},
                             .columns = {.symbols = {"code"}}};
  (void)Model::FromBytes(Train(table, options, kOneThread).model.ToBytes())
      .Predict(table, kOneThread);
}
