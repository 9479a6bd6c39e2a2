//! What it takes for a server to outlive a logout under systemd: logind's settings, a scope, and a
//! user unit. Without systemd, all of this costs one `stat`.

pub mod logind;
pub mod manager;
pub mod unit;
