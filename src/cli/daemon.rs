//! The server's own verbs. This is the one place where the command line calls the server.

use serde_json::Value;

use crate::client::{self, Client, Wants};
use crate::cmdline::{Args, Context, Flag, Verb, output};
use crate::config::bytes::Bytes;
use crate::error::Result;
use crate::json::object;
use crate::server;

pub const RUN: Verb =
    Verb::new("daemon run", "Run the server in the foreground", run).aliases(&["daemon"]);

pub const STATUS: Verb =
    Verb::new("daemon status", "Show the server's pid, version and socket", status);

pub const STOP: Verb = Verb::new("daemon stop", "Stop every harness, and the server", stop)
    .flags(&[Flag::switch("force", "Even while scratchpads run, which are lost").short('f')]);

pub const UPGRADE: Verb =
    Verb::new("daemon upgrade", "Move the server to this binary, ending nothing", upgrade);

fn run(args: &Args) -> Result<u8> {
    server::run(Context::new(args)?.paths).map(|()| 0)
}

fn status(args: &Args) -> Result<u8> {
    show(args, &Context::new(args)?.connect(Wants::Control)?.call("daemon_info", object! {})?)
}

fn show(args: &Args, info: &Value) -> Result<u8> {
    let field = |name| match &info[name] {
        Value::Null => (name, None),
        value => (name, Some(value.as_str().map_or_else(|| value.to_string(), String::from))),
    };
    match args.json() {
        true => output::json(info)?,
        false => output::fields(
            &["pid", "version", "socket", "started_at", "harnesses", "config", "state", "log"]
                .map(field),
        )?,
    }
    Ok(0)
}

fn stop(args: &Args) -> Result<u8> {
    let client = Context::new(args)?.try_connect(Wants::Control)?;
    let was_running = client.is_some();
    if let Some(mut client) = client {
        client.call("daemon_stop", object! { "force": args.has("force") })?;
        client.wait_until_closed();
    }
    if args.json() {
        output::json(&object! { "stopped": was_running })?;
    } else if !was_running {
        output::note("no server is running");
    }
    Ok(0)
}

fn upgrade(args: &Args) -> Result<u8> {
    let paths = Context::new(args)?.paths;
    let mut client =
        Client::connect(&paths, Wants::Control)?.ok_or_else(|| client::not_running(&paths))?;
    show(
        args,
        &client.call("daemon_upgrade", object! { "binary": Bytes::of(client::own_binary()?) })?,
    )
}
