//! What the status line says of activity.

use std::cmp::Reverse;

use crate::protocol::activity::{Source, State};
use crate::server::harness::Harness;
use crate::server::parts::Server;

/// It follows a window's name. A shell's command is in that name already.
pub fn mark(harness: &Harness, is_focus: bool, now: u64) -> &'static str {
    let console = &harness.console;
    let activity = console.activity(now);
    let is_unseen = console.urgency() > 1 && !is_focus;
    match activity.state {
        Some(State::Blocked) => "?",
        Some(State::Error) if is_unseen => "✗",
        Some(State::Done) if is_unseen => "✓",
        _ if is_unseen => "!",
        Some(State::Working) if !activity.source.is_some_and(Source::is_shell_s) => "…",
        _ => "",
    }
}

/// What stands in place of the title: the harness that most needs the user, or else what the one in
/// focus is doing. With it goes the time at which its age is to be drawn again.
pub fn news(
    server: &Server,
    focus: &Harness,
    name_of: fn(&Harness) -> String,
) -> Option<(String, u64)> {
    let now = server.services.now();
    let tell = |harness: &Harness| {
        let activity = harness.console.activity(now);
        let is_focus = harness.id() == focus.id();
        let is_plain =
            activity.source.is_some_and(Source::is_shell_s) || activity.state == Some(State::Idle);
        let glance = activity.at_a_glance().filter(|_| !is_focus || !is_plain);
        let message = activity.message.filter(|_| !is_focus || glance.is_some());
        let parts: Vec<String> = glance.into_iter().chain(message).collect();
        let name = if is_focus { String::new() } else { name_of(harness) + " " };
        (!parts.is_empty())
            .then(|| (name + &parts.join(": "), now + until_older_ms(activity.seconds)))
    };
    let is_needy =
        |it: &&Harness| it.console.urgency() > 0 && it.is_running() && it.id() != focus.id();
    let mut needy: Vec<&Harness> = server.harnesses.registered().filter(is_needy).collect();
    needy
        .sort_by_key(|it| Reverse((it.console.urgency(), it.place.session == focus.place.session)));
    needy.into_iter().chain([focus]).find_map(tell)
}

/// Seconds go up in tens, so that a line that tells of a silent program is seldom drawn.
fn until_older_ms(age_s: Option<u64>) -> u64 {
    let age_s = age_s.unwrap_or(u64::MAX);
    let step_s = match age_s {
        0..60 => 10,
        60..3600 => 60,
        _ => 3600,
    };
    (step_s - age_s % step_s) * 1000
}
