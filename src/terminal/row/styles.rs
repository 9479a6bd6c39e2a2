//! A row's styles by column.

use std::ops::Range;

use super::super::style::Style;
use super::Row;

impl Row {
    pub fn protected_cols(&mut self) -> Vec<Range<usize>> {
        let mut found: Vec<Range<usize>> = Vec::new();
        if !self.runs.iter().any(|run| run.style.is_protected()) {
            return found;
        }
        self.index(self.cols);
        let (mut byte, mut run) = (0, 0);
        for (col, &length) in self.columns.lengths(0..self.cols).into_iter().flatten().enumerate() {
            run += usize::from(length > 0 && byte == self.runs[run].end);
            byte += usize::from(length);
            match found.last_mut() {
                _ if !self.runs[run].style.is_protected() => {}
                Some(last) if last.end == col => last.end += 1,
                _ => found.push(col..col + 1),
            }
        }
        found
    }

    /// Changes the style of each cell that starts in these columns.
    pub fn restyle(&mut self, cols: Range<usize>, change: impl Fn(&mut Style)) {
        self.pad_to(cols.end);
        let start_from = |col| match self.seek(col) {
            (_, first_col) if first_col < col => self.seek(col + 1).0,
            (byte, _) => byte,
        };
        let (bytes, mut start) = (start_from(cols.start)..start_from(cols.end), 0);
        for run in std::mem::take(&mut self.runs) {
            for (end, is_inside) in [(bytes.start, false), (bytes.end, true), (run.end, false)] {
                let end = end.min(run.end);
                if start < end {
                    let mut style = run.style.clone();
                    if is_inside {
                        change(&mut style);
                    }
                    self.style_up_to(end, style);
                    start = end;
                }
            }
        }
    }
}
