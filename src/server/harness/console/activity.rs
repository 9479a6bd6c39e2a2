//! Gives a harness's tracker its signals, and tells those who wait for a change.
//!
//! Nothing says when the foreground changes, or when a dialog has been drawn whole. So both are
//! looked at soon after output or keys, and never while the program is silent.

use super::Console;
use super::observer::{LOOKS_MS, Observer};
use crate::activity::{Front, Job, Reading, Sight, Tracker};
use crate::error::{Code, Error, Result};
use crate::protocol::Change;
use crate::protocol::activity::{Activity, Reached, Source as Signaller, State};
use crate::server::alerts::News;
use crate::server::harness::source::Source;
use crate::server::services::Services;
use crate::server::snapshot;
use crate::server::viewer::cancels;
use crate::terminal::{Signal, Terminal};
use crate::text;

/// After this long without output, a program has drawn what it was drawing.
const PAUSE_MS: u64 = 50;
/// The screen's last rows, which the rules see.
const ROWS_SEEN: usize = 40;
const ROW_BYTES: usize = 1024;
/// Only the foreground tells of such a command's end, and not how it went. A shorter one is no news.
const LONG_COMMAND_MS: u64 = 2000;
/// A bell this soon after an agent's news tells of the same thing.
const SAME_NEWS_MS: u64 = 2000;

fn row_text(terminal: &Terminal, row: usize) -> String {
    let mut bytes = Vec::new();
    terminal.capture_row(row, false, &mut bytes);
    bytes.truncate(ROW_BYTES);
    String::from_utf8_lossy(&bytes).trim_end().into()
}

fn last_rows(terminal: &Terminal) -> Vec<String> {
    let used = terminal.used_rows();
    (used.saturating_sub(ROWS_SEEN)..used).map(|row| row_text(terminal, row)).collect()
}

impl Console {
    pub fn activity(&self, now: u64) -> Activity {
        self.observer.tracker.activity(now)
    }

    pub fn activity_reason(&self) -> Option<&str> {
        self.observer.tracker.current.as_ref().map(|reading| reading.reason.as_str())
    }

    /// How much it needs the user: 0 for not at all, and more for what has not been seen yet.
    pub fn urgency(&self) -> u8 {
        let is_blocked = self.observer.tracker.state() == Some(State::Blocked);
        u8::from(is_blocked) + 2 * u8::from(self.observer.is_unseen || self.attention)
    }

    pub fn typed_at(&self) -> Option<u64> {
        self.observer.typed_at
    }

    /// Whether `run --wait` or an `exec` will tell its caller of the program's exit.
    pub fn is_awaited(&self, now: u64) -> bool {
        self.piped_to.is_some() || self.observer.is_under_exec(now)
    }

    pub fn take_news(&mut self) -> Option<News> {
        self.observer.news.take()
    }

    pub fn save_activity(&self) -> snapshot::Activity {
        self.observer.save()
    }

    /// Returns when the state will count, if it does not yet and someone waits.
    pub(super) fn tell_waiters(&mut self, now: u64) -> Option<u64> {
        if !self.waiters.has_activity() {
            return None;
        }
        let tracker = &self.observer.tracker;
        let reached = Reached {
            name: self.name.clone(),
            activity: tracker.activity(now),
            turn: tracker.turn,
            at_shell: tracker.is_at_shell(),
        };
        self.waiters.take_activity(&reached, tracker.fresh_at.is_some_and(|at| now >= at));
        tracker.fresh_at.filter(|&at| at > now)
    }

    /// A viewer has typed these.
    pub fn type_keys(&mut self, keys: &[u8], services: &mut Services) {
        self.is_typed_in |= !keys.is_empty();
        self.write_input(keys, &mut services.reactor);
        self.observer.typed_at = Some(services.now());
        self.set_attention(false, services);
        self.note_keys(cancels(keys), services);
    }

    /// A step of a `send` has been written.
    pub(super) fn note_send(&mut self, cancels: bool, services: &mut Services) {
        self.note_keys(cancels, services);
        self.observer.tracker.fresh_at = None;
    }

    fn note_keys(&mut self, cancels: bool, services: &mut Services) {
        if self.is_typed_in && self.exec_by.is_none() {
            self.observer.forget_exec();
        }
        self.observer.stir(services.now());
        self.change_activity(services, |tracker| tracker.take_keys(cancels));
    }

