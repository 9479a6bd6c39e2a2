//! Starting a session: a scratchpad that is forgotten when its program exits.

use std::os::fd::AsFd;

use serde_json::json;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::call::{Call, need_terminal};
use super::refusals::{about_windows, not_offered};
use crate::client::{self, Client, Signals, Wants};
use crate::cmdline::output;
use crate::config::bytes::Bytes;
use crate::config::definition::GENERIC;
use crate::config::paths;
use crate::config::settings::Settings;
use crate::error::{Code, Context, Error, Result};
use crate::protocol::request::{Remove, Wait};
use crate::sys::{account, fd};

pub fn attached(call: &Call) -> Result<u8> {
    // screen would open a window. And a profile that starts screen unless STY is set would
    // otherwise start sessions without end.
    if let Some(name) = call.context.enclosing().filter(|_| !call.flags.fresh) {
        let message = format!("this is inside {name}, and a second window is not offered");
        return Err(Error::new(Code::BadRequest, message)
            .next("the prefix and c opens another shell, and -m nests a session"));
    }
    need_terminal()?;
    let settings = call.settings()?;
    let (client, name) = start(call, &settings, true)?;
    call.attach(&settings, client, name, false)
}

pub fn detached(call: &Call) -> Result<u8> {
    if call.flags.foreground {
        return run_to_end(call);
    }
    let (_, name) = start(call, &call.settings()?, false)?;
    if call.args.json() {
        output::json(&json!({ "name": name }))?;
    }
    Ok(0)
}

/// `-Dm`: lasts as long as the program. As in screen, the exit code is 1 after a signal, else 0.
fn run_to_end(call: &Call) -> Result<u8> {
    let signals = Signals::watch(Signals::heeded(&[SIGTERM, SIGINT, SIGHUP]))?;
    let (mut client, name) = start(call, &call.settings()?, false)?;
    client.request(&Wait { name: name.clone(), ..Wait::default() })?;
    loop {
        if fd::wait_readable(&[client.as_fd(), signals.as_fd()], None)[1] {
            // On a connection of its own, so that the answer to `wait` is not taken for this one.
            // It fails only if the program or the server has gone already.
            if let Ok(Some(mut other)) = call.context.try_connect(Wants::Control) {
                _ = other.call(&Remove { name, ..Remove::default() });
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
        return Err(about_windows(&format!("-p {window}")));
    }
    let mut words: Vec<Bytes> = flags.operands.iter().map(Bytes::of).collect();
    if words.is_empty() {
        words.push(Bytes::of(flags.shell.clone().unwrap_or_else(account::shell)));
    }
    if let Some(term) = &flags.term {
        words.insert(0, Bytes::of(format!("TERM={term}")));
        words.insert(0, Bytes::of("env"));
    }
    let failed = || "cannot use the current folder".into();
    let next = "change to one that exists";
    std::env::current_dir().or_next(Code::SpawnFailed, failed, next)?;
    let mut request = client::scratch_run(GENERIC, words, settings);
    super::serial::take_device(&flags.operands, &mut request.definition)?;
    request.definition.name = flags.name.clone();
    request.definition.description = flags.title.clone();
    request.rm = true;
    request.attach = attaches;
    if attaches {
        client::leave_status_row(&mut request, settings, false);
    }
    if flags.log {
        let file = flags.log_file.clone().unwrap_or_else(|| "screenlog.%n".into());
        let file = file.to_str().map_or(file.clone(), |file| file.replace("%n", "0").into());
        request.log = Some(Bytes::of(paths::absolute(file.as_ref())?));
    }
    let mut client = call.context.connect_or_start(Wants::Control)?;
    let started = client.start(request)?.reply;
    output::note_shortfall(&started);
    Ok((client, started.name))
}
