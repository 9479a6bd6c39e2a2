//! What tells a viewer where it is: its status line, its captions, and a window's name.

use super::{activity_line, screen_lines};
use crate::config::status_line::StatusLine;
use crate::protocol::RunState;
use crate::screenrc;
use crate::server::harness::{Harness, Registration};
use crate::server::parts::Server;
use crate::server::reactor::{ConnectionId, HarnessId, earliest};
use crate::server::viewer::{Bearings, Viewer};
use crate::session::{self, Bar, Layout, Line, StatusRows, Tab};
use crate::supervisor::names;
use crate::sys::account;
use crate::sys::foreground::Foreground;

/// No status line has room for more than this on each side of the focus.
const TABS_AROUND: usize = 400;

/// The windows of a harness's session that count, and that harness in any case.
fn listed<'a>(server: &'a Server, focus: &'a Harness) -> impl Iterator<Item = &'a Harness> {
    let now = server.services.now();
    let counts = move |it: &&Harness| {
        it.id() == focus.id()
            || it.registration != Registration::Leaving && session::is_listed(&it.status(now))
    };
    server.harnesses.windows_of(&focus.place.session).filter(counts)
}

/// The rows that a viewer keeps for lines while its session has several windows, or only one.
pub fn status_rows(
    viewer: &Viewer,
    focus: &Harness,
    layout: &Layout<HarnessId>,
    several: bool,
) -> StatusRows {
    let setting = viewer.options.commands.as_ref().map(|commands| commands.status);
    let has_ours = setting == Some(StatusLine::On) || setting == Some(StatusLine::Auto) && several;
    let profile = focus.place.profile.as_ref().filter(|_| viewer.has_commands());
    let rows = profile.map(|it| screenrc::status_rows(it, layout.is_split() && !layout.zoomed));
    rows.filter(|rows| rows.count > 0).unwrap_or(StatusRows::one_if(has_ours))
}

pub fn has_several(server: &Server, focus: &Harness) -> bool {
    listed(server, focus).nth(1).is_some()
}

/// Its label; or the name that its file gives it; or else what it runs at this moment.
fn short_name(harness: &Harness) -> String {
    let defined = || harness.definition.name.clone();
    let running =
        || harness.foreground().filter(|_| !harness.is_starting()).and_then(Foreground::name);
    let program = || names::slug_of(&harness.definition.argv()[..1]);
    harness.label.clone().or_else(defined).or_else(running).unwrap_or_else(program)
}

/// For a notice or a divider. It holds the harness's own name, which a command can be given.
pub fn heading(server: &Server, harness: &Harness) -> String {
    let (name, place) = (harness.name(), &harness.place);
    match &harness.label {
        _ if server.harnesses.windows_of(&place.session).nth(1).is_some() => {
            format!("{} {} ({name})", place.number, short_name(harness))
        }
        Some(label) if label != names::slug_in(name) => format!("{label} ({name})"),
        _ => name.into(),
    }
}

fn mark(harness: &Harness, is_focus: bool, now: u64) -> String {
    let status = harness.status(now);
    match (&status.state, status.last_exit_code) {
        (RunState::Running, _) => activity_line::mark(harness, is_focus, now).into(),
        (state, _) if harness.is_starting() && *state != RunState::Waiting => String::new(),
        (RunState::Exited | RunState::Failed, Some(code)) => format!(" (exit {code})"),
        (state, _) => format!(" ({state})"),
    }
}

fn status_line(server: &Server, viewer: &Viewer, focus: &Harness, news: Option<&str>) -> Line {
    let mut windows: Vec<&Harness> = listed(server, focus).collect();
    let at = windows.iter().position(|it| it.id() == focus.id()).unwrap_or_else(|| {
        // It has lost its number, and is shown for a last moment.
        windows.push(focus);
        windows.len() - 1
    });
    let first = at.saturating_sub(TABS_AROUND);
    let is_zoomed = viewer.layout.is_split() && !viewer.shape.is_split();
    let tab = |it: &&Harness| {
        let is_focus = it.id() == focus.id();
        let zoom = if is_focus && is_zoomed { "Z" } else { "" };
        let mark = zoom.to_owned() + &mark(it, is_focus, server.services.now());
        Tab { number: it.place.number, name: short_name(it), mark }
    };
    let tabs: Vec<Tab> = windows[first..].iter().take(2 * TABS_AROUND).map(tab).collect();
    let bar = Bar {
        session: focus.place.session_label.as_ref().unwrap_or(&focus.place.session),
        tabs: &tabs,
        focus: at - first,
        title: news.or(focus.console.terminal.title()).unwrap_or_default(),
        host: &account::host_name(),
    };
    bar.draw(viewer.shape.room().0)
}

pub fn update(server: &mut Server, connection: ConnectionId) {
    let Some((viewer, focus)) = server.viewer(connection) else { return };
    let caption = |id| {
        let harness = server.harnesses.get(id).filter(|_| viewer.shape.is_split());
        harness.map(|it| format!("{} {}", it.place.number, short_name(it))).unwrap_or_default()
    };
    let told = viewer.shape.has_status().then(|| activity_line::news(server, focus, short_name));
    let (news, outdated_at) = told.flatten().unzip();
    let bearings = Bearings {
        due: earliest([viewer.bearings.due, outdated_at]),
        session: focus.place.session.clone(),
        status: if viewer.shape.has_status() {
            status_line(server, viewer, focus, news.as_deref())
        } else {
            Line::default()
        },
        names: viewer.shape.windows().map(caption).collect(),
        are_names_drawn: false,
        ..viewer.bearings
    };
    if let Some(viewer) = server.services.viewers.get_mut(connection) {
        viewer.bearings = bearings;
    }
    screen_lines::update(server, connection);
}

/// What a user is told when a window's program has ended.
pub fn end_notice(server: &Server, harness: &Harness) -> String {
    let heading = heading(server, harness);
    let status = harness.status(server.services.now());
    match (&harness.failure, status.state, status.last_exit_code) {
        (Some(failure), ..) => failure.message.clone(),
        (None, RunState::Exited | RunState::Failed, Some(code)) => {
            format!("{heading} exited with status {code}")
        }
        _ if harness.registration == Registration::Registered => format!("{heading} was stopped"),
        _ => format!("{heading} was removed"),
    }
}
