//! The colour of a harness's state, in the picker and in `list`.

use crate::hosts;
use crate::protocol::activity::State;
use crate::protocol::{Info, RunState};

/// Nothing is wrong with a host in one of these.
const QUIET_HOSTS: [hosts::State; 3] =
    [hosts::State::Connecting, hosts::State::Up, hosts::State::NoServer];

/// SGR parameters.
pub fn state_colour(info: &Info) -> &'static str {
    match (&info.state, info.last_exit_code) {
        (RunState::Other(word), _)
            if info.is_host() && QUIET_HOSTS.iter().any(|it| it.word() == word) =>
        {
            "2"
        }
        _ if info.attention => "1;33",
        (RunState::Running, _)
            if !info.flapping && !info.config_changed && info.ready != Some(false) =>
        {
            "32"
        }
        (RunState::Stopped, _) | (RunState::Exited, Some(0)) => "2",
        (RunState::Exited | RunState::Failed, _) => "31",
        _ => "33",
    }
}

/// `None` for what needs no colour of its own.
pub fn activity_colour(info: &Info) -> Option<&'static str> {
    match info.activity.state? {
        State::Blocked => Some("1;33"),
        State::Error => Some("1;31"),
        State::Done => Some("1;32"),
        State::Working => Some("36"),
        State::Idle => None,
    }
}
