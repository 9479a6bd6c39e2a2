//! The one place where a viewer's commands are run. `session/` says what they mean.

use super::orders::{self, Origin, Sequel};
use super::regions::{self, Edit};
use super::shell::{self, NEW};
use super::{arrange, bearings, depart, lead, resuming, screen_windows, travel};
use crate::config::bytes::Bytes;
use crate::error::{Error, Result};
use crate::key::Key;
use crate::protocol::reply::Screened;
use crate::protocol::request::ScreenCommands;
use crate::protocol::{Close, Reason};
use crate::screenrc;
use crate::server::harness::Registration;
use crate::server::parts::Server;
use crate::server::reactor::{ConnectionId, Pending, Task};
use crate::server::viewer::{Dialog, Question, interrupts};
use crate::session::{Command, Prompt, READ_ONLY, Target, Typed};
use crate::supervisor::names::{self, Reading};

pub fn run(server: &mut Server, connection: ConnectionId, command: Command) {
    let Some(viewer) = server.services.viewers.get_mut(connection) else { return };
    if viewer.is_leaving() {
        return;
    }
    viewer.end_notice();
    let ask = |question| Dialog::Asking(question, Prompt::default());
    let outcome = match command {
        Command::Detach => return detach(server, connection),
        Command::Paste => return paste(server, connection),
        Command::Open(_) => return give_back(server, connection, Reason::Key, &command),
        // An older client sends no `commands` with its attach, and runs them itself.
        _ if !viewer.has_commands() && command.key().is_some() => {
            return give_back(server, connection, Reason::Key, &command);
        }
        _ if !viewer.has_commands() => return,
        Command::Remove | Command::Rename { .. } | Command::Break | Command::Keep(_)
            if viewer.options.read_only =>
        {
            Err(Error::usage(READ_ONLY))
        }
        Command::Go(target) => go(server, connection, target),
        Command::New(words) => new_window(server, connection, &words),
        Command::Remove => return show(server, connection, Dialog::ConfirmRemoval),
        Command::Rename { session, label: None } => {
            return show(server, connection, ask(Question::Label { session }));
        }
        Command::Rename { session, label: Some(label) } => {
            return rename(server, connection, session, &label);
        }
        Command::Ask => return show(server, connection, ask(Question::Command)),
        Command::SendPrefix => return send_prefix(server, connection),
        Command::Keep(is_kept) => keep(server, connection, is_kept),
        Command::Break => send_break(server, connection),
        Command::Screenrc(line) => return run_screenrc(server, connection, &line, Origin::Key),
        Command::Split(axis) => regions::split(server, connection, axis),
        Command::Focus(way) => regions::edit(server, connection, Edit::Focus(way)),
        Command::Resize(way, cells) => regions::edit(server, connection, Edit::Resize(way, cells)),
        Command::Zoom => regions::edit(server, connection, Edit::Zoom),
        Command::Close => regions::edit(server, connection, Edit::Close),
        Command::Only => regions::edit(server, connection, Edit::Only),
    };
    tell_failure(server, connection, outcome);
}

fn run_screenrc(server: &mut Server, connection: ConnectionId, line: &str, origin: Origin) {
    match orders::run_line(server, connection, line, origin) {
        Ok(sequel) => follow_up(server, sequel),
        Err(error) => answer_with(server, connection, error.message),
    }
}

/// screen's commands, from `-X` or from the start of a session.
pub fn run_for_client(
    server: &mut Server,
    connection: ConnectionId,
    request: &ScreenCommands,
) -> Result<Screened> {
    let (reply, sequel) = orders::answer(server, connection, request)?;
    follow_up(server, sequel);
    Ok(reply)
}

/// Goes on with screen's commands whose files have been read or written.
pub fn finish_chores(server: &mut Server) {
    for mut chore in std::mem::take(&mut server.chores) {
        let viewer = chore.viewer;
        let Some(done) = Pending::take(&mut chore.work) else {
            server.chores.push(chore);
            continue;
        };
        let sequel = orders::resume(server, chore, done);
        follow_up(
            server,
            sequel.unwrap_or_else(|it| Sequel { viewer, message: it.message, ..Sequel::default() }),
        );
    }
}

fn follow_up(server: &mut Server, sequel: Sequel) {
    let Sequel { viewer, commands, keys, question, message, notice } = sequel;
    let Some(viewer) = viewer.and_then(|it| server.services.viewers.get_mut(it)) else { return };
    let connection = viewer.connection;
    viewer.unscanned.splice(..0, keys);
    // The very next key may have a new binding.
    bearings::update(server, connection);
    for command in commands {
        run(server, connection, command);
    }
    if let Some(question) = question {
        show(server, connection, question);
    } else if let Some(text) = [message, notice].into_iter().find(|text| !text.is_empty()) {
        answer_with(server, connection, text);
    }
    server.services.reactor.wake(Task::Viewer(connection));
}

