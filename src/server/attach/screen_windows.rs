//! A session's windows and surroundings, as screen's commands and format strings see them.

use crate::config::bytes::Bytes;
use crate::protocol::Profile;
use crate::protocol::request::ScratchRun;
use crate::screenrc::{self, Facts, Listed, NewWindow, Time};
use crate::server::harness::{Harness, Registration};
use crate::server::parts::Server;
use crate::server::reactor::HarnessId;
use crate::server::viewer::Viewer;
use crate::sys::{account, clock, load};

/// No line has room for more than this on each side of the focus.
const LISTED_AROUND: usize = 200;

/// Those that run, in the order of their numbers.
pub fn open<'a>(server: &'a Server, session: &'a str) -> impl Iterator<Item = &'a Harness> {
    let is_open = |it: &&Harness| !it.life.is_at_rest() && it.registration != Registration::Leaving;
    server.harnesses.windows_of(session).filter(is_open)
}

/// What it was renamed to or started as, or else its program's name.
pub fn title(harness: &Harness) -> String {
    let renamed = harness.label.clone().filter(|_| harness.renamed_from.is_some());
    // A first window is labelled with its session's name.
    let label = harness.label.clone().filter(|_| harness.name() != harness.place.session);
    let definition = &harness.definition;
    let program = || Some(definition.argv().first()?.path().file_name()?.to_string_lossy().into());
    let given = renamed.or(label).or(definition.name.clone()).or(definition.description.clone());
    given.or_else(program).unwrap_or_default()
}

/// The window that the viewer was in before this one; or else the newest of the others.
pub fn other(server: &Server, viewer: Option<&Viewer>, present: &Harness) -> Option<HarnessId> {
    let session = &present.place.session;
    let visits = viewer.iter().flat_map(|it| it.navigation.trail().visits.iter().rev());
    let mut visited = visits.filter_map(|visit| server.harnesses.named(&visit.name));
    let counts = |it: &&Harness| {
        it.id() != present.id() && it.place.session == *session && !it.life.is_at_rest()
    };
    let newest = || open(server, session).filter(counts).map(Harness::id).max();
    visited.find(counts).map(Harness::id).or_else(newest)
}

pub fn listed(server: &Server, viewer: Option<&Viewer>, focus: &Harness) -> Vec<Listed> {
    let (other, now) = (other(server, viewer, focus), server.services.now());
    let windows = || open(server, &focus.place.session);
    let before = windows().take_while(|it| it.place.number < focus.place.number).count();
    let entry = |it: &Harness| Listed {
        number: it.place.number,
        title: title(it),
        flags: if it.id() != focus.id() && it.status(now).attention { "!" } else { "" }.into(),
        is_other: Some(it.id()) == other,
        is_silent: false,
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
