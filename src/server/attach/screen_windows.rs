//! A session's windows and surroundings, as screen's commands and format strings see them.

use crate::config::bytes::Bytes;
use crate::error::{Error, Result};
use crate::key::Key;
use crate::protocol::Profile;
use crate::protocol::request::ScratchRun;
use crate::screenrc::{self, Facts, Listed, NewWindow, Time};
use crate::server::harness::Harness;
use crate::server::parts::Server;
use crate::server::reactor::HarnessId;
use crate::server::viewer::Viewer;
use crate::sys::{account, clock, load};

/// No line has room for more than this on each side of the focus.
const LISTED_AROUND: usize = 200;

/// Those that run or are zombies, in the order of their numbers.
pub fn open<'a>(server: &'a Server, session: &'a str) -> impl Iterator<Item = &'a Harness> {
    server.harnesses.windows_of(session).filter(|it| it.is_open())
}

/// What it was renamed to or started as, or else its program's name.
pub fn title(harness: &Harness) -> String {
    let renamed = harness.label.clone().filter(|_| harness.renamed_from.is_some());
    // A first window is labelled with its session's name.
    let label = harness.label.clone().filter(|_| harness.name() != harness.place.session);
    let definition = &harness.definition;
    let program = || Some(definition.argv().first()?.path().file_name()?.to_string_lossy().into());
    let given = renamed.or(label).or(definition.name.clone()).or(definition.description.clone());
    let title = given.or_else(program).unwrap_or_default();
    let foreground = || harness.foreground().filter(|it| !it.is_interactive_shell())?.name();
    match harness.console.screen.marks_prompts.then(foreground).flatten() {
        Some(command) if title.ends_with(':') => title + &command,
        Some(command) => command,
        None => title,
    }
}

/// What follows its number in a list.
fn flags(harness: &Harness, is_focus: bool) -> String {
    let console = &harness.console;
    let flags = [
        (console.screen.has_activity, "@"),
        (console.attention() && !is_focus, "!"),
        (console.logs.is_user_on() || console.logs.is_user_coming, "(L)"),
        (harness.is_zombie(), "Z"),
    ];
    flags.into_iter().filter_map(|(holds, flag)| holds.then_some(flag)).collect()
}

/// The window that the viewer was in before this one; or else the newest of the others.
pub fn other(server: &Server, viewer: Option<&Viewer>, present: &Harness) -> Option<HarnessId> {
    let session = &present.place.session;
    let visits = viewer.iter().flat_map(|it| it.navigation.trail().visits.iter().rev());
    let mut visited = visits.filter_map(|visit| server.harnesses.named(&visit.name));
    let counts =
        |it: &&Harness| it.id() != present.id() && it.place.session == *session && it.is_open();
    let newest = || open(server, session).filter(counts).map(Harness::id).max();
    visited.find(counts).map(Harness::id).or_else(newest)
}

pub fn listed(server: &Server, viewer: Option<&Viewer>, focus: &Harness) -> Vec<Listed> {
    let is_hidden = |&other: &HarnessId| viewer.is_none_or(|it| !it.shows(other));
    let other = other(server, viewer, focus).filter(is_hidden);
    let windows = || open(server, &focus.place.session);
    let before = windows().take_while(|it| it.place.number < focus.place.number).count();
    let entry = |it: &Harness| Listed {
        number: it.place.number,
        title: title(it),
        flags: flags(it, it.id() == focus.id()),
        is_other: Some(it.id()) == other,
        is_silent: it.console.screen.is_silent,
    };
    windows()
        .skip(before.saturating_sub(LISTED_AROUND))
        .take(2 * LISTED_AROUND)
        .map(entry)
        .collect()
}

/// Calls `tell` with what a format string can say of a window.
pub fn with_facts<T>(
    server: &Server,
    window: &Harness,
    windows: &[Listed],
    tell: impl FnOnce(Facts) -> T,
) -> T {
    let command: Vec<String> = window.definition.argv().iter().map(|it| it.text().into()).collect();
    let profile = window.place.profile.as_deref();
    let usual_status = profile.and_then(|it| it.default_status.as_deref());
    let first_pid = || open(server, &window.place.session).find_map(Harness::pid);
    tell(Facts {
        windows,
        number: window.place.number,
        status: window.console.terminal.title().or(usual_status).unwrap_or_default(),
        command: &command,
        has_focus: false,
        session: window.place.title(),
        pid: profile.and_then(|it| it.pid).or_else(first_pid),
        host: &account::host_name(),
        time: Time::of(clock::local()),
        load: load::averages(),
        backticks: &[],
    })
}

/// A format string as plain text, said of a window.
pub fn format(server: &Server, viewer: Option<&Viewer>, window: &Harness, format: &str) -> String {
    let windows = listed(server, viewer, window);
    with_facts(server, window, &windows, |facts| screenrc::plain(format, &facts))
}

/// What starts another window beside this one, with its environment and its size.
pub fn request_beside(harness: &Harness, window: &NewWindow, profile: &Profile) -> ScratchRun {
    let (cols, rows) = harness.console.terminal.size();
    let mut request = ScratchRun {
        env: Some(harness.environment.passed_on()),
        umask: Some(harness.environment.umask),
        conditions: harness.environment.conditions.clone(),
        cols: Some(cols),
        rows: Some(rows),
        session: Some(harness.place.session.clone()),
        ..ScratchRun::default()
    };
    request.start_in(&harness.workdir());
    screenrc::prepare(&mut request, window, profile);
    request
}

/// The environment and the folder that a program gets in this window's session.
pub fn surroundings(harness: &Harness, profile: &Profile) -> (Vec<Bytes>, Bytes) {
    let request = request_beside(harness, &NewWindow::default(), profile);
    (request.env.unwrap_or_default(), request.definition.workdir.unwrap_or_default())
}

/// Ends a window as the closing of a terminal would.
pub fn hang_up(server: &mut Server, window: HarnessId) -> Result<()> {
    server.harnesses.ask(window, &mut server.services, |harness, services| {
        harness.check_removable()?;
        harness.hangs_up = harness.is_scratch();
        harness.remove(harness.grace_ms(), services);
        Ok(())
    })
}

pub fn quit(server: &mut Server, session: &str) -> Result<()> {
    let windows: Vec<HarnessId> = open(server, session).map(Harness::id).collect();
    windows.into_iter().try_for_each(|window| hang_up(server, window))
}

pub fn type_to_zombie(server: &mut Server, window: HarnessId, keys: &[u8]) -> Result<()> {
    let Some(harness) = server.harnesses.get(window) else { return Ok(()) };
    // With the setting taken back, any key lets it go.
    let Some(zombie) = harness.place.profile.as_ref().and_then(|it| it.zombie) else {
        return hang_up(server, harness.id());
    };
    match String::from_utf8_lossy(keys).chars().next() {
        Some(key) if key == zombie.destroy => hang_up(server, harness.id()),
        Some(key) if key == zombie.resurrect => {
            server.harnesses.work_on(window, &mut server.services, Harness::resurrect);
            Ok(())
        }
        _ => {
            let [destroy, resurrect] = [zombie.destroy, zombie.resurrect].map(Key::of);
            Err(Error::usage(format!(
                "Press {destroy} to destroy or {resurrect} to resurrect window"
            )))
        }
    }
}
