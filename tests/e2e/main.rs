//! End-to-end tests: the real binary, on real PTYs. One module for each behaviour.

mod help;
mod support;
