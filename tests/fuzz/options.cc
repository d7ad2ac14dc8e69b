// An option's value. The first byte picks the option, and what it then prints must read back.

#include "base/append.h"
#include "pipeline/model/registry.h"
#include "target.h"

void lamella::fuzz::Try(std::string_view bytes) {
  if (bytes.empty()) return;
  TrainOptions train;
  TuneOptions tune;
  const auto net = MakeLearner("mlp", {}, {});
  const auto online = MakeLearner("winnow", {}, {});
  std::vector<Option> options = train.Declare();
  for (const auto& more : {train.read.Declare(), train.text.Declare(), net->Declare(),
                           online->Declare(), tune.Declare()}) {
    Append(options, more);
  }
  const Option& option = options[static_cast<unsigned char>(bytes[0]) % options.size()];
  option.set(bytes.substr(1));
  const std::string printed = option.get();
  option.set(printed);
  Check(option.get() == printed || option.name == "validation");
}
