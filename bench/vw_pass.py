"""One pass of Vowpal Wabbit's native driver, which prints its progressive loss: vw_pass.py DATA."""

import sys

from vowpalwabbit import Workspace

# With a data file, the constructor runs the driver over it, with the parser on its own thread.
workspace = Workspace(arg_list=["--data", sys.argv[1], "--loss_function", "logistic", "--quiet"])
print(workspace.get_sum_loss() / workspace.get_weighted_examples())
workspace.finish()
