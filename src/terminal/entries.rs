//! What history keeps of a row besides its text and styles, as the numbers and texts that
//! `block.rs` describes.

use std::fmt::Write;

use super::attached::{LineSize, Mark, Seam};
use super::glyph;
use super::row::Row;
use crate::limits::{CLUSTER_BYTES, MAX_COLS};

impl Row {
    #[cold]
    pub fn each_entry(&self, mut take: impl FnMut(usize, &str)) {
        if self.line_size() != LineSize::Single {
            take(self.line_size() as usize, "line;size");
        }
        for mark in self.marks() {
            take(mark.col, &mark.text);
        }
        self.each_seam_entry(&mut take);
        let mut text = String::new();
        for (_, bytes) in self.clusters() {
            text.clear();
            _ = write!(text, "cell;{}", bytes.len());
            take(bytes.start, &text);
        }
    }

    pub fn each_seam_entry(&self, mut take: impl FnMut(usize, &str)) {
        for seam in self.seams() {
            let side = if seam.is_on_top { '+' } else { '-' };
            take(seam.col, &format!("seam;{side}{}", seam.cut));
        }
    }

    /// For a row that has its text. It passes over any that it does not know, or that cannot be.
    #[cold]
    pub fn take_entries(&mut self, entries: &[(usize, &str)]) {
        let mut clusters = Vec::new();
        for &(number, text) in entries {
            let col = number.min(MAX_COLS);
            match text.split_once(';') {
                Some(("line", "size")) => {
                    let size = u8::try_from(number).ok().and_then(LineSize::named);
                    self.attach().size = size.unwrap_or_default();
                }
                Some(("seam", rest)) => {
                    let cut = rest.strip_prefix('+').filter(|cut| is_cut(cut));
                    let (is_on_top, cut) = (cut.is_some(), cut.unwrap_or_default().into());
                    self.attach().add_seam(Seam { col, is_on_top, cut });
                }
                Some(("cell", length)) => {
                    let length = length.parse::<u8>().map_or(0, usize::from);
                    clusters.push(number..number.saturating_add(length));
                }
                _ => {
                    if let Some(mark) = Mark::new(col, text) {
                        self.attach().add_mark(mark);
                    }
                }
            }
        }
        if !clusters.is_empty() {
            self.set_clusters(&clusters);
        }
    }
}

fn is_cut(text: &str) -> bool {
    text.len() <= CLUSTER_BYTES && text.chars().next().is_none_or(|c| glyph::width(c) > Some(0))
}
