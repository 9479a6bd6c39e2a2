//! Text that a program draws again is not new to `wait --for`.
//!
//! The rows at a mark are remembered. Each accounts for one row with its text, wherever that is
//! now, so one more copy is still new. A row that is only changed keeps the words at its ends.
//! Text that has scrolled off, or has stayed away for longer than a repaint takes, is forgotten.

use super::budget::{Budget, MOVED_ROW};
use super::row::Row;
use crate::limits::REPAINTED_ROWS;

/// How long text may be away while its row is blank, and while that has other text.
const BLANK_MS: u64 = 500;
const REPLACED_MS: u64 = 50;
/// Stands for the words that a row has lost. No row holds one.
const GAP: u8 = 0;

#[derive(Default)]
pub struct Repaints {
    rows: Vec<Earlier>,
    /// The end of history at the last look. What is added to it has scrolled off.
    history_end: u64,
}

struct Earlier {
    text: Vec<u8>,
    /// Where it was last seen, among the rows of both screens.
    at: usize,
    absence: Option<Absence>,
}

#[derive(Clone, Copy)]
struct Absence {
    since: u64,
    is_blank: bool,
    /// The bytes at each end that the row in its place has too.
    ends: (usize, usize),
}

impl Repaints {
    pub fn of<'a>(rows: impl Iterator<Item = &'a Row>, cursor_at: usize, history_end: u64) -> Self {
        // A prompt is not remembered: one that is drawn again is news, as the input has been taken.
        let is_prompt = |at, row: &Row| {
            at == cursor_at && matches!(row.text[..], [.., last, b' '] if last != b' ')
        };
        let is_wanted =
            |(at, row): &(usize, &Row)| !row.text.trim_ascii().is_empty() && !is_prompt(*at, row);
        let used: Vec<_> = rows.enumerate().filter(is_wanted).collect();
        let last = &used[used.len().saturating_sub(REPAINTED_ROWS)..];
        let remember =
            |&(at, row): &(usize, &Row)| Earlier { text: row.text.clone(), at, absence: None };
        Self { rows: last.iter().map(remember).collect(), history_end }
    }

    /// Makes old what has only been drawn again.
    pub fn discount<'a>(
        &mut self,
        rows: impl Iterator<Item = &'a mut Row>,
        history_end: u64,
        now: u64,
        budget: &mut Budget,
    ) {
        if self.rows.is_empty() {
            return;
        }
        let scrolled = history_end.saturating_sub(self.history_end) as usize;
        self.history_end = history_end;
        self.rows.retain_mut(|it| it.fade(scrolled, now));

        let mut rows: Vec<_> = rows.map(Some).collect();
        budget.spend(MOVED_ROW * rows.len());
        let mut unseen: Vec<&mut Earlier> = self.rows.iter_mut().collect();
        // Those that are still there go first, so that their copies stay new.
        for is_new in [false, true] {
            unseen.retain_mut(|it| !it.claim(&mut rows, is_new, budget));
        }
        for it in unseen {
            budget.spend(it.text.len());
            it.compare(rows.get_mut(it.at).and_then(Option::take), now);
        }
    }

    /// These rows have entered history because the screen was cleared, which a repaint may do.
    pub fn note_cleared(&mut self, rows: usize) {
        self.history_end += rows as u64;
    }
}

impl Earlier {
    /// Returns whether anything of it is still to be remembered.
    fn fade(&mut self, scrolled: usize, now: u64) -> bool {
        let Some(at) = self.at.checked_sub(scrolled) else { return false };
        self.at = at;
        let is_long =
            |it: &mut Absence| now - it.since >= if it.is_blank { BLANK_MS } else { REPLACED_MS };
        let Some(Absence { ends: (head, tail), .. }) = self.absence.take_if(is_long) else {
            return true;
        };
        self.text.splice(head..self.text.len() - tail, [GAP]);
        head + tail > 0
    }

    /// Takes a row with its text for itself, from among the new ones or the old. Returns whether
    /// there was one.
    fn claim(&mut self, rows: &mut [Option<&mut Row>], is_new: bool, budget: &mut Budget) -> bool {
        let text = self.text.trim_ascii();
        let fits = |row: &Option<&mut Row>| {
            row.as_ref().is_some_and(|row| {
                row.fresh().is_empty() != is_new && row.text.trim_ascii() == text
            })
        };
        budget.spend(MOVED_ROW + text.len() / 16);
        if !rows.get(self.at).is_some_and(fits) {
            budget.spend(MOVED_ROW * rows.len());
            let Some(at) = rows.iter().position(fits) else { return false };
            self.at = at;
        }
        if let Some(row) = rows[self.at].take() {
            row.mark_old();
        }
        self.absence = None;
        true
    }

    /// It is nowhere, and `row` is in its place.
    fn compare(&mut self, row: Option<&mut Row>, now: u64) {
        let since = self.absence.map_or(now, |absence| absence.since);
        let is_blank = row.as_ref().is_none_or(|row| row.text.trim_ascii().is_empty());
        let ends = row.as_ref().map_or((0, 0), |row| common_ends(&self.text, &row.text));
        self.absence = Some(Absence { since, is_blank, ends });
        let Some(row) = row else { return };
        let head = row.old_head.max(ends.0 as u32);
        let tail = row.old_tail.max(ends.1 as u32);
        // What is left when `not` is taken from `not ready` is news.
        let rest = row.text.get(head as usize..row.text.len().saturating_sub(tail as usize));
        if rest.is_some_and(|rest| !rest.trim_ascii().is_empty()) {
            row.old_head = head;
            row.old_tail = tail;
        }
    }
}

/// The lengths of the whole words with which both begin, and of those with which both end.
fn common_ends(one: &[u8], other: &[u8]) -> (usize, usize) {
    let same = one.iter().zip(other).take_while(|(a, b)| a == b).count();
    let head = one[..same].iter().rposition(|&byte| byte == b' ').map_or(0, |at| at + 1);
    let backwards = one[head..].iter().rev().zip(other[head..].iter().rev());
    let same = backwards.take_while(|(a, b)| a == b).count();
    let tail =
        one[one.len() - same..].iter().position(|&byte| byte == b' ').map_or(0, |at| same - at);
    (head, tail)
}
