#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/stopwatch.h"
#include "features/examples.h"
#include "lamella/pipeline/train.h"
#include "learner/checkpoint.h"
#include "pipeline/model/io/safetensors.h"

namespace lamella {

// Throws Error unless it is a sound one, of this release.
Safetensors ReadCheckpoint(const std::string& path);

// Throws UsageError if a checkpoint there would cost some other file.
void RefuseToReplaceOtherFile(const std::string& path);

// A CRC-32 of what a fit learns from.
class Fingerprint {
 public:
  void Add(std::string_view bytes);
  void Add(const Examples& examples);

  template <class T>
  void AddAll(const T& values) {
    Add({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(*values.data())});
  }

  [[nodiscard]] std::uint32_t value() const { return crc_; }

 private:
  std::uint32_t crc_ = 0;
};

// The files of --checkpoint and --resume. One holds the state of each fit of a run, and what it
// takes to tell that run from another.
class Checkpoints : public Checkpoint {
 public:
  // Reads the file to resume from. The options take its learner, and its seed and settings where
  // they give none. Throws UsageError where they differ.
  explicit Checkpoints(TrainOptions& options);

  // Starts the next fit. Throws Error if the earlier run's was on other rows.
  Checkpoint* Begin(Fingerprint rows);

  void Resume(const State& state) override;
  void Offer(const State& state, bool last) override;

  // Why a save after the first one failed, if any did.
  [[nodiscard]] const std::optional<std::string>& fault() const { return fault_; }

 private:
  void Inherit(TrainOptions& options);
  [[nodiscard]] std::string NameOfFit() const;

  std::string from_;
  std::string to_;
  Safetensors file_;
  int fits_ = 0;
  const Stopwatch clock_;
  double due_ = 0;
  bool saved_ = false;
  std::optional<std::string> fault_;
};

}  // namespace lamella
