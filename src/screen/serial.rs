//! `screen /dev/ttyUSB0 115200,cs8,-ixon`: a device in the place of a program.

use std::ffi::OsString;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use crate::client;
use crate::cmdline::output;
use crate::config::definition::Definition;
use crate::config::serial;
use crate::error::Result;

/// Makes the definition that of a serial line, if the first operand names a device.
pub fn take_device(operands: &[OsString], definition: &mut Definition) -> Result<()> {
    let Some((device, options)) = operands.split_first() else { return Ok(()) };
    let device = Path::new(device);
    let is_device = match device.metadata() {
        Ok(found) => found.file_type().is_char_device(),
        Err(_) => device.starts_with("/dev"),
    };
    if !is_device {
        return Ok(());
    }
    client::use_serial(definition, device)?;
    let options = options.join(",".as_ref());
    let options = options.to_string_lossy();
    let mut known = Vec::new();
    for word in serial::words(&options) {
        match (serial::parse_baud(word), serial::modes(serial::DEFAULT_BAUD, word)) {
            (Some(baud), _) => definition.baud = Some(baud),
            (None, Ok(_)) => known.push(word),
            // screen starts whatever the options are.
            (None, Err(error)) => output::note(&format!("{error}, so that is ignored")),
        }
    }
    // screen obeys Ctrl-s and Ctrl-q from the far end, unless it is told not to.
    if !known.iter().any(|word| word.ends_with("ixon")) {
        known.insert(0, "ixon");
    }
    definition.stty = Some(known.join(","));
    Ok(())
}
