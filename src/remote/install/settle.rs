//! What a new copy does on its host: it checks itself, takes the old binary's place, and has a running
//! server move to it.

use std::fs::{self, File};

use serde_json::json;

use crate::client::{Client, Wants, own_binary};
use crate::cmdline::{Args, Context, output};
use crate::config::bytes::Bytes;
use crate::error::{Code, Context as _, Error, Result};
use crate::protocol::VERSION;
use crate::protocol::request::DaemonUpgrade;
use crate::sys::account;
use crate::text;

/// Has the digest of what was sent. `cat` cannot tell the end of a file from that of a connection.
pub const DIGEST_VARIABLE: &str = "HARNESS_DIGEST";

pub fn digest(bytes: &[u8]) -> String {
    text::digest(bytes, 16)
}

pub fn run(args: &Args) -> Result<u8> {
    let copy = own_binary()?;
    let path = copy.with_file_name("harness");
    let again = "nothing was replaced; run the same command again";
    let bytes = fs::read(&copy).or_next(Code::Internal, || "cannot read the copy".into(), again)?;
    if account::variable(DIGEST_VARIABLE) != Some(digest(&bytes).into()) {
        return Err(Error::new(Code::Internal, "the copy did not arrive whole").next(again));
    }
    // Some file systems tell of a full disk only now.
    let moved =
        File::open(&copy).and_then(|it| it.sync_all()).and_then(|()| fs::rename(&copy, &path));
    let failed = || format!("cannot replace {}", path.display());
    moved.or_next(Code::Internal, failed, "make room there, or move that out of the way")?;

    let done = format!("installed harness {VERSION} as {}", path.display());
    let is_upgraded = upgrade(args, Bytes::of(&path)).map_err(|error| {
        let message = format!("{done}, but the server was not upgraded: {}", error.message);
        Error { message, ..error }
    })?;
    if args.json() {
        let path = path.to_string_lossy();
        output::json(&json!({ "path": path, "version": VERSION, "upgraded": is_upgraded }))?;
    } else {
        let server = if is_upgraded { ", and upgraded the running server" } else { "" };
        output::print(format!("{}{server}\n", text::inert(&done)))?;
    }
    Ok(0)
}

/// Returns whether a server is running.
fn upgrade(args: &Args, binary: Bytes) -> Result<bool> {
    let Some(mut client) = Client::connect(&Context::new(args)?.paths, Wants::Control)? else {
        return Ok(false);
    };
    client.call(&DaemonUpgrade { binary: Some(binary) }).map(|_| true)
}