    /// For a `send` that must find the program as its sender last saw it. The next must give the
    /// turn after this one, so that two prompts are never mixed.
    pub(super) fn claim_turn(&mut self, turn: u64, services: &mut Services) -> Result<()> {
        self.look(services);
        let tracker = &mut self.observer.tracker;
        let is_free = matches!(tracker.state(), Some(State::Idle | State::Done | State::Error));
        if tracker.turn != turn || !is_free || tracker.is_at_shell() {
            let (name, quoted) = (&self.name, text::shell_quote(&self.name));
            return Err(Error::new(Code::NotReady, format!("{name} is not ready for a prompt"))
                .next(format!("see what it is doing with `harness describe {quoted}`")));
        }
        tracker.turn += 1;
        Ok(())
    }

    pub(super) fn take_signal(&mut self, signal: Signal, services: &mut Services) {
        let now = services.now();
        match signal {
            Signal::Status(record) => {
                let report = record.as_deref().map(Reading::of_record);
                self.change_activity(services, |tracker| tracker.take_report(report, now));
            }
            Signal::Title(title) => self.take_title(&title, services),
            Signal::Prompt => self.change_activity(services, |tracker| tracker.mark_prompt(now)),
            Signal::Command => self.change_activity(services, Tracker::mark_command),
            Signal::Finished(code) => self.change_activity(services, |it| it.mark_end(code)),
        }
    }

    /// Work may be over before the next look, so it is taken at once. All else waits for the screen.
    fn take_title(&mut self, title: &str, services: &mut Services) {
        let tracker = &mut self.observer.tracker;
        tracker.has_title = true;
        let is_working = |reading: &Reading| reading.state == State::Working;
        if tracker.report.is_some() || tracker.matched.as_ref().is_some_and(is_working) {
            return;
        }
        let program = tracker.front.as_ref().map(|front| front.name.as_str());
        let sight = Sight { program, title: Some(title), prompt: None, rows: &Vec::new };
        if let Some(reading) = services.alerts.rules.read(&sight).ok().flatten().filter(is_working)
        {
            self.change_activity(services, |tracker| tracker.take_match(Some(reading)));
        }
    }

    /// A bell, or a notification with its text.
    pub(super) fn ring(&mut self, text: Option<String>, services: &mut Services) {
        let tracker = &self.observer.tracker;
        let text =
            text.filter(|text| !text.is_empty() && tracker.notification.as_ref() != Some(text));
        let is_told = match tracker.state() {
            Some(State::Blocked) => true,
            Some(State::Done | State::Error) => services.now() < tracker.since + SAME_NEWS_MS,
            _ => false,
        };
        if !is_told && (text.is_some() || !self.attention) {
            self.observer.news.get_or_insert(News::Bell);
        }
        if text.is_some() {
            self.change_activity(services, |tracker| tracker.notification = text);
        }
        self.set_attention(true, services);
    }

    /// Before output is fed, so that a new command's signals are not taken for the last one's. A
    /// return to the shell waits for a look, since the last command's output may still be unread.
    pub(super) fn follow_new_command(&mut self, services: &mut Services) {
        let process = self.source.as_ref().and_then(Source::process);
        let known = self.observer.tracker.front.as_ref().map(|front| front.group);
        let shell = self.observer.tracker.shell.map(|(group, _)| group);
        let group = process.and_then(|process| process.foreground_group());
        if group != known && group != shell {
            self.follow_foreground(services);
        }
    }

    fn follow_foreground(&mut self, services: &mut Services) {
        let Some(source) = &self.source else { return };
        let Some(process) = source.process().filter(|process| process.has_begun()) else { return };
        let Some((group, foreground)) = process.foreground_group().zip(source.foreground()) else {
            return;
        };
        let job = match process.pid() {
            _ if foreground.is_interactive_shell() => Job::Shell,
            Some(pid) if pid == foreground.pid() => Job::Program,
            _ => Job::Command,
        };
        let front = Front { group, name: foreground.name().unwrap_or_default(), job };
        let (is_cooked, is_full_screen) = (source.is_cooked(), self.terminal.is_on_alternate());
        let mut has_left = false;
        self.change_activity(services, |tracker| {
            has_left = tracker.take_front(front);
            tracker.infer(is_cooked, is_full_screen);
        });
        if has_left {
            self.terminal.end_reports();
        }
    }

    /// Returns when the next look is due.
    pub(super) fn look_if_due(&mut self, services: &mut Services) -> Option<u64> {
        if self.observer.look_at? <= services.now() {
            self.look(services);
        }
        self.observer.look_at
    }

    fn look(&mut self, services: &mut Services) {
        let now = services.now();
        let is_writing = self.has_output() || self.quiet_ms(now) == 0;
        if is_writing && self.observer.tracker.has_claims() {
            self.follow_new_command(services);
        } else {
            self.follow_foreground(services);
        }
        let is_whole = self.match_rules(services);
        let is_confirmed = self.confirm_foreground(now);
        let Observer { tracker, stirred_at, look_at, .. } = &mut self.observer;
        let has_shell = tracker.front.as_ref().is_some_and(|front| front.job != Job::Program);
        let looks = &LOOKS_MS[..if has_shell { LOOKS_MS.len() } else { 1 }];
        let later = looks.iter().map(|delay| *stirred_at + delay).find(|&at| at > now);
        let again = (!is_whole || !is_confirmed).then_some(now + LOOKS_MS[0]);
        *look_at = again.or(later).filter(|_| self.source.is_some());
    }

