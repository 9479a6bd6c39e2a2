//! What a session's profile gives its viewers: screen's keys, `hardstatus` and `caption`.

use super::{screen_alerts, screen_windows};
use crate::protocol::Profile;
use crate::screenrc::{self, Facts};
use crate::server::harness::Harness;
use crate::server::parts::Server;
use crate::server::reactor::{ConnectionId, Task, earliest};
use crate::server::viewer::Viewer;
use crate::session::Line;
use crate::sys::clock;

/// Puts the profile's lines in place of ours.
pub fn update(server: &mut Server, connection: ConnectionId) -> Option<()> {
    let (viewer, focus) = server.viewer(connection)?;
    let profile = focus.place.profile.clone().filter(|_| viewer.has_commands());
    server.services.viewers.get_mut(connection)?.take_profile(profile.as_ref());
    let profile = profile?;
    screen_alerts::update(server, connection, &profile);
    let Formats { caption, hardstatus } =
        Formats::of(&profile, server.services.viewers.get(connection)?);
    let formats: Vec<&str> = caption.into_iter().chain(hardstatus).collect();
    if formats.is_empty() {
        return None;
    }
    let next_look = run_backticks(server, connection, &profile);

    let (viewer, focus) = server.viewer(connection)?;
    let windows = screen_windows::listed(server, Some(viewer), focus);
    let backticks: Vec<_> =
        viewer.tickers.iter().map(|it| (it.backtick.id, it.output.clone())).collect();
    let draw = |format, window: &Harness, is_caption: bool, cols| {
        screen_windows::with_facts(server, window, &windows, |facts| {
            let has_focus = is_caption && window.id() == focus.id();
            let facts = Facts { has_focus, backticks: &backticks, ..facts };
            // Below a caption, the other line is plain where its format does not say.
            screenrc::draw(format, &facts, &profile, is_caption || caption.is_none(), cols)
        })
    };
    let shape = &viewer.shape;
    let hardstatus = hardstatus.map(|format| draw(format, focus, false, shape.room().0));
    let captions = shape.regions.iter().map(|region| {
        Some(draw(caption?, server.harnesses.get(region.window)?, true, region.cols.len()))
    });
    let captions: Option<Vec<String>> = captions.collect();
    let (captions, rows) = match captions {
        Some(only) if !shape.is_split() => (None, only.into_iter().chain(hardstatus).collect()),
        None if shape.status.is_on_top => {
            (Some(vec![String::new(); shape.regions.len()]), Vec::from_iter(hardstatus))
        }
        captions => (captions, Vec::from_iter(hardstatus)),
    };
    let tick = next_tick(&formats).map(|delay| server.services.now() + delay);

    let bearings = &mut server.services.viewers.get_mut(connection)?.bearings;
    if !rows.is_empty() {
        bearings.status = Line::of(rows.join("\n"));
    }
    if let Some(captions) = captions {
        bearings.names = captions;
        bearings.are_names_drawn = true;
    }
    bearings.due = earliest([bearings.due, next_look, tick]);
    Some(())
}

/// Those of the lines that a viewer has room for.
struct Formats<'a> {
    caption: Option<&'a str>,
    hardstatus: Option<&'a str>,
}

impl<'a> Formats<'a> {
    fn of(profile: &'a Profile, Viewer { shape, options, .. }: &Viewer) -> Self {
        let has_hardstatus = profile.has_hardstatus && shape.has_status();
        let has_caption = match shape.regions.len() {
            2.. => profile.caption.is_some() || options.screen_keys || shape.status.is_on_top,
            _ => profile.has_caption && shape.status.count > usize::from(has_hardstatus),
        };
        let caption = profile.caption.as_deref().unwrap_or(screenrc::USUAL_CAPTION);
        let hardstatus = profile.hardstatus.as_deref().unwrap_or("%h");
        Self {
            caption: has_caption.then_some(caption),
            hardstatus: has_hardstatus.then_some(hardstatus),
        }
    }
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
