//! What each control character, escape sequence and control sequence does.

use super::attached::LineSize;
use super::colours::XTERM_STACK;
use super::modes::APPLICATION_KEYPAD;
use super::sequence::Csi;
use super::state::State;
use super::style::Style;
use crate::limits::STACK_DEPTH;

impl vte::Perform for State {
    fn print(&mut self, c: char) {
        State::print(self, c);
    }

    fn execute(&mut self, byte: u8) {
        self.control(byte);
    }

    fn esc_dispatch(&mut self, marks: &[u8], overflowed: bool, action: u8) {
        if !overflowed {
            self.escape(marks, action);
        }
    }

    fn csi_dispatch(&mut self, params: &vte::Params, marks: &[u8], overflowed: bool, action: char) {
        if let Some(csi) = Csi::from_vte(params, marks, action).filter(|_| !overflowed) {
            self.control_sequence(&csi);
        }
    }
}

impl State {
    pub fn control(&mut self, byte: u8) {
        match byte {
            b'\r' => self.carriage_return(),
            b'\n' | 0x0b | 0x0c => self.line_feed(),
            0x07 => self.events.bell = true,
            0x08 => self.left(1),
            b'\t' => self.tab(),
            0x0e => self.cursor.charsets.active = 1,
            0x0f => self.cursor.charsets.active = 0,
            _ => {}
        }
    }

    fn line_feed(&mut self) {
        self.index();
        if self.newline_mode {
            self.carriage_return();
        }
    }

    fn escape(&mut self, marks: &[u8], action: u8) {
        let (rows, cols) = (self.region_rows.clone(), self.region_cols.clone());
        match (marks, action) {
            ([], b'6') if self.cursor.col == cols.start => self.insert_cols(rows, cols.start, 1),
            ([], b'6') => self.left(1),
            ([], b'7') => self.save_cursor(),
            ([], b'8') => self.restore_cursor(),
            ([], b'9') if self.cursor.col + 1 == cols.end => self.delete_cols(rows, cols.start, 1),
            ([], b'9') => self.right(1),
            ([], b'=') => self.application_keypad = true,
            ([], b'>') => {
                self.application_keypad = false;
                self.modes.set(APPLICATION_KEYPAD, false);
            }
            ([], b'D') => self.index(),
            ([], b'E') => {
                self.index();
                self.carriage_return();
            }
            ([], b'H') => self.set_tab_stops(self.cursor.col..self.cursor.col + 1, true),
            ([], b'M') => self.reverse_index(),
            ([], b'N' | b'O') => self.cursor.charsets.once = action - b'N' + 2,
            ([], b'V' | b'W') => self.guard_area(action == b'V'),
            ([], b'Z') => self.identify(false),
            ([], b'c') => self.reset(),
            ([], b'n' | b'o') => self.cursor.charsets.active = action - b'n' + 2,
            ([b'#'], b'8') => self.alignment_pattern(),
            ([b'#'], _) => {
                if let Some(size) = LineSize::named(action) {
                    self.set_line_size(size);
                }
            }
            (&[slot @ b'('..=b'+'], _) => {
                self.touched.charsets |= slot >= b'*';
                self.cursor.charsets.designate(usize::from(slot - b'('), action);
            }
            _ => self.note_escape(marks, action),
        }
    }

    fn alignment_pattern(&mut self) {
        self.spill_all();
        self.reset_region();
        self.go_to(0, 0);
        let pen = std::mem::replace(&mut self.cursor.pen, Style::PLAIN);
        self.erase_rows(0..self.rows);
        self.fill((0..self.rows, 0..self.cols), 'E');
        self.cursor.pen = pen;
    }

    pub fn control_sequence(&mut self, csi: &Csi) {
        match (csi.private, csi.intermediate) {
            (0, 0) => self.plain_sequence(csi),
            (0, _) => self.sequence_with_intermediate(csi),
            (_, 0) => self.private_sequence(csi),
            _ => self.answer(csi),
        }
    }

    fn plain_sequence(&mut self, csi: &Csi) {
        let count = csi.or(0, 1);
        let (row, col) = self.position();
        match csi.action {
            b'@' => self.insert_cells(count),
            b'A' | b'k' => self.up(count),
            b'B' | b'e' => self.down(count),
            b'C' | b'a' => self.right(count),
            b'D' | b'j' => self.left(count),
            b'E' | b'F' => {
                if csi.action == b'E' {
                    self.down(count)
                } else {
                    self.up(count)
                }
                self.carriage_return();
            }
            b'G' | b'`' => self.go_to(row, count - 1),
            b'H' | b'f' => self.go_to(count - 1, csi.or(1, 1) - 1),
            b'I' => self.tab_forward(count),
            // kitty's way to clear the screen into its scrollback.
            b'J' if csi.get(0) == 22 => self.erase_in_display(2, false),
            b'J' => self.erase_in_display(csi.get(0), false),
            b'K' => self.erase_in_line(csi.get(0), false),
            b'L' | b'M' if self.cursor_is_in_region() => {
                self.scroll(csi.action == b'M', self.cursor.row, count);
                self.carriage_return();
            }
            b'P' => self.delete_cells(count),
            // With more values, T starts mouse highlighting.
            b'S' | b'T' | b'^' if csi.values().len() == 1 => {
                self.scroll(csi.action == b'S', self.region_rows.start, count);
            }
            b'W' if matches!(csi.get(0), 0 | 2) => {
                self.set_tab_stops(self.cursor.col..self.cursor.col + 1, csi.get(0) == 0)
            }
            b'W' if csi.get(0) == 5 => self.set_tab_stops(0..self.cols, false),
            b'X' => self.erase_cells(count),
            b'Z' => self.tab_back(count),
            b'b' => self.repeat(count),
            b'd' => self.go_to(count - 1, col),
            b'g' if csi.get(0) == 0 => {
                self.set_tab_stops(self.cursor.col..self.cursor.col + 1, false)
            }
            b'g' if csi.get(0) == 3 => self.set_tab_stops(0..self.cols, false),
            b'h' | b'l' => {
                for &mode in csi.values() {
                    self.set_ansi_mode(mode, csi.action == b'h');
                }
            }
            b'm' => self.cursor.pen.apply(csi),
            b'r' => self.set_margins(csi, true),
            b's' if self.side_margins => self.set_margins(csi, false),
            b's' => self.save_cursor(),
            b't' if csi.get(0) == 22 && csi.get(1) != 1 => self.push_title(),
            b't' if csi.get(0) == 23 && csi.get(1) != 1 => self.pop_title(),
            b'u' => self.restore_cursor(),
            _ => self.answer(csi),
        }
    }

