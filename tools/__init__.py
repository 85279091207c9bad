"""The two commands, `unspool` and `unspool-opt`: arguments and printing only."""