pub fn refuse_key(server: &mut Server, connection: ConnectionId, key: Option<Key>) {
    let Some(viewer) = server.services.viewers.get(connection) else { return };
    if viewer.has_commands() && !viewer.is_leaving() {
        answer_with(server, connection, viewer.keys.keymap.unbound(key));
    }
}

/// A key for the question that is open.
pub fn answer(server: &mut Server, connection: ConnectionId, key: Option<Key>) {
    let Some(viewer) = server.services.viewers.get_mut(connection) else { return };
    let Some(Dialog::Asking(question, prompt)) = &mut viewer.dialog else {
        let yes = matches!(key.and_then(Key::character), Some('y' | 'Y'));
        let session = viewer.bearings.session.clone();
        let outcome = match viewer.dialog.take() {
            Some(Dialog::ConfirmQuit) if yes => screen_windows::quit(server, &session),
            Some(Dialog::ConfirmQuit) => Ok(()),
            _ => remove(server, connection, yes),
        };
        return tell_failure(server, connection, outcome);
    };
    let (question, line) = match key.map_or(Typed::More, |key| prompt.take(key)) {
        Typed::More => return,
        Typed::Done(line) => (*question, line),
        Typed::Cancelled => (*question, String::new()),
    };
    viewer.dialog = None;
    let is_screen_command = viewer.options.screen_keys
        && line.split_whitespace().next().is_some_and(screenrc::is_command);
    match question {
        _ if line.trim().is_empty() => {}
        Question::Label { session } => rename(server, connection, session, line.trim()),
        Question::Command if is_screen_command => {
            run_screenrc(server, connection, &line, Origin::Prompt)
        }
        Question::Command => match Command::parse(&line) {
            Ok(command) => run(server, connection, command),
            Err(Error { message, next, .. }) => {
                answer_with(server, connection, format!("{message}; {}", next.unwrap_or_default()));
            }
        },
    }
}

/// Sends keys to the program. Whoever types leads, and has seen what asked for attention.
pub fn type_keys(server: &mut Server, connection: ConnectionId, keys: &[u8]) {
    let Server { services, harnesses, .. } = server;
    let now = services.now();
    let Some(viewer) = services.viewers.get_mut(connection) else { return };
    viewer.end_notice();
    if !viewer.may_type() {
        return;
    }
    viewer.spare_shell = None;
    viewer.view.typed(&viewer.tty, interrupts(keys), now);
    if services.viewers.make_latest(connection) {
        let shown = services.viewers.get(connection).map(|it| it.shape.clone()).unwrap_or_default();
        for id in shown.windows() {
            harnesses.work_on(id, services, lead::follow);
        }
    }
    if let Some((_, zombie)) = server.viewer(connection).filter(|(_, it)| it.is_zombie()) {
        let outcome = screen_windows::type_to_zombie(server, zombie.id(), keys);
        return tell_failure(server, connection, outcome);
    }
    if server.viewer(connection).is_some_and(|(_, harness)| harness.awaits_enter()) {
        let outcome = resuming::type_to_waiting(server, connection, keys);
        return tell_failure(server, connection, outcome);
    }
    server.work_on_shown(connection, |harness, services| {
        let keys = harness.console.screen.dialect.as_ref().map_or(keys, |it| it.key(keys));
        harness.console.type_keys(keys, services);
    });
}

fn show(server: &mut Server, connection: ConnectionId, dialog: Dialog) {
    if let Some(viewer) = server.services.viewers.get_mut(connection) {
        viewer.view.hurry(&viewer.tty);
        viewer.dialog = Some(dialog);
    }
}

/// Shows a notice that a key has caused, which must not wait behind older output.
fn answer_with(server: &mut Server, connection: ConnectionId, notice: String) {
    if let Some(viewer) = server.services.viewers.get_mut(connection) {
        viewer.view.hurry(&viewer.tty);
    }
    arrange::tell(server, connection, notice);
}

fn tell_failure(server: &mut Server, connection: ConnectionId, outcome: Result<()>) {
    if let Err(error) = outcome {
        answer_with(server, connection, error.message);
    }
}

/// Detaches, unless the terminal still owes a reply. If it has to wait, each of the viewer's
/// turns comes back here.
pub fn detach(server: &mut Server, connection: ConnectionId) {
    let Server { services, harnesses, .. } = server;
    let now = services.now();
    let Some(viewer) = services.viewers.get_mut(connection) else { return };
    let focus = harnesses.get(viewer.focus());
    if focus.is_some_and(|it| viewer.puts_off_detach(&it.console.terminal, now)) {
        return;
    }
    services.end_errands(&Close::default(), |errand| errand.viewer == connection);
    give_back(server, connection, Reason::Detached, &Command::Detach);
}

