//! The server's own verbs. This is the one place where the command line calls the server.

use serde_json::json;

use crate::client::{self, Answer, Client, Wants};
use crate::cmdline::{Args, Context, Flag, Verb, output};
use crate::config::bytes::Bytes;
use crate::error::Result;
use crate::hosts::bridge;
use crate::protocol::reply::Daemon;
use crate::protocol::request::{DaemonInfo, DaemonStop, DaemonUpgrade};
use crate::server;

pub const RUN: Verb =
    Verb::new("daemon run", "Run the server in the foreground", run).aliases(&["daemon"]);

pub const STATUS: Verb =
    Verb::new("daemon status", "Show the server's pid, version and socket", status);

pub const STOP: Verb = Verb::new("daemon stop", "Stop every harness, and the server", stop)
    .flags(&[Flag::switch("force", "Even while scratchpads run, which are lost").short('f')]);

pub const UPGRADE: Verb =
    Verb::new("daemon upgrade", "Move the server to this binary, ending nothing", upgrade);

pub const STDIO: Verb = Verb::new("daemon stdio", "Carry the protocol on stdin and stdout", stdio);

fn stdio(args: &Args) -> Result<u8> {
    bridge::serve(&Context::new(args)?).map(|()| 0)
}

fn run(args: &Args) -> Result<u8> {
    if let Some(outcome) = client::detach_if_asked() {
        return outcome.map(|()| 0);
    }
    server::run(Context::new(args)?.paths)
}

fn status(args: &Args) -> Result<u8> {
    let mut client = Context::new(args)?.connect(Wants::Control)?;
    show(args, client.call_with_json(&DaemonInfo {})?)
}

fn show(args: &Args, Answer { reply: daemon, json }: Answer<Daemon>) -> Result<u8> {
    if args.json() {
        return output::json(&json).map(|()| 0);
    }
    let path = |path: Bytes| path.text().into_owned();
    output::fields(&[
        ("pid", Some(daemon.pid.to_string())),
        ("loop_pid", daemon.loop_pid.map(|pid| pid.to_string())),
        ("version", Some(daemon.version)),
        ("socket", Some(path(daemon.socket))),
        ("started_at", Some(daemon.started_at)),
        ("harnesses", Some(daemon.harnesses.to_string())),
        ("config", daemon.config.map(path)),
        ("state", daemon.state.map(path)),
        ("log", Some(path(daemon.log))),
    ])?;
    Ok(0)
}

fn stop(args: &Args) -> Result<u8> {
    let client = Context::new(args)?.try_connect(Wants::Control)?;
    let was_running = client.is_some();
    if let Some(mut client) = client {
        client.call(&DaemonStop { force: args.has("force") })?;
        client.wait_until_gone();
    }
    if args.json() {
        output::json(&json!({ "stopped": was_running }))?;
    } else if !was_running {
        output::note("no server is running");
    }
    Ok(0)
}

fn upgrade(args: &Args) -> Result<u8> {
    let paths = Context::new(args)?.paths;
    let mut client =
        Client::connect(&paths, Wants::Control)?.ok_or_else(|| client::not_running(&paths))?;
    let binary = Some(Bytes::of(client::own_binary()?));
    show(args, client.call_with_json(&DaemonUpgrade { binary })?)
}