    /// After a `send`, a shell that is still at its prompt may have run the command already, or may
    /// not have read it yet. Returns false while that cannot be told.
    fn confirm_foreground(&mut self, now: u64) -> bool {
        let Some(source) = self.source.as_ref().filter(|_| self.observer.tracker.awaits_look())
        else {
            return true;
        };
        let is_asleep = || source.foreground().is_some_and(|it| it.is_asleep());
        let is_settled = self.observer.tracker.state() == Some(State::Working)
            || now >= self.input.last_send + PAUSE_MS && source.queued() == 0 && is_asleep();
        if is_settled {
            self.observer.tracker.fresh_at = Some(now);
        }
        is_settled || now > self.observer.stirred_at + 60 * LOOKS_MS[2]
    }

    /// Returns false if it is too early to tell.
    fn match_rules(&mut self, services: &mut Services) -> bool {
        let (tracker, terminal, now) = (&self.observer.tracker, &self.terminal, services.now());
        let Some(source) = self.source.as_ref().filter(|_| tracker.report.is_none()) else {
            return true;
        };
        let state = tracker.matched.as_ref().map(|it| it.state);
        // What is on a shell's screen is over, or is being typed.
        let is_at_prompt = tracker.inferred.as_ref().is_some_and(|it| it.state == State::Idle);
        let has_paused = self.quiet_ms(now) >= PAUSE_MS || state == Some(State::Blocked);
        let (row, col, _) = terminal.cursor();
        let is_asking = col > 0 && has_paused && !is_at_prompt && source.is_cooked();
        let prompt = is_asking.then(|| row_text(terminal, row));
        let sight = Sight {
            program: tracker.front.as_ref().map(|front| front.name.as_str()),
            title: terminal.title().filter(|_| tracker.has_title),
            prompt: prompt.as_deref(),
            rows: &|| if is_at_prompt { Vec::new() } else { last_rows(terminal) },
        };
        let Ok(reading) = services.alerts.rules.read(&sight) else { return false };
        // The dialog or the error that has ended the work may be drawn after the title.
        let is_idle = reading.as_ref().is_some_and(|it| it.state == State::Idle);
        if is_idle && state == Some(State::Working) && now < self.observer.titled_at + PAUSE_MS {
            return false;
        }
        self.change_activity(services, |tracker| tracker.take_match(reading));
        true
    }

    pub(super) fn begin_activity(&mut self, services: &mut Services) {
        self.observer.stir(services.now());
        self.change_activity(services, Tracker::begin);
    }

    pub fn end_activity(&mut self, services: &mut Services) {
        self.terminal.end_reports();
        let result = self.terminal.records().leading().as_deref().map(Reading::of_record);
        self.change_activity(services, |tracker| tracker.end(result));
    }

    fn change_activity(&mut self, services: &mut Services, change: impl FnOnce(&mut Tracker)) {
        let now = services.now();
        let tracker = &mut self.observer.tracker;
        let (before, turn) = (tracker.activity(now), tracker.turn);
        let worked_ms = now.saturating_sub(tracker.since);
        change(tracker);
        tracker.decide(now);
        let after = tracker.activity(now);
        let has_ended = worked_ms >= LONG_COMMAND_MS
            && (before.state, before.source) == (Some(State::Working), Some(Signaller::Foreground))
            && (after.state, after.source) == (Some(State::Idle), Some(Signaller::Foreground));
        let news = match after.state {
            _ if has_ended => Some(News::Ended(tracker.command.take())),
            Some(State::Working) | None => None,
            state => state.filter(|_| tracker.turn != turn).map(News::State),
        };
        // A dialog, or a turn of an agent that the line has started, is still news.
        let is_from_shell = after.source.is_some_and(Signaller::is_shell_s);
        let news = news.filter(|_| !(is_from_shell && self.observer.is_under_exec(now)));
        if news.is_some() || after.state != before.state && after.state == Some(State::Working) {
            self.observer.is_unseen =
                news.is_some() && services.viewers.of(self.id).next().is_none();
            services.alerts.withdraw(self.id);
            self.observer.news = news;
        }
        self.tell_waiters(now);
        if (Activity { seconds: after.seconds, ..before }) != after {
            services.emit(&self.name, Change::ActivityChanged(after));
        }
    }
}
