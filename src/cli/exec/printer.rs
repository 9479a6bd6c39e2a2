//! A command's output as a pipe would have had it, on stdout or in one JSON value.

use std::collections::VecDeque;

use serde_json::json;

use crate::cmdline::output;
use crate::error::Result;
use crate::limits::EXEC_JSON_BYTES;
use crate::workbench::escapes::Stripper;

pub struct Printer {
    /// `None` if escape sequences are kept.
    stripper: Option<Stripper>,
    /// The last byte was a CR, and has not been printed.
    has_return: bool,
    /// The end of the output, under `--json`.
    kept: Option<VecDeque<u8>>,
    is_truncated: bool,
}

impl Printer {
    pub fn new(as_json: bool, keeps_escapes: bool) -> Self {
        Self {
            stripper: (!keeps_escapes).then(Stripper::default),
            has_return: false,
            kept: as_json.then(VecDeque::new),
            is_truncated: false,
        }
    }

    /// Takes back the CR that the terminal has put before each LF.
    pub fn print(&mut self, bytes: &[u8]) -> Result<()> {
        let mut plain = Vec::with_capacity(bytes.len() + 1);
        for &byte in bytes {
            if std::mem::replace(&mut self.has_return, byte == b'\r') && byte != b'\n' {
                plain.push(b'\r');
            }
            if byte != b'\r' {
                plain.push(byte);
            }
        }
        self.write(plain)
    }

    fn write(&mut self, mut bytes: Vec<u8>) -> Result<()> {
        if let Some(stripper) = &mut self.stripper {
            bytes = stripper.strip(&bytes);
        }
        let Some(kept) = &mut self.kept else { return output::print(bytes) };
        let excess = (kept.len() + bytes.len()).saturating_sub(EXEC_JSON_BYTES);
        self.is_truncated |= excess > 0;
        kept.drain(..excess.min(kept.len()));
        kept.extend(bytes);
        Ok(())
    }

    pub fn finish(mut self, name: &str, code: u8) -> Result<()> {
        if self.has_return {
            self.write(b"\r".into())?;
        }
        let Some(mut kept) = self.kept else { return Ok(()) };
        let text = String::from_utf8_lossy(kept.make_contiguous());
        output::json(
            &json!({ "name": name, "code": code, "output": text, "truncated": self.is_truncated }),
        )
    }
}
