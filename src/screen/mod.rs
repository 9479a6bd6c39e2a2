//! GNU screen's command lines, for the habits and scripts that rely on them.
//!
//! Such a line is rewritten as the verb `screen`, so the global flags work as for any verb.
//! `man/harness-screen.7` lists what is offered, and where we differ on purpose.

mod call;
mod commands;
mod farewell;
mod flags;
mod log;
mod on_server;
mod rc;
mod serial;
mod session;
mod sessions;
mod stand_in;
mod start;
mod window;

use std::ffi::OsString;

use self::call::{Call, is_link};
use self::flags::{Flags, Resume};
pub use self::rc::Script;
use self::session::Session;
use self::sessions::Sessions;
use crate::client::Wants;
use crate::cmdline::{Args, Context, Flag, GLOBAL_FLAGS, Takes, Verb, is_interactive, output};
use crate::error::Result;
use crate::protocol::VERSION;
use crate::sys::account;
use crate::{stay, text};

pub const SCREEN: Verb = Verb::new("screen", "Take GNU screen's flags: -dmS, -r, -ls, -X", run)
    .operands("[ARG...]", Takes::CommandAfter(0))
    .details(
        "A link to harness that is named screen does the same. The prefix is Ctrl-a.\n\
         `harness -r` and the like work too, with the usual prefix.\n\n  \
         -S NAME [CMD...]     start and attach; -dmS detached; -DmS and wait for its end\n  \
         -ls [NAME]           list\n  \
         -r, -x, -dr [NAME]   attach, share, take over; -R starts one if there is none\n  \
         -d [NAME]            detach\n  \
         -c FILE              read it in place of ~/.screenrc\n  \
         -L [-Logfile FILE]   log the output\n  \
         -S NAME -X COMMAND   quit, stuff TEXT, screen CMD, hardcopy FILE, and more\n  \
         -S NAME -Q select .  exit 0 if it is running\n\n\
         `man harness-screen` has the rest.",
    )
    .flags(&[Flag::switch("usual-keys", "Keep harness's own prefix and keys")]);

/// The words after the program's name, with a line of screen's put behind `screen --`.
pub fn rewrite(mut words: Vec<OsString>) -> Vec<OsString> {
    let program = if words.is_empty() { OsString::new() } else { words.remove(0) };
    let is_screen = is_link(&program);
    match words.as_mut_slice() {
        [only] if is_screen && only == "--version" => *only = "-v".into(),
        [only] if is_screen && only == "-help" => *only = "--help".into(),
        _ => {}
    }
    let at = after_our_flags(&words, 0);
    let (at, inserted): (usize, &[&str]) = match words.get(at).map(|word| word.as_encoded_bytes()) {
        Some(b"daemon") => return words,
        _ if is_screen => (at, &["screen", "--"]),
        Some(b"screen") => {
            let at = after_our_flags(&words, at + 1);
            match words.get(at).map(|word| word.as_encoded_bytes()) {
                Some([b'-', b'-', ..]) | None => return words,
                Some(b"-h") if words.len() == at + 1 => return words,
                _ => (at, &["--"]),
            }
        }
        Some([b'-', letter, ..]) if !b"-hV".contains(letter) => {
            (at, &["screen", "--usual-keys", "--"])
        }
        _ => return words,
    };
    for word in inserted.iter().rev() {
        words.insert(at, word.into());
    }
    words
}

/// The place of the first word from `at` on that is not a long flag of ours, or its value.
fn after_our_flags(words: &[OsString], mut at: usize) -> usize {
    while let Some(word) = words.get(at).map(|word| word.to_string_lossy()) {
        let name = word.strip_prefix("--").and_then(|long| long.split('=').next());
        let mut ours = GLOBAL_FLAGS.iter().chain(SCREEN.flags);
        let Some(flag) = ours.find(|flag| Some(flag.long) == name) else { break };
        at += 1 + usize::from(flag.value.is_some() && !word.contains('='));
    }
    at.min(words.len())
}

