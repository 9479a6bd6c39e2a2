//! What a program is told that is not typing: answers to its queries, and reports of the focus, the
//! size and the theme.

use super::Console;
use crate::escape::reply;
use crate::limits::QUEUED_INPUT_BYTES;
use crate::server::harness::source::Source;
use crate::server::reactor::Reactor;
use crate::server::services::Services;
use crate::server::viewer::{Query, size_report};
use crate::terminal::{Question, Reply, Report};

impl Console {
    /// A program that asks and never reads gets no more than fits.
    pub(super) fn tell(&mut self, bytes: &[u8], reactor: &mut Reactor) {
        if self.source.as_ref().map_or(0, Source::queued) <= QUEUED_INPUT_BYTES / 4 {
            self.write_input(bytes, reactor);
        }
    }

    pub(super) fn take_query(&mut self, Reply { text, certain }: Reply, services: &mut Services) {
        let query =
            Query { topic: reply::topic(text.as_bytes()), answer: text, certain, teaches: false };
        let answers = services.viewers.ask(self.id, query, "", services.reactor.now());
        self.tell(&answers, &mut services.reactor);
    }

    pub(super) fn take_question(&mut self, question: Question, services: &mut Services) {
        let Question { topic, sequence, answer } = question;
        let teaches = answer.is_none();
        let answer = answer.unwrap_or_else(|| services.viewers.colours.answer(&topic, &sequence));
        let query = Query { topic, answer, certain: false, teaches };
        let answers = services.viewers.ask(self.id, query, &sequence, services.reactor.now());
        self.tell(&answers, &mut services.reactor);
    }

    /// The program has turned a kind of report on.
    pub(super) fn start_reports(&mut self, report: Report, services: &mut Services) {
        match report {
            Report::Focus if services.viewers.is_focus(self.id) => self.told_focus = None,
            Report::Focus => {
                self.told_focus = Some(false);
                self.tell(b"\x1b[O", &mut services.reactor);
            }
            Report::Size => self.report_size(&mut services.reactor),
        }
    }

    /// Few terminals have the mode for it, so the server always does this, and drops what they send.
    pub(super) fn report_size(&mut self, reactor: &mut Reactor) {
        if self.terminal.wants_size_reports() {
            self.tell(size_report(self.terminal.size_in_pixels()).as_bytes(), reactor);
        }
    }

    /// Tells a program that has asked to know that a viewer's keys now go to it, or no longer do.
    /// Some terminals say so too whenever the mode is set, so only a change is told.
    pub fn report_focus(&mut self, has_focus: bool, reactor: &mut Reactor) {
        if self.terminal.wants_focus_reports()
            && self.told_focus.replace(has_focus) != Some(has_focus)
        {
            self.tell(if has_focus { b"\x1b[I" } else { b"\x1b[O" }, reactor);
        }
    }

    /// If another viewer has become its writer, asks that one for its theme.
    pub fn follow_theme(&mut self, services: &mut Services) {
        let writer = services.viewers.writers(self.id).next().map(|viewer| viewer.connection);
        let is_new = std::mem::replace(&mut self.told_theme_of, writer) != writer;
        // A live one may be inside a sequence. It is new only to a server that has been upgraded.
        if let Some(viewer) = writer.and_then(|writer| services.viewers.get_mut(writer))
            && is_new
            && !viewer.view.is_live()
            && self.terminal.wants_theme_reports()
        {
            viewer.tty.ask_for_theme(self.id, services.reactor.now());
        }
    }
}
