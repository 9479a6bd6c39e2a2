//! Telling a viewer of a bell, of activity and of silence in the hidden windows of screen's sessions.

use std::collections::HashSet;

use super::screen_windows;
use crate::protocol::Profile;
use crate::server::harness::Harness;
use crate::server::parts::Server;
use crate::server::reactor::ConnectionId;
use crate::server::viewer::{Alert, Dialog};

const USUAL_WAIT_S: u32 = 5;

fn alerts_of(window: &Harness) -> impl Iterator<Item = Alert> {
    let state = &window.console.screen;
    let all = [
        (window.console.attention(), Alert::Bell),
        (state.has_activity, Alert::Activity),
        (state.is_silent, Alert::Silence),
    ];
    all.into_iter().filter_map(|(holds, alert)| holds.then_some(alert))
}

fn message(server: &Server, profile: &Profile, window: &Harness, alert: Alert) -> String {
    let seconds = window.console.screen.silence_s.unwrap_or_default();
    let format = match alert {
        Alert::Bell => profile.bell_message.as_deref().unwrap_or("Bell in window %n"),
        Alert::Activity => profile.activity_message.as_deref().unwrap_or("Activity in window %n"),
        Alert::Silence => &format!("Window %n: silence for {seconds} seconds"),
    };
    screen_windows::format(server, None, window, format)
}

/// Of several that are new, one is told, and it takes the place of no other message.
pub fn update(server: &mut Server, connection: ConnectionId, profile: &Profile) -> Option<()> {
    let viewer = server.services.viewers.get(connection).filter(|it| it.options.screen_keys)?;
    let hidden =
        screen_windows::open(server, &viewer.bearings.session).filter(|it| !viewer.shows(it.id()));
    let all: Vec<_> = hidden.flat_map(|it| alerts_of(it).map(move |alert| (it, alert))).collect();
    let new = all.iter().find(|(window, alert)| !viewer.alerts.contains(&(window.id(), *alert)));
    let text = new.map(|&(window, alert)| message(server, profile, window, alert));
    let alerts: HashSet<_> = all.into_iter().map(|(window, alert)| (window.id(), alert)).collect();
    let wait_ms = u64::from(profile.message_wait_s.unwrap_or(USUAL_WAIT_S)) * 1000;
    let until = server.services.now() + wait_ms;
    let viewer = server.services.viewers.get_mut(connection)?;
    viewer.alerts = alerts;
    let text = text.filter(|text| !text.is_empty() && wait_ms > 0)?;
    viewer.dialog.get_or_insert(Dialog::Notice { text, until });
    Some(())
}
