//! A harness as a window of one of screen's sessions: its title, its silence, and its afterlife.

use super::{Harness, Registration};
use crate::keeper::Key;
use crate::screenrc::{self, Dialect, Facts, Time};
use crate::server::services::Services;
use crate::supervisor::lifecycle::Event;
use crate::supervisor::names;
use crate::sys::clock;

impl Harness {
    /// Before a run, gives it what its session's profile has for new windows.
    pub(super) fn follow_profile(&mut self) {
        let Some(profile) = self.place.profile.as_ref().filter(|_| self.is_scratch()) else {
            return;
        };
        let argv = self.definition.argv();
        // A window's own type comes as `env TERM=...`.
        let own = argv.get(1).and_then(|word| word.0.strip_prefix(b"TERM="));
        let term = own.or(profile.term.as_ref().map(String::as_bytes)).unwrap_or_default();
        let state = &mut self.console.screen;
        state.dialect =
            Some(Dialect { is_screen_type: term.starts_with(b"screen"), held: Vec::new() });
        if self.runs == 0 {
            state.monitors = profile.monitors;
            state.watch_silence(profile.watches_silence.then(|| screenrc::silence_wait_s(profile)));
        }
    }

    /// Its part of a turn. Returns when to come back.
    pub(super) fn advance_window(&mut self, services: &mut Services) -> Option<u64> {
        if let Some(title) = self.console.screen.new_title.take() {
            self.take_title(&title, services);
        }
        let (id, now) = (self.id(), services.now());
        let state = &mut self.console.screen;
        if state.silent_at(now)? <= now {
            state.watch_silence(state.silence_s);
            state.is_silent = services.viewers.of(id).next().is_none();
            services.viewers.note_change(&mut services.reactor);
        }
        state.silent_at(now)
    }

    /// It becomes no label, so a program cannot make itself answer to another's name.
    fn take_title(&mut self, title: &str, services: &mut Services) {
        let Some(profile) = self.place.profile.as_ref().filter(|it| !it.has_fixed_titles) else {
            return;
        };
        let shell_title = profile.shell_title.as_ref().and_then(|it| it.split_once('|'));
        self.console.screen.marks_prompts = title.is_empty() && shell_title.is_some();
        let Some(title) = names::label(title).or_else(|| names::label(shell_title?.1)) else {
            return;
        };
        if self.definition.description.as_ref() != Some(&title) {
            self.definition.description = Some(title);
            services.keeper.mark(Key::Harness(self.id().0));
            services.viewers.note_change(&mut services.reactor);
        }
        if let Some(first) = self.renamed_from.take() {
            self.label = Some(first).filter(|label| !label.is_empty());
            self.announce_labels(services);
        }
    }

    /// Its program has ended, and it stays among the windows until a key says what becomes of it.
    pub fn is_zombie(&self) -> bool {
        self.console.screen.was_kept
            && self.registration == Registration::Registered
            && self.life.is_at_rest()
    }

    /// Nothing runs in it, but a key can change that.
    pub fn awaits_key(&self) -> bool {
        self.is_zombie() || self.awaits_enter()
    }

    /// Whether a viewer has a reason to stay in it.
    pub fn is_open(&self) -> bool {
        self.awaits_key() || !self.life.is_at_rest() && self.registration != Registration::Leaving
    }

    /// Its program has just ended.
    pub(super) fn keep_as_zombie_if_wanted(&mut self, code: i32, services: &mut Services) {
        let zombie = self.place.profile.as_ref().and_then(|it| it.zombie);
        if zombie.is_none_or(|it| it.needs_error && code == 0)
            || self.registration != Registration::UntilExit
            || self.life.is_stopping()
        {
            return;
        }
        self.registration = Registration::Registered;
        self.console.screen.was_kept = true;
        let how = if code == 0 { "normally".into() } else { format!("with exit status {code}") };
        let facts = Facts { time: Time::of(clock::local()), ..Facts::default() };
        let time = screenrc::plain("%D %M %d %0c:%s %Y", &facts);
        let new_line = if self.console.terminal.cursor().1 > 0 { "\r\n" } else { "" };
        let note = format!("{new_line}=== Command terminated {how} ({time}) ===");
        self.console.show(note.as_bytes(), &mut services.reactor);
    }

    pub fn resurrect(&mut self, services: &mut Services) {
        self.console.screen.was_kept = false;
        self.registration = Registration::UntilExit;
        self.on(Event::Start, services);
    }
}
