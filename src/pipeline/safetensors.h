#pragma once

// The container of a model file: safetensors, with a checksum among its metadata.

#include <string>
#include <string_view>

#include "base/tensors.h"
#include "lamella/base/options.h"

namespace lamella {

struct Safetensors {
  Settings metadata;
  Tensors tensors;
};

// Whether a file's first bytes are those of a safetensors file.
bool LooksLikeSafetensors(std::string_view first_bytes);

std::string Serialize(const Safetensors& contents);

// Throws Error, or nlohmann's exception, unless the bytes are whole and every float is finite.
Safetensors Deserialize(std::string_view bytes);

}  // namespace lamella
