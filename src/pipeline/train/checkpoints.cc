#include "pipeline/train/checkpoints.h"

#include <zlib.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/bind.h"
#include "lamella/base/version.h"
#include "pipeline/model/registry.h"

namespace lamella {

Safetensors ReadCheckpoint(const std::string& path) {
  const std::optional<std::string> bytes = ReadSafetensors(path);
  Safetensors file;
  try {
    if (bytes) file = Deserialize(*bytes);
  } catch (const Error& error) {
    Fail("{} is not a sound checkpoint: {}", path, error);
  } catch (const nlohmann::json::exception&) {
    Fail("{} is not a sound checkpoint: its header is malformed", path);
  }
  if (!file.metadata["format"].starts_with(kCheckpointPrefix)) {
    Fail("{} is not a checkpoint; --resume takes a file that --checkpoint wrote", path);
  }
  if (file.metadata["version"] != Version()) {
    Fail("{} is from Lamella {}, and only that release can resume it", path,
         Quoted(file.metadata["version"]));
  }
  if (file.metadata["format"] != kCheckpointFormat) {
    Fail("{} has another layout than this build's checkpoints; train without --resume", path);
  }
  return file;
}

std::string CheckpointBytes(Safetensors& file) {
  file.metadata["format"] = kCheckpointFormat;
  file.metadata["version"] = Version();
  return Serialize(file);
}

// Only the header is read, so that a damaged checkpoint can still be replaced.
void RefuseToReplaceOtherFile(const std::string& path) {
  if (std::error_code absent;
      !std::filesystem::is_regular_file(path, absent) || std::filesystem::is_empty(path)) {
    return;
  }
  std::string start(256, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  if (LooksLikeSafetensors(start) && start.find(kCheckpointPrefix) != std::string::npos) return;
  Fail<UsageError>("{} is not a checkpoint, so --checkpoint will not replace it", path);
}

namespace {

constexpr std::string_view kSettingPrefix = "option.";

Settings SettingsOf(const TrainOptions& options) {
  return Values(MakeLearner(options.learner, options.settings, options.kernel)->Declare());
}

}  // namespace

void Fingerprint::Add(std::string_view bytes) {
  if (!bytes.empty()) {
    crc_ = crc32_z(crc_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  }
}

void Fingerprint::Add(const Examples& examples) {
  const Inputs& inputs = examples.inputs.Steps();
  AddAll(examples.inputs.spans);
  AddAll(inputs.numbers);
  AddAll(inputs.codes);
  AddAll(inputs.sparse_starts);
  AddAll(inputs.sparse_indices);
  AddAll(inputs.sparse_values);
  AddAll(examples.inputs.exposures);
  AddAll(examples.targets);
  AddAll(examples.weights);
  AddAll(examples.target_gradients);
  AddAll(examples.monotone);
}

Checkpoints::Checkpoints(TrainOptions& options) : from_(options.resume), to_(options.checkpoint) {
  if (!from_.empty()) {
    file_ = ReadCheckpoint(from_);
    if (file_.metadata.contains("search")) {
      Fail("{} is of a search; give it to lamella tune", from_);
    }
    Inherit(options);
  }
  RefuseToReplaceOtherFile(to_);
  Fingerprint parent;
  if (options.from) parent.Add(options.from->ToBytes());
  if (const std::string own = std::to_string(parent.value());
      file_.metadata.try_emplace("parent", own).first->second != own) {
    Fail<UsageError>("{} is of a run with another --continue, or none; give the same", from_);
  }
  file_.metadata["learner"] = options.learner;
  file_.metadata["seed"] = std::to_string(options.seed);
  for (const auto& [name, value] : options.settings) {
    file_.metadata[std::string(kSettingPrefix) + name] = value;
  }
}

// Only --epochs may differ from the earlier run. The learner decides whether it can use the new
// value.
void Checkpoints::Inherit(TrainOptions& options) {
  const TrainOptions plain;
  TrainOptions earlier{.learner = file_.metadata["learner"]};
  earlier.seed = ParseWhole("seed", file_.metadata["seed"], AtLeast(0));
  for (const auto& [key, value] : file_.metadata) {
    if (key.starts_with(kSettingPrefix)) {
      earlier.settings[key.substr(kSettingPrefix.size())] = value;
    }
  }
  const auto require = [&](std::string_view name, const auto& now, const auto& then) {
    if (now == then) return;
    Fail<UsageError>("{} is of a run with --{} {}, so it cannot go on with {}", from_, name, then,
                     now);
  };
  if (options.learner == plain.learner) options.learner = earlier.learner;
  if (options.seed == plain.seed) options.seed = earlier.seed;
  require("learner", options.learner, earlier.learner);
  require("seed", options.seed, earlier.seed);
  options.settings.insert(earlier.settings.begin(), earlier.settings.end());
  Settings now = SettingsOf(options);
  for (const auto& [name, value] : SettingsOf(earlier)) {
    if (name != "epochs") require(name, now[name], value);
  }
}

std::string Checkpoints::NameOfFit() const { return fmt::format("fit.{}", fits_); }

Checkpoint* Checkpoints::Begin(Fingerprint rows) {
  ++fits_;
  due_ = 0;
  const std::string own = std::to_string(rows.value());
  if (file_.metadata.try_emplace(NameOfFit(), own).first->second != own) {
    Fail(
        "{} is of a run on other rows; give the same data, and the same options for its columns, "
        "weights, constraints and validation",
        from_);
  }
  return this;
}

void Checkpoints::Resume(const State& state) {
  if (!file_.tensors.contains(NameOfFit())) return;
  const std::vector<std::uint8_t>& bytes = ValuesOf<std::uint8_t>(file_.tensors, NameOfFit());
  Archive archive(std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
  state(archive);
  archive.RequireEnd();
}

// Saves are spaced so that they take at most a tenth of the run's time.
void Checkpoints::Offer(const State& state, bool last) {
  const double start = clock_.Seconds();
  if (to_.empty() || (!last && start < due_)) return;
  file_.tensors.erase(NameOfFit());
  std::vector<std::uint8_t> bytes;
  Archive archive(bytes);
  state(archive);
  file_.tensors[NameOfFit()] = VectorTensor(std::move(bytes));
  try {
    OutputFile file(to_);
    file.Write(CheckpointBytes(file_));
    file.Commit();
    saved_ = true;
  } catch (const Error& error) {
    if (!saved_) throw;
    error_ = error.message();  // the run is worth more than its checkpoint, so it goes on
  }
  due_ = start + std::max(10 * (clock_.Seconds() - start), 0.25);
}

}  // namespace lamella
