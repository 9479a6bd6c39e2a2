//! End-to-end tests: the real binary, on real PTYs. One module for each behaviour.

mod help;
mod results;
mod skills;
mod support;
mod test_runners;
mod test_runs;
