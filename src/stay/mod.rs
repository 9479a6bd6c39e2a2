//! A stay at the terminal: from the first attach, or the picker, until the user has the shell back.
//!
//! The server runs a viewer's commands, and ends the attach only for a page that the client draws.
//! `steps` has what the client does between attaches, and `old_server` what it does besides when
//! the server does not run commands.

mod farewell;
mod near_end;
mod old_server;
mod steps;
mod visit;

use serde_json::json;

use self::farewell::farewell;
pub use self::near_end::near_end;
use self::steps::{Stay, Step};
use crate::client::Client;
use crate::cmdline::{Args, Context, output};
use crate::config::bytes::Bytes;
use crate::config::settings::Settings;
use crate::error::Result;
use crate::protocol::{Attach, Close, is_loop_death};
use crate::session::{Keymap, Navigation};
use crate::sys::{account, random};

/// How a verb wants a stay to begin.
#[derive(Default)]
pub struct Plan {
    /// `None` if no server is running.
    pub client: Option<Client>,
    /// With no name it starts in the picker, which needs no server.
    pub name: Option<String>,
    /// The user chose that name, so it may be a session's.
    pub or_session: bool,
    /// The most lines of history to replay.
    pub lines: Option<usize>,
    pub read_only: bool,
    pub detach_others: bool,
    pub screen_keys: bool,
    /// No prefix was chosen, so a session's `escape` counts.
    pub follows_escape: bool,
    /// What is printed at the end, in place of our own line.
    pub last_words: Option<fn(&Context, &Close) -> Option<String>>,
}

/// Returns the exit code.
pub fn run(args: &Args, context: &Context, settings: &Settings, plan: Plan) -> Result<u8> {
    let near_end = near_end(args);
    // Only inside a harness, or through ssh, can a terminal be shown by another server.
    let may_loop =
        ["HARNESS_NAME", "SSH_CONNECTION"].iter().any(|it| account::variable(it).is_some());
    let options = Attach {
        or_session: plan.or_session && plan.name.is_some(),
        // What has come since the link dropped is no old history.
        lines: plan.lines.filter(|_| near_end.as_ref().is_none_or(|it| it.visits.is_empty())),
        read_only: plan.read_only,
        detach_others: plan.detach_others,
        screen_keys: plan.screen_keys,
        follows_escape: plan.follows_escape,
        prefix: settings.prefix().byte(),
        agent: account::variable("SSH_AUTH_SOCK").map(Bytes::of),
        term: account::variable("TERM").map(|term| term.to_string_lossy().into()),
        inside: context.enclosing(),
        token: args.text("token"),
        resume: args.has("resume"),
        in_place: args.has("in-place"),
        marks_places: near_end.is_some(),
        probe: may_loop.then(random::number),
        ..Attach::default()
    };
    let has_picker = plan.name.is_none();
    let first = match plan.name {
        Some(name) => Step::Attach(vec![name]),
        // After a dropped link, the server finds the harness by the token.
        None if options.resume && plan.client.is_some() => Step::Attach(vec![String::new()]),
        None => Step::Pick(None),
    };
    if let Some((near_end, token)) = near_end.as_ref().zip(options.token.as_ref()) {
        let keymap = Keymap::new(settings.prefix().0, plan.screen_keys, &settings.key_changes());
        near_end::announce(near_end, token, &keymap);
    }
    let navigation = Navigation::new(near_end.unwrap_or_default().trail());
    let mut stay = Stay::open(args.verbs, context, settings, plan.client, options, navigation)?;
    let outcome = take_steps(&mut stay, first, has_picker);
    let (departure, is_dead) = stay.end();
    let departure = match (outcome, departure) {
        (Err(error), _) if is_dead => return Ok(error.exit),
        (Err(error), _) => return Err(error),
        (Ok(()), None) => return Ok(0),
        (Ok(()), Some(departure)) => departure,
    };
    let (message, code) = farewell(args, &departure);
    if args.json() {
        let close = &departure.close;
        output::json(&json!({ "name": close.name, "reason": close.reason, "code": close.code }))?;
    } else if !is_dead {
        match plan.last_words.and_then(|words| words(context, &departure.close)) {
            Some(words) => output::print(words)?,
            None => output::note(&message),
        }
    }
    Ok(code)
}

fn take_steps(stay: &mut Stay, mut step: Step, has_picker: bool) -> Result<()> {
    loop {
        let outcome = match step.clone() {
            Step::Attach(names) => stay.attach(names, has_picker),
            Step::Back(notice) => stay.go_back(notice),
            Step::Pick(message) => stay.pick(message),
            Step::Open(page) => stay.open_page(page),
            Step::Command(command) => old_server::run(stay, command),
            Step::ShellEnded => old_server::return_from_shell(stay),
            Step::Leave => return Ok(()),
        };
        match outcome {
            // A viewer outlives the loop by itself. Between two attaches, the step is taken again.
            Err(error) if is_loop_death(&error) => stay.forget_connection(),
            outcome => step = outcome?,
        }
    }
}
