// A model file is untrusted: any damage gives an Error, never a crash or a wrong model.

#include <cmath>
#include <functional>

#include "base/random.h"
#include "pipeline/model/io/safetensors.h"
#include "support/support.h"

namespace lamella::test {
namespace {

std::string SmallModel() {
  return Train(Toy(40),
               {.targets = {"label", "amount"}, .settings = {{"hidden", "3"}, {"epochs", "1"}}})
      .model.ToBytes();
}

// Returns the bytes of a model after a change, with the checksum recomputed.
std::string Changed(const std::string& bytes, const std::function<void(Safetensors&)>& change) {
  Safetensors file = Deserialize(bytes);
  change(file);
  return Serialize(file);
}

TEST(ModelFile, IsRefusedWhenCutAtAnyLengthOrWithAnyByteFlipped) {
  std::string bytes = SmallModel();
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    ASSERT_THROW(Model::FromBytes(bytes.substr(0, i)), Error) << i;
    bytes[i] ^= 0x20;
    ASSERT_THROW(Model::FromBytes(bytes), Error) << i;
    bytes[i] ^= 0x20;
  }
  EXPECT_THROW(Model::FromBytes(bytes + " "), Error);
  EXPECT_EQ(Model::FromBytes(bytes).ToBytes(), bytes);
}

TEST(ModelFile, IsRefusedWhenItsPartsDisagree) {
  const std::string bytes = SmallModel();
  const auto message = [&](const std::function<void(Safetensors&)>& change) {
    return MessageOf([&] { return Model::FromBytes(Changed(bytes, change)); });
  };
  EXPECT_THAT(message([](auto& f) { f.metadata["format_version"] = "3"; }),
              HasSubstr("upgrade Lamella"));
  EXPECT_THAT(message([](auto& f) { f.metadata["learner"] = "other"; }), HasSubstr("no learner"));
  EXPECT_THAT(message([](auto& f) { f.metadata["schema"] = "[]"; }), HasSubstr("malformed"));
  EXPECT_THAT(message([](auto& f) {
                f.metadata["options"] =
                    R"({"members":"1","twins":"no","embedding":"0","hidden":"30000,30000"})";
              }),
              HasSubstr("wrong shape"));
  EXPECT_THAT(message([](auto& f) { f.tensors.erase("net.1.bias"); }), HasSubstr("missing"));
  EXPECT_THAT(message([](auto& f) { f.tensors["net.0.bias"].shape = {2'000'000'000}; }),
              HasSubstr("larger than the file"));
  EXPECT_THAT(message([](auto& f) {
                std::get<std::vector<float>>(f.tensors["net.0.bias"].values)[0] = NAN;
              }),
              HasSubstr("not finite"));
  EXPECT_THAT(message([](auto& f) {
                f.tensors["input.2.levels.ends"] = VectorTensor<std::uint32_t>({9, 2, 99});
              }),
              HasSubstr("out of order"));
}

TEST(ModelFile, GivesAWorkingModelOrAnErrorForAnyMetadata) {
  const std::string bytes = SmallModel();
  const Table table = Toy(3);
  const std::array<std::string_view, 8> pieces = {"0", "9", "-", "e99", "null", "\"", ",", ""};
  int opened = 0;
  for (int trial = 0; trial < Trials(1500); ++trial) {
    Random random(trial, Purpose::kSplit);
    const std::string changed = Changed(bytes, [&](Safetensors& file) {
      std::string& text = file.metadata[trial % 4 == 0 ? "options" : "schema"];
      text.replace(random.Below(text.size()), random.Below(3),
                   pieces.at(random.Below(pieces.size())));
    });
    try {
      ASSERT_FALSE(Model::FromBytes(changed).Predict(table, {.threads = 1}).targets.empty());
      ++opened;
    } catch (const Error& error) {
      ASSERT_THAT(error.what(), Not(HasSubstr("json.exception")));
    }
  }
  EXPECT_GT(opened, 20);
}

TEST(ModelFile, GivesAWorkingSvmOrAnErrorForAnyIndices) {
  const std::string bytes =
      Train(Toy(40), {.targets = {"label", "amount"}, .learner = "svm"}).model.ToBytes();
  const Table table = Toy(3);
  std::vector<std::string> names;
  for (const auto& [name, tensor] : Deserialize(bytes).tensors) {
    if (name.starts_with("svm") &&
        std::holds_alternative<std::vector<std::uint32_t>>(tensor.values)) {
      names.push_back(name);
    }
  }
  int refused = 0;
  for (int trial = 0; trial < Trials(300); ++trial) {
    Random random(trial, Purpose::kSplit);
    const std::string changed = Changed(bytes, [&](Safetensors& file) {
      auto& values = std::get<std::vector<std::uint32_t>>(
          file.tensors[names[random.Below(names.size())]].values);
      values[random.Below(values.size())] = random.Bits() >> (32 + random.Below(32));
    });
    try {
      ASSERT_TRUE(std::isfinite(
          Model::FromBytes(changed).Predict(table, {.threads = 1}).targets[1].values[0]));
    } catch (const Error& error) {
      ASSERT_THAT(error.what(), HasSubstr("do not fit together"));
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace lamella::test
