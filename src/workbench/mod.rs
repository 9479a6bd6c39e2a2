//! Test reports, saved results and the skills that use them. Nothing here needs a server.

mod child;
pub mod escapes;
pub mod files;
pub mod results;
pub mod root;
pub mod runner;
pub mod skills;
pub mod suite;