    fn scroll(&mut self, up: bool, top: usize, count: usize) {
        self.cursor.pending_wrap = false;
        if up { self.scroll_up(top, count) } else { self.scroll_down(top, count) }
    }

    fn set_margins(&mut self, csi: &Csi, vertical: bool) {
        let (size, region) = match vertical {
            true => (self.rows, &mut self.region_rows),
            false => (self.cols, &mut self.region_cols),
        };
        let wanted = csi.or(0, 1) - 1..csi.or(1, size).min(size);
        if wanted.len() >= size.min(2) {
            *region = wanted;
            self.go_to(0, 0);
        }
        if vertical && csi.or(1, usize::MAX) > size {
            self.spill(|spill| {
                spill.margins = true;
                // Only there was it a region of two rows.
                spill.cursor |= csi.or(0, 1) >= size;
            });
        }
    }

    fn sequence_with_intermediate(&mut self, csi: &Csi) {
        let (count, rows, left) = (csi.or(0, 1), self.region_rows.clone(), self.region_cols.start);
        match (csi.intermediate, csi.action) {
            (b' ', b'@') => self.delete_cols(rows, left, count),
            (b' ', b'A') => self.insert_cols(rows, left, count),
            (b' ', b'q') if csi.get(0) <= 6 => self.set_cursor_shape(csi.get(0) as u8),
            (b'!', b'p') => self.soft_reset(),
            (b'\'', b'}') if self.cursor_is_in_region() => {
                self.insert_cols(rows, self.cursor.col, count)
            }
            (b'\'', b'~') if self.cursor_is_in_region() => {
                self.delete_cols(rows, self.cursor.col, count)
            }
            (b'"', b'p') if (61..=65).contains(&csi.get(0)) => self.set_level(csi),
            (b'"', b'q') if csi.get(0) <= 2 => self.protect_from_selective_erase(csi.get(0) == 1),
            (b'#', b'{' | b'p') => self.push_pen(csi),
            (b'#', b'}' | b'q') => self.pop_pen(),
            (b'#', b'P') if csi.get(0) == 0 => self.push_colours(XTERM_STACK),
            (b'#', b'Q') if csi.get(0) == 0 => self.pop_colours(),
            (b'$', b'r' | b't' | b'v' | b'x' | b'z' | b'{') => self.edit_rectangle(csi),
            (b'*', b'x') if csi.get(0) <= 2 => self.set_restyled_extent(csi.get(0) as u8),
            _ => self.other_sequence(csi),
        }
    }

    fn other_sequence(&mut self, csi: &Csi) {
        if !self.keep_sequence(csi) {
            self.answer(csi);
        }
    }

    fn private_sequence(&mut self, csi: &Csi) {
        let (keyboard, flags) = (&mut self.screen.keyboard, (csi.get(0) & 31) as u8);
        match (csi.private, csi.action) {
            (b'?', b'h' | b'l') => {
                for &mode in csi.values() {
                    self.set_private_mode(mode, csi.action == b'h');
                }
            }
            (b'?', b's') => self.save_modes(csi.values()),
            (b'?', b'r') => self.restore_modes(csi.values()),
            (b'?', b'J') => self.erase_in_display(csi.get(0), true),
            (b'?', b'K') => self.erase_in_line(csi.get(0), true),
            (b'?', b'W') if csi.get(0) == 5 => self.tabs = None,
            (b'>', b'm') if csi.get(0) == 4 || csi.values() == [0] => {
                self.modify_other_keys = csi.get(1).min(3) as u8;
                if csi.get(0) == 0 {
                    self.keep_sequence(csi);
                }
            }
            (b'>', b'n') if csi.get(0) == 4 => self.modify_other_keys = 0,
            (b'>', b'u') => {
                if keyboard.earlier.len() == STACK_DEPTH {
                    keyboard.earlier.remove(0);
                }
                keyboard.earlier.push(std::mem::replace(&mut keyboard.current, flags));
            }
            (b'<', b'u') => {
                for _ in 0..csi.or(0, 1).min(STACK_DEPTH + 1) {
                    keyboard.current = keyboard.earlier.pop().unwrap_or(0);
                }
            }
            (b'=', b'u') => match csi.get(1) {
                2 => keyboard.current |= flags,
                3 => keyboard.current &= !flags,
                _ => keyboard.current = flags,
            },
            _ => self.other_sequence(csi),
        }
    }
}
