#pragma once

// The files of --checkpoint and --resume, by which an interrupted run reaches the same weights as
// an unbroken one. A checkpoint is a safetensors file. It has the serialised state of each fit of
// the run, and enough about the options and the rows to refuse a run that is not the same.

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

// Throws Error unless the file is an undamaged checkpoint that this release wrote.
Safetensors ReadCheckpoint(const std::string& path);

// Marks `file` as a checkpoint of this release, and returns its bytes.
std::string CheckpointBytes(Safetensors& file);

// Throws UsageError if writing a checkpoint to this path would overwrite some other kind of file.
void RefuseToReplaceOtherFile(const std::string& path);

// A CRC-32 of the data that a fit learns from.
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

// Gives a Checkpoint to each fit of a run in turn, such as each restart, all in one file.
class Checkpoints : public Checkpoint {
 public:
  // Reads the file to resume from, if any, and completes `options` with that run's learner, seed
  // and settings. Throws UsageError if the options give different ones.
  explicit Checkpoints(TrainOptions& options);

  // Returns the checkpoint of the next fit. Throws Error if the resumed run had other rows for it.
  Checkpoint* Begin(Fingerprint rows);

  void Resume(const State& state) override;
  void Offer(const State& state, bool last) override;

  // Why a save after the first one failed, if any did.
  [[nodiscard]] const std::optional<Message>& error() const { return error_; }

 private:
  void Inherit(TrainOptions& options);
  [[nodiscard]] std::string NameOfFit() const;

  std::string from_;  // the path of --resume
  std::string to_;    // the path of --checkpoint
  Safetensors file_;
  int fits_ = 0;  // how many fits have begun
  const Stopwatch clock_;
  double due_ = 0;  // the time of the next save
  bool saved_ = false;
  std::optional<Message> error_;
};

}  // namespace lamella
