//! What a session's profile gives its viewers: screen's keys, `hardstatus` and `caption`.

use super::screen_windows;
use crate::protocol::Profile;
use crate::screenrc::{self, Facts};
use crate::server::harness::Harness;
use crate::server::parts::Server;
use crate::server::reactor::{ConnectionId, HarnessId, Task, earliest};
use crate::server::viewer::Viewer;
use crate::session::{Layout, Line};
use crate::sys::clock;

pub fn wants_last_row(viewer: &Viewer, focus: &Harness, layout: &Layout<HarnessId>) -> bool {
    let is_split = layout.is_split() && !layout.zoomed;
    let profile = focus.place.profile.as_ref().filter(|_| viewer.has_commands());
    profile.is_some_and(|profile| screenrc::last_row(profile, is_split).is_some())
}

/// Puts the profile's lines in place of ours.
pub fn update(server: &mut Server, connection: ConnectionId) -> Option<()> {
    let (viewer, focus) = server.viewer(connection)?;
    let profile = focus.place.profile.clone().filter(|_| viewer.has_commands());
    server.services.viewers.get_mut(connection)?.take_profile(profile.as_ref());
    let profile = profile?;
    let Viewer { shape, options, .. } = server.services.viewers.get(connection)?;
    let last_row = screenrc::last_row(&profile, shape.is_split()).filter(|_| shape.has_status);
    let usual = options.screen_keys.then_some(screenrc::USUAL_CAPTION);
    let caption = profile.caption.as_deref().or(usual).filter(|_| shape.is_split());
    let formats: Vec<&str> =
        last_row.map(|(format, _)| format).into_iter().chain(caption).collect();
    if formats.is_empty() {
        return None;
    }
    let next_look = run_backticks(server, connection, &profile);

    let (viewer, focus) = server.viewer(connection)?;
    let windows = screen_windows::listed(server, Some(viewer), focus);
    let backticks: Vec<_> =
        viewer.tickers.iter().map(|it| (it.backtick.id, it.output.clone())).collect();
    let draw = |format, window: &Harness, has_focus, cols| {
        screen_windows::with_facts(window, &windows, |facts| {
            let facts = Facts { has_focus, backticks: &backticks, ..facts };
            screenrc::draw(format, &facts, profile.rendition.as_deref(), cols)
        })
    };
    let cols = viewer.shape.room().0;
    let status = last_row.map(|(format, is_caption)| draw(format, focus, is_caption, cols));
    let captions = viewer.shape.regions.iter().map(|region| {
        let window = server.harnesses.get(region.window)?;
        Some(draw(caption?, window, window.id() == focus.id(), region.cols.len()))
    });
    let captions: Option<Vec<String>> = captions.collect();
    let tick = next_tick(&formats).map(|delay| server.services.now() + delay);

    let bearings = &mut server.services.viewers.get_mut(connection)?.bearings;
    if let Some(status) = status {
        bearings.status = Line::of(status);
    }
    if let Some(captions) = captions {
        bearings.names = captions;
        bearings.are_names_drawn = true;
    }
    bearings.due = earliest([bearings.due, next_look, tick]);
    Some(())
}

fn run_backticks(server: &mut Server, connection: ConnectionId, profile: &Profile) -> Option<u64> {
    let (now, workers) = (server.services.now(), server.services.reactor.workers().clone());
    let viewer = server.services.viewers.get_mut(connection)?;
    let focus = server.harnesses.get(viewer.focus())?;
    let surroundings = || screen_windows::surroundings(focus, profile);
    let owner = (&workers, Task::Viewer(connection));
    viewer.tickers.iter_mut().filter_map(|it| it.advance(owner, now, surroundings)).min()
}

/// The milliseconds until the time or the load in one of these would be another.
fn next_tick(formats: &[&str]) -> Option<u64> {
    let has = |letters| formats.iter().any(|format| screenrc::has_escape(format, letters));
    let period = [("s", 1000), ("l", 5000), ("aAcCdDmMyY", 60_000)];
    let (_, period) = period.into_iter().find(|(letters, _)| has(letters))?;
    Some(period - clock::unix_ms() % period)
}
