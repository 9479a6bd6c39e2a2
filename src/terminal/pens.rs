//! XTPUSHSGR and XTPOPSGR.

use super::encode::csi;
use super::sequence::Csi;
use super::state::{PushedPen, State};
use super::style::Style;
use crate::limits::PUSHED_STATES;

impl State {
    pub fn push_pen(&mut self, sequence: &Csi) {
        self.add_reset(&"\x1b[#}".repeat(PUSHED_STATES));
        let parts = sequence.values().iter().filter(|&&code| code != 0);
        let parts = parts.map(|&code| code.into()).collect();
        let style = Style { link: None, ..self.cursor.pen.unprotected() };
        if self.rare().pens.len() < PUSHED_STATES {
            self.rare_mut().pens.push(PushedPen { style, parts });
        }
    }

    pub fn pop_pen(&mut self) {
        if let Some(pushed) = self.rare.as_mut().and_then(|rare| rare.pens.pop()) {
            self.cursor.pen.take_parts(&pushed.style, &pushed.parts);
        }
    }

    /// The terminal's pen is plain before and after.
    pub fn paint_pushed_pens(&self, out: &mut Vec<u8>) {
        let mut pen = Style::PLAIN;
        for pushed in &self.rare().pens {
            pen.change_to(&pushed.style, out);
            csi(out, "", &pushed.parts, "#{");
        }
        pen.change_to(&Style::PLAIN, out);
    }
}