fn run(args: &Args) -> Result<u8> {
    // screen has no exit code of its own for usage.
    let flags = Flags::parse(&args.operands)
        .map_err(|error| if args.has("usual-keys") { error } else { error.exit(1) })?;
    let mut call = Call { args, context: Context::new(args)?, flags };
    if call.flags.version && call.is_screen() {
        // Scripts take the third word, to learn which flags they may use.
        return output::print(format!("Screen version 4.09.00 (harness {VERSION})\n")).map(|()| 0);
    }
    if call.flags.version {
        return output::version(args.json()).map(|()| 0);
    }
    if args.has("resume") {
        return reconnect(call);
    }
    let own_session = account::variable("STY").filter(|_| call.context.enclosing().is_some());
    let is_inside = own_session.is_some();
    // `-S "$STY"` means this session even after its first window has gone, or it has been renamed.
    if call.flags.command {
        call.flags.name.take_if(|name| own_session.is_some_and(|own| own == **name));
    }
    match &call.flags {
        Flags { list: true, .. } => Sessions::find(&call)?.print(&call),
        Flags { command: true, .. } => commands::run(&call),
        Flags { detach: true, fresh: true, resume: Resume::No, share: false, .. } => {
            start::detached(&call)
        }
        Flags { resume: Resume::No, share: false, detach: true, .. } => detach(&call),
        Flags { resume: Resume::No, share: false, fresh: false, name: None, .. } if is_inside => {
            commands::open_here(&call)
        }
        Flags { resume: Resume::No, share: false, .. } => start::attached(&call),
        _ => resume(&call),
    }
}

/// After `--host` has lost its link. The server finds the window by the token, and nothing is started.
fn reconnect(mut call: Call) -> Result<u8> {
    call.flags.detach = false;
    let token = call.args.text("token").unwrap_or_default();
    let mut client = call.context.connect_for(&token)?;
    let last = stay::near_end(call.args).and_then(|mut near_end| near_end.visits.pop());
    // If that window has gone, the server still follows the profile of the one that it shows.
    let asked = last.and_then(|it| on_server::run(&mut client, &it.name, false, &[]).ok()?);
    call.attach(&asked.and_then(|it| it.profile).unwrap_or_default(), client, token, false)
}

fn detach(call: &Call) -> Result<u8> {
    let mut sessions = Sessions::find(call)?;
    sessions.prefer_enclosing(call);
    sessions.keep(Session::is_attached, "it is detached already");
    let (mut client, session) = sessions.only(call)?;
    session.detach(&mut client)?;
    if call.is_screen() && !call.flags.quiet {
        let how = if call.flags.foreground { "power detached" } else { "detached" };
        output::print(format!("[{} {how}.]\n\n", text::inert(&session.full_name())))?;
    }
    Ok(0)
}

fn resume(call: &Call) -> Result<u8> {
    let flags = &call.flags;
    if call.is_screen() {
        call.need_terminal()?;
    }
    let mut sessions = Sessions::find(call)?;
    // Without a terminal, `-q -r` is a script's question about what runs.
    if sessions.found.is_empty() && is_interactive() {
        sessions = Sessions::find_stopped(call)?;
    }
    if !flags.share && !flags.detach {
        let why = "it is attached elsewhere; take it over with -d -r, or share it with -x";
        sessions.keep(|session| !session.is_attached(), why);
    }
    if flags.resume == Resume::NewestOrStart {
        sessions.found.truncate(1);
    }
    match sessions.found.len() {
        0 if flags.resume >= Resume::OrStart => return start::attached(call),
        count @ (0 | 2..) if flags.quiet => return Ok(sessions::quiet_code(count)),
        _ => {}
    }
    let (mut client, session) = sessions.only(call)?;
    let window = call.window_in(&session)?;
    call.need_terminal()?;
    if client.is_stored {
        client = call.context.connect_or_start(Wants::Control)?;
    }
    let asked = on_server::run(&mut client, &window.name, false, &[])?;
    let profile = asked.and_then(|it| it.profile).unwrap_or_default();
    if flags.detach && session.windows.len() > 1 {
        session.detach(&mut client)?;
    }
    let or_session = flags.window.is_none() && !session.is_one_window;
    let is_shared = or_session && session.windows.len() > 1;
    let name = if is_shared { &window.session } else { &window.name };
    call.attach(&profile, client, name.clone(), or_session)
}
