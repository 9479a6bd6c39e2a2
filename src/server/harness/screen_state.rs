//! What a window of one of screen's sessions has besides a terminal.

use crate::screenrc::Dialect;
use crate::server::snapshot;

#[derive(Default)]
pub struct ScreenState {
    /// `None` for a program that was not told that it is in screen.
    pub dialect: Option<Dialect>,
    /// One that the program has set, until the harness takes it.
    pub new_title: Option<String>,
    /// Its shell marks its prompts, so the title is to follow the commands.
    pub marks_prompts: bool,
    pub monitors: bool,
    /// It has written something while it was monitored and hidden.
    pub has_activity: bool,
    /// How long it must be quiet to count as silent, if that is watched for.
    pub silence_s: Option<u32>,
    pub is_silent: bool,
    /// Since when its silence counts. `None` is from its next turn on.
    quiet_since: Option<u64>,
    /// It has stayed as a zombie after its program's end. Kept sessions are another thing.
    pub was_kept: bool,
}

impl ScreenState {
    /// Returns whether a list of windows would show it otherwise now.
    pub fn note_output(&mut self, is_shown: impl FnOnce() -> bool) -> bool {
        let is_news = self.monitors && !self.has_activity && !is_shown();
        self.has_activity |= is_news;
        self.quiet_since = None;
        std::mem::take(&mut self.is_silent) || is_news
    }

    pub fn note_seen(&mut self) {
        self.has_activity = false;
        self.watch_silence(self.silence_s);
    }

    pub fn watch_silence(&mut self, seconds: Option<u32>) {
        self.silence_s = seconds.map(|seconds| seconds.max(1));
        self.is_silent = false;
        self.quiet_since = None;
    }

    /// When it will count as silent, if it does not yet.
    pub fn silent_at(&mut self, now: u64) -> Option<u64> {
        let seconds = self.silence_s.filter(|_| !self.is_silent)?;
        Some(*self.quiet_since.get_or_insert(now) + u64::from(seconds) * 1000)
    }

    pub fn save(&self) -> snapshot::ScreenState {
        let Self { marks_prompts, monitors, has_activity, silence_s, is_silent, was_kept, .. } =
            *self;
        snapshot::ScreenState {
            dialect: self.dialect.clone().map(|it| (it.is_screen_type, it.held)),
            marks_prompts,
            monitors,
            has_activity,
            silence_s,
            is_silent,
            was_kept,
        }
    }

    pub fn restore(saved: snapshot::ScreenState) -> Self {
        let snapshot::ScreenState {
            dialect,
            marks_prompts,
            monitors,
            has_activity,
            silence_s,
            is_silent,
            was_kept,
        } = saved;
        Self {
            dialect: dialect.map(|(is_screen_type, held)| Dialect { is_screen_type, held }),
            marks_prompts,
            monitors,
            has_activity,
            silence_s,
            is_silent,
            was_kept,
            ..Self::default()
        }
    }
}
