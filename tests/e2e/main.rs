//! End-to-end tests: the real binary, on real PTYs. One module for each behaviour.

mod as_root;
mod asking;
mod attaching;
mod completions;
mod config_files;
mod control;
mod doctor;
mod faults;
mod help;
mod hopping;
mod layout;
mod login;
mod pager;
mod picker;
mod projects;
mod protocol;
mod real_programs;
#[cfg(target_os = "linux")]
mod released;
mod remote;
mod results;
mod rig;
mod running;
mod scratch_folders;
mod scratchpads;
mod screen;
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
