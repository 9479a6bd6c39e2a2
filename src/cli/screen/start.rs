//! Starting a session: a scratchpad that is forgotten when its program exits.

use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

use super::{Call, need_terminal, not_offered, one_window, sessions};
use crate::cli::run::scratch_request;
use crate::client::{Client, Wants};
use crate::cmdline::output;
use crate::config::bytes::Bytes;
use crate::config::definition::GENERIC;
use crate::config::paths;
use crate::config::settings::Settings;
use crate::error::{Code, Context, Error, Result};
use crate::json::{ToJson, object};
use crate::sys::{account, fd, process};

pub fn attached(call: Call) -> Result<u8> {
    // screen would open a window. And a profile that starts screen unless STY is set would
    // otherwise start sessions without end.
    if let Some(name) = sessions::enclosing(&call).filter(|_| !call.flags.fresh) {
        let message = format!("this is inside {name}, and a second window is not offered");
        return Err(Error::new(Code::BadRequest, message)
            .next("the prefix and c opens another shell, and -m nests a session"));
    }
    need_terminal()?;
    let settings = call.settings()?;
    let (client, name) = start(&call, &settings, true)?;
    call.attach(&settings, client, name)
}

pub fn detached(call: &Call) -> Result<u8> {
    if call.flags.foreground {
        return stay(call);
    }
    let (_, name) = start(call, &call.settings()?, false)?;
    if call.args.json() {
        output::json(&object! { "name": name })?;
    }
    Ok(0)
}

/// `-Dm`: lasts as long as the program. As in screen, the exit code is 1 after a signal, else 0.
fn stay(call: &Call) -> Result<u8> {
    let watched = [SIGTERM, SIGINT, SIGHUP].into_iter().filter(|&signal| !process::ignores(signal));
    let signals = UnixStream::pair()
        .and_then(|(read, write)| SignalDelivery::with_pipe(read, write, SignalOnly, watched))
        .context(Code::Internal, || "cannot watch signals".into())?;
    let (mut client, name) = start(call, &call.settings()?, false)?;
    client.request("wait", object! { "name": name })?;
    loop {
        if fd::wait_readable(&[client.as_fd(), signals.get_read().as_fd()], None)[1] {
            // On a connection of its own, so that the answer to `wait` is not taken for this one.
            // It fails only if the program or the server has gone already.
            if let Ok(Some(mut other)) = call.context.try_connect(Wants::Control) {
                _ = other.call("remove", object! { "name": name });
            }
            return Ok(1);
        }
        // An error frame says that the program had gone before the `wait`.
        if client.try_receive()?.is_some() {
            return Ok(0);
        }
    }
}

fn start(call: &Call, settings: &Settings, attaches: bool) -> Result<(Client, String)> {
    let flags = &call.flags;
    if let Some(name) = flags.name.as_ref().filter(|name| name.contains('/')) {
        let instead = "sessions are not shared between users; give a name with no slash";
        return Err(not_offered(&format!("-S {name}"), instead));
    }
    if let Some(window) = flags.window.as_ref().filter(|window| *window != "0") {
        return Err(one_window(&format!("-p {window}")));
    }
    let mut words: Vec<Bytes> = flags.operands.iter().map(Bytes::of).collect();
    if words.is_empty() {
        words.push(Bytes::of(flags.shell.clone().unwrap_or_else(account::shell)));
    }
    if let Some(term) = &flags.term {
        words.insert(0, Bytes::of(format!("TERM={term}")));
        words.insert(0, Bytes::of("env"));
    }
    let (failed, next) = (|| "cannot use the current folder".into(), "change to one that exists");
    std::env::current_dir().or_next(Code::SpawnFailed, failed, next)?;
    let mut request = scratch_request(GENERIC, words, settings);
    (request["name"], request["description"]) = (flags.name.to_json(), flags.title.to_json());
    (request["rm"], request["attach"]) = (true.into(), attaches.into());
    if flags.log {
        let file = flags.log_file.clone().unwrap_or_else(|| "screenlog.%n".into());
        let file = file.to_str().map_or(file.clone(), |file| file.replace("%n", "0").into());
        request["log"] = Bytes::of(paths::absolute(file.as_ref())?).to_json();
    }
    let mut client = call.context.connect_or_start(Wants::Control)?;
    let reply = client.call("scratch_run", request)?;
    Ok((client, reply["name"].as_str().unwrap_or_default().to_owned()))
}
