//! From the picker to another host, as `--host HOST attach NAME` would go.

use std::ffi::OsString;

use crate::cmdline::{self, Args, Verbs};
use crate::config::settings::Settings;
use crate::error::Result;
use crate::hosts::Address;
use crate::remote;
use crate::session::READ_ONLY;

/// With no name, it opens that host's own picker. Returns what the picker should say afterwards.
pub fn visit(
    verbs: Verbs,
    settings: &Settings,
    address: &Address,
    read_only: bool,
) -> Option<String> {
    if read_only && address.name.is_empty() {
        return Some(READ_ONLY.into());
    }
    let mut words = vec!["--host".to_owned(), address.host.clone()?];
    // The keys that led there should lead back.
    if let Some(prefix) = settings.prefix {
        words.extend(["--prefix".into(), prefix.0.map_or("none".into(), |key| key.to_string())]);
    }
    if !address.name.is_empty() {
        words.push("attach".into());
        words.extend(read_only.then(|| "--ro".into()));
        words.extend(["--".into(), address.name.clone()]);
    }
    match run(verbs, words.into_iter().map(OsString::from).collect()) {
        Ok(0) => None,
        Ok(code) => Some(format!("{address} ended with status {code}")),
        Err(error) => Some(error.to_string()),
    }
}

fn run(verbs: Verbs, words: Vec<OsString>) -> Result<u8> {
    let mut args = Args::new(verbs);
    cmdline::parse(&mut args, words.clone())?;
    remote::run(&args, words)
}
