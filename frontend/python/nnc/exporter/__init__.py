"""From a PyTorch module to Lua. A module passes through these files in turn:

capture     runs torch.export in each mode, and marks where every module's call begins and ends;
reader      turns that graph into `values`, by the tables in `operations` and `layers`;
functions   writes each call as the lines of a Lua function, which `blocks` folds into loops and branches;
tree        gives the modules constructors, one for all that differ only in their numbers;
scripts     puts the files together, with the `optimizers`;
folder      has `verify` compare them with PyTorch, and writes them.
"""
