//! Bounds on what a huge screen holds, and so on what one sequence, repaint or resize can cost.
//!
//! A few copies can fill two million cells with 64 bytes and a style each, and a turn cannot end
//! inside a sequence. A screen of up to `SCREEN_RUNS` cells, such as 640x200, cannot reach either
//! bound. A larger one loses only combining marks and styles.

use super::budget::MOVED_ROW;
use super::row::Row;
use super::state::State;
use crate::limits::{CLUSTER_BYTES, SCREEN_RUNS, SCREEN_TEXT_BYTES};

const _: () = assert!(SCREEN_RUNS * CLUSTER_BYTES <= SCREEN_TEXT_BYTES);

impl State {
    /// Runs after each turn. What is over a bound is cut to half of it, so that cuts are rare.
    pub fn lighten_huge_screens(&mut self) {
        if self.cols * self.rows <= SCREEN_RUNS {
            return;
        }
        let runs_in_row = SCREEN_RUNS / 2 / self.rows;
        let bytes_in_row = SCREEN_TEXT_BYTES / 2 / self.rows;
        for rows in [&mut self.screen.rows, &mut self.hidden_screen.rows] {
            let too_many_runs = rows.iter().map(|row| row.runs.len()).sum::<usize>() > SCREEN_RUNS;
            let too_long = rows.iter().map(|row| row.text.len()).sum::<usize>() > SCREEN_TEXT_BYTES;
            for row in rows {
                self.work += if too_many_runs || too_long { row.weight() } else { MOVED_ROW };
                if too_many_runs {
                    cut_runs(row, runs_in_row);
                }
                if too_long && row.text.len() > bytes_in_row {
                    row.strip_marks();
                }
                // Or one sequence would have to decode the text of many turns: 20 ms, at worst.
                if !row.is_ascii() {
                    self.work += row.index(row.cols);
                }
            }
        }
    }
}

/// The rest of the row takes the style of the last run that stays.
fn cut_runs(row: &mut Row, most: usize) {
    if row.runs.len() > most {
        row.runs.truncate(most);
        row.runs[most - 1].end = row.text.len();
    }
}
