//! End-to-end tests: the real binary, on real PTYs. One module for each behaviour.

mod activity;
mod addresses;
mod agents;
mod alerts;
mod all_hosts;
mod as_root;
mod asking;
mod attaching;
mod callers;
mod commands;
mod completions;
#[cfg(target_os = "linux")]
mod conditions;
mod config_files;
mod control;
mod conversations;
mod crowds;
mod dependencies;
mod doctor;
#[cfg(target_os = "linux")]
mod exec;
mod faults;
mod folders_in_use;
mod help;
mod hints;
mod hopping;
mod images;
mod installing;
mod keep;
mod keeper;
mod kept_files;
mod large_screens;
#[cfg(target_os = "linux")]
mod large_upgrades;
mod layout;
#[cfg(target_os = "linux")]
mod leftovers;
#[cfg(target_os = "linux")]
mod links;
mod listing;
mod log_files;
mod login;
mod logout;
mod pager;
mod picker;
mod power_cuts;
mod project_keys;
mod project_logs;
mod projects;
mod protocol;
mod real_programs;
mod regions;
#[cfg(target_os = "linux")]
mod released;
mod remote;
mod repaints;
mod reports;
mod results;
mod rig;
mod running;
mod scratch_folders;
mod scratchpads;
mod screen;
mod screen_windows;
mod screen_words;
mod screenrc;
mod scripts;
mod seeing;
mod sequences;
mod serial;
mod sessions;
mod settings;
mod skills;
mod slow_mounts;
#[cfg(target_os = "linux")]
mod stand_ins;
mod state;
mod status_line;
mod stdin;
mod stored_formats;
mod support;
mod test_runners;
mod test_runs;
mod turns;
mod typing;
mod upgrade;
mod viewers;
mod windows;
mod word_motions;
