//! What a program's first bytes say about where it runs.

const ELF_INTERPRETER: u64 = 3;

#[derive(Debug, PartialEq)]
pub struct Binary {
    /// These two as `uname` names them. Of a rare processor, only a try can tell.
    system: &'static str,
    processor: Option<&'static str>,
    /// It is not static, on a system where it could be.
    pub needs_libraries: bool,
}

/// A little-endian number.
fn number(bytes: &[u8], at: u64, length: usize) -> Option<u64> {
    let field = bytes.get(usize::try_from(at).ok()?..)?.get(..length)?;
    Some(field.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

impl Binary {
    /// `None` if it is no program.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let (system, processor, needs_libraries) = match bytes {
            // With 64 bits, and little-endian.
            [0x7f, b'E', b'L', b'F', 2, 1, ..] => {
                let processor = match number(bytes, 18, 2)? {
                    62 => Some("x86_64"),
                    183 => Some("aarch64"),
                    243 => Some("riscv64"),
                    _ => None,
                };
                ("Linux", processor, has_interpreter(bytes)?)
            }
            [0x7f, b'E', b'L', b'F', ..] => ("Linux", None, false),
            [0xcf, 0xfa, 0xed, 0xfe, 7, ..] => ("Darwin", Some("x86_64"), false),
            [0xcf, 0xfa, 0xed, 0xfe, 12, ..] => ("Darwin", Some("aarch64"), false),
            // One file for several processors.
            [0xca, 0xfe, 0xba, 0xbe, ..] => ("Darwin", None, false),
            _ => return None,
        };
        Some(Self { system, processor, needs_libraries })
    }

    /// What it is built for, if that is surely not what `uname -sm` has said.
    pub fn machine_unlike(&self, machine: &str) -> Option<String> {
        let (system, processor) = machine.split_once(' ')?;
        let processor = match processor {
            "arm64" => "aarch64",
            "amd64" => "x86_64",
            other => other,
        };
        // The BSDs have files of the same format as Linux.
        let differs = (system == "Darwin") != (self.system == "Darwin")
            || self.processor.is_some_and(|own| own != processor);
        differs.then(|| [self.system, self.processor.unwrap_or_default()].join(" ").trim().into())
    }
}

fn has_interpreter(elf: &[u8]) -> Option<bool> {
    let (table, size, count) = (number(elf, 32, 8)?, number(elf, 54, 2)?, number(elf, 56, 2)?);
    let kind = |index| number(elf, table.checked_add(index * size)?, 4);
    Some((0..count).any(|index| kind(index) == Some(ELF_INTERPRETER)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn elf(processor: u8, segment: u8) -> Vec<u8> {
        let mut bytes = [&b"\x7fELF\x02\x01"[..], &[0; 114]].concat();
        for (at, byte) in [(18, processor), (32, 64), (54, 56), (56, 1), (64, segment)] {
            bytes[at] = byte;
        }
        bytes
    }

    #[test]
    fn a_file_needs_libraries_if_it_names_a_loader() {
        assert!(Binary::of(&elf(62, 3)).unwrap().needs_libraries);
        assert!(!Binary::of(&elf(62, 1)).unwrap().needs_libraries);
        assert_eq!(Binary::of(&elf(62, 1)[..40]), None);
    }

    #[test]
    fn machines_are_compared_by_any_of_their_names() {
        let binary = Binary::of(&elf(183, 1)).unwrap();
        for alike in ["Linux aarch64", "Linux arm64", ""] {
            assert_eq!(binary.machine_unlike(alike), None);
        }
        for unlike in ["Linux x86_64", "Linux armv7l", "Darwin arm64"] {
            assert_eq!(binary.machine_unlike(unlike).unwrap(), "Linux aarch64");
        }
    }
}
