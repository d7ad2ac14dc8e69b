#pragma once

namespace lamella {

enum class Task { kClassification, kRegression };

}  // namespace lamella
