#pragma once

// The command line of `lamella`: its commands, and the arguments that each of them takes.

#include "lamella/lamella.h"

namespace lamella::cli {

// Parses the arguments, and runs the command that they name or prints the help that they ask for.
// Throws UsageError for a wrong call, and whatever the command throws.
void RunProgram(int argc, char** argv, const Control& control);

}  // namespace lamella::cli
