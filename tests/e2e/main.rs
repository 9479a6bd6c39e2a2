//! End-to-end tests: the real binary, on real PTYs. One module for each behaviour.

mod as_root;
mod asking;
mod attaching;
mod config_files;
mod control;
mod faults;
mod help;
mod projects;
mod protocol;
mod real_programs;
mod login;
mod remote;
mod results;
mod running;
mod scratch_folders;
mod scratchpads;
mod scripts;
mod seeing;
mod skills;
mod state;
mod support;
mod test_runners;
mod test_runs;
mod typing;
mod upgrade;
mod viewers;
