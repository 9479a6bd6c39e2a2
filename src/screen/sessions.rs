//! Running scratchpads seen as screen's sessions, `PID.NAME`: finding them, and `-ls`.

use std::io::{IsTerminal, stderr};

use super::call::Call;
use super::flags::{Flags, Resume};
use super::session::{Session, is_window};
use crate::client::{self, Client, Wants};
use crate::cmdline::output;
use crate::error::{Code, Error, Result};
use crate::protocol::Info;
use crate::sys::clock;
use crate::text;

pub struct Sessions {
    client: Option<Client>,
    /// Those that the command line can mean, newest first.
    pub found: Vec<Session>,
    /// Those that fit the name and nothing else, and why.
    ruled_out: Vec<Session>,
    reason: Option<String>,
}

/// How `-q` tells the number of sessions that could be attached.
pub fn quiet_code(count: usize) -> u8 {
    (10 + count).min(255) as u8
}

impl Sessions {
    /// A whole name beats the start of one, except in a listing. A project's harness is no
    /// session, so that a bare `-R` or `-X quit` never takes it, but its name reaches it. So does
    /// the name of a window.
    pub fn find(call: &Call) -> Result<Self> {
        let client = call.context.try_connect(Wants::Control)?;
        Self::among(call, client, is_window)
    }

    /// The kept sessions that an attach would bring back. It starts no server.
    pub fn find_stopped(call: &Call) -> Result<Self> {
        Self::among(call, call.context.connect_to_look()?, Info::can_resume)
    }

    fn among(call: &Call, mut client: Option<Client>, wanted: fn(&Info) -> bool) -> Result<Self> {
        let mut infos = client.as_mut().map_or(Ok(Vec::new()), Client::list)?;
        infos.retain(wanted);
        let scratchpads = infos.iter().filter(|info| info.provenance.is_ad_hoc());
        let sessions = client::by_session(scratchpads.cloned().collect());
        let mut found: Vec<Session> = sessions.into_iter().rev().map(Session::of_windows).collect();
        let name = call.flags.name.as_deref().unwrap_or_default();
        if !found.iter().any(|session| session.is_named(name)) {
            let harnesses = infos.into_iter().rev().map(Session::of_harness);
            let named: Vec<Session> = harnesses.filter(|it| it.is_named(name)).collect();
            if !named.is_empty() {
                found = named;
            }
        }
        let is_whole = !call.flags.list && found.iter().any(|session| session.is_named(name));
        found.retain(|session| session.is_named(name) || !is_whole && session.starts_with(name));
        Ok(Self { client, found, ruled_out: Vec::new(), reason: None })
    }

    /// With no name, a command inside a session means that one, and never another.
    pub fn prefer_enclosing(&mut self, call: &Call) {
        if let Some(name) = call.context.enclosing().filter(|_| call.flags.name.is_none()) {
            self.found.retain(|session| session.windows.iter().any(|info| info.name == name));
        }
    }

    pub fn keep(&mut self, wanted: impl Fn(&Session) -> bool, otherwise: &str) {
        if let Some(first) = self.found.first() {
            self.reason = Some(format!("{} is running, but {otherwise}", first.full_name()));
        }
        self.ruled_out.extend(self.found.extract_if(.., |session| !wanted(session)));
    }

    pub fn only(mut self, call: &Call) -> Result<(Client, Session)> {
        if self.found.len() > 1 {
            return Err(self.refuse_several(call));
        }
        let only = self.client.take().zip(self.found.pop());
        only.ok_or_else(|| self.refuse_none(call))
    }

    fn refuse_several(&self, call: &Call) -> Error {
        let names: Vec<String> = self.found.iter().map(Session::full_name).collect();
        let message = format!("several sessions fit: {}", names.join(", "));
        let error =
            Error::new(Code::AmbiguousName, message).next("give one of those after -r or -S");
        let advice = if call.flags.command {
            "Use -S to specify a session."
        } else {
            "Type \"screen [-d] -r [pid.]tty.host\" to resume one of them."
        };
        let rows = rows(&self.found);
        call.refuse(&format!("There are several suitable screens on:\n{rows}{advice}\n"), error)
    }

    fn refuse_none(self, call: &Call) -> Error {
        let flags = &call.flags;
        let matching = flags.name.as_ref().map(|name| format!(" matching '{name}'"));
        let message = format!("no screen session found{}", matching.unwrap_or_default());
        let next = "-ls lists the sessions, and -S NAME starts one";
        let error =
            Error::new(Code::UnknownHarness, message).next(self.reason.unwrap_or(next.into()));
        if flags.command || flags.resume == Resume::No && !flags.share && !flags.detach {
            // screen would have taken one that is ruled out, so it has no words for that.
            let is_ours = !self.ruled_out.is_empty();
            return if is_ours { error } else { call.refuse("No screen session found.\n", error) };
        }
        let what = match flags {
            Flags { share: true, .. } => "attached",
            Flags { detach: true, .. } => "detached",
            _ => "resumed",
        };
        let matching = flags.name.as_ref().map(|name| format!(" matching {}", text::inert(name)));
        let (listing, matching) = (listing(&self.ruled_out), matching.unwrap_or_default());
        call.refuse(&format!("{listing}There is no screen to be {what}{matching}.\n"), error)
    }

    /// Scripts search this text, so it has screen's words.
    pub fn print(&self, call: &Call) -> Result<u8> {
        let count = self.found.len();
        if call.flags.quiet {
            let detached = self.found.iter().filter(|session| !session.is_attached()).count();
            return Ok(if count == 0 { 9 } else { quiet_code(detached) });
        }
        if call.args.json() {
            let firsts: Vec<&Info> = self.found.iter().map(Session::first).collect();
            return output::json(&firsts).map(|()| u8::from(count == 0));
        }
        let place = text::inert(&call.context.paths.socket.to_string_lossy());
        let listing = listing(&self.found);
        output::print(match count {
            0 => format!("No Sockets found in {place}.\n\n"),
            1 => format!("{listing}1 Socket in {place}.\n"),
            _ => format!("{listing}{count} Sockets in {place}.\n"),
        })?;
        if count == 0 && stderr().is_terminal() {
            let stopped = Self::find_stopped(call).map(|it| it.found).unwrap_or_default();
            for Session { short_name, .. } in stopped {
                output::note(&format!("{short_name} is kept, and stopped; -r resumes it"));
            }
        }
        Ok(u8::from(count == 0))
    }
}

fn listing(sessions: &[Session]) -> String {
    match sessions.len() {
        0 => String::new(),
        1 => format!("There is a screen on:\n{}", rows(sessions)),
        _ => format!("There are screens on:\n{}", rows(sessions)),
    }
}

fn rows(sessions: &[Session]) -> String {
    let row = |session: &Session| {
        let age_s = session.windows.iter().filter_map(|window| window.age_s).max();
        let started = clock::unix_s().saturating_sub(age_s.unwrap_or(0));
        let [year, month, day, hour, minute, second] = text::civil(started);
        format!(
            "\t{}\t({month:02}/{day:02}/{:02} {hour:02}:{minute:02}:{second:02})\t({})\n",
            text::inert(&session.full_name()),
            year % 100,
            if session.is_attached() { "Attached" } else { "Detached" },
        )
    };
    sessions.iter().map(row).collect()
}