/// Ends the attach, and hands the command and the keys after it to the client.
fn give_back(server: &mut Server, connection: ConnectionId, reason: Reason, command: &Command) {
    let Some(viewer) = server.services.viewers.get_mut(connection) else { return };
    let typed = Bytes(std::mem::take(&mut viewer.unscanned));
    depart::detach(
        server,
        connection,
        Close { key: command.key(), typed, ..Close::because(reason) },
    );
}

fn paste(server: &mut Server, connection: ConnectionId) {
    let Some((_, harness)) = server.viewer(connection) else { return };
    let keys = harness.console.encode_paste(&server.copied);
    type_keys(server, connection, &keys);
}

/// From the prompt. After the prefix itself, the scanner sends it as it came.
fn send_prefix(server: &mut Server, connection: ConnectionId) {
    let Some((viewer, harness)) = server.viewer(connection) else { return };
    let keys = viewer.keys.keymap.prefix().map(|prefix| harness.console.encode_key(prefix));
    type_keys(server, connection, keys.unwrap_or_default().as_bytes());
}

fn send_break(server: &mut Server, connection: ConnectionId) -> Result<()> {
    let Some(id) = server.viewer(connection).map(|(_, harness)| harness.id()) else {
        return Ok(());
    };
    server
        .harnesses
        .ask(id, &mut server.services, |it, services| it.console.send_break(None, services))?;
    arrange::tell(server, connection, "sending a break".into());
    Ok(())
}

fn keep(server: &mut Server, connection: ConnectionId, is_kept: bool) -> Result<()> {
    let Some((_, harness)) = server.viewer(connection) else { return Ok(()) };
    let session = harness.place.session.clone();
    server.durable.prepare_to_keep(None, &mut server.harnesses, &mut server.services)?;
    server.keep_session(&session, is_kept)?;
    let notice = match is_kept {
        true => "this session is kept, and comes back after a reboot",
        false => "this session is no longer kept",
    };
    answer_with(server, connection, notice.into());
    Ok(())
}

fn go(server: &mut Server, connection: ConnectionId, mut target: Target) -> Result<()> {
    let Some((viewer, harness)) = server.viewer(connection) else { return Ok(()) };
    if let Target::Named(name) = &mut target {
        let found = server.harnesses.find_session(name, Reading::Loose)?;
        *name = travel::entrance(server, found).name().into();
    }
    let names = viewer.navigation.find(&target, harness.name(), &travel::windows(server, viewer));
    travel::go_to_first(server, connection, &names.map_err(Error::usage)?)
}

fn new_window(server: &mut Server, connection: ConnectionId, words: &[String]) -> Result<()> {
    let Some(viewer) = server.services.viewers.get(connection) else { return Ok(()) };
    let mut layout = viewer.layout.clone();
    layout.show(NEW);
    let window = shell::start(server, connection, words, &layout)?;
    travel::go(server, connection, window);
    Ok(())
}

fn rename(server: &mut Server, connection: ConnectionId, session: bool, label: &str) {
    let Some((viewer, harness)) = server.viewer(connection) else { return };
    let has_status = viewer.shape.has_status();
    let label = match names::new_label(label) {
        Ok(label) => label,
        Err(error) => return answer_with(server, connection, error.message),
    };
    if session {
        let name = harness.place.session.clone();
        server.harnesses.label_session(&name, label.as_deref(), &mut server.services);
    } else {
        server.work_on_shown(connection, |it, services| it.set_label(label.clone(), services));
    }
    bearings::update(server, connection);
    if let Some(label) = label.filter(|_| !has_status) {
        arrange::tell(server, connection, format!("renamed to {label}"));
    }
}

fn remove(server: &mut Server, connection: ConnectionId, yes: bool) -> Result<()> {
    let Some((viewer, harness)) = server.viewer(connection) else { return Ok(()) };
    let onward = viewer.navigation.after_removal(harness.name(), &travel::windows(server, viewer));
    // It may have gone while the question was open.
    if harness.registration != Registration::Gone {
        if !yes {
            return Ok(());
        }
        harness.check_removable()?;
        server.work_on_shown(connection, |harness, services| {
            harness.hangs_up = harness.is_scratch() && harness.place.profile.is_some();
            harness.remove(harness.grace_ms(), services);
        });
    }
    if travel::go_on(server, connection, &onward).is_err() {
        show(server, connection, Dialog::removing(server.services.now()));
    }
    Ok(())
}
