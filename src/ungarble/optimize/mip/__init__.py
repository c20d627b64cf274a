"""The engines for mixed integer programs.

Floating point lets a solver err: 1e-7 passes for 0, and a coefficient of 1e9 makes that 100. So
nothing here rests on a solver's word. `completion` checks each solution against the program as it
was given, and `certificates` works each bound out again from the solver's multipliers.
"""
