//! The keeper's own upgrade. It comes last, when the new binary has proved itself as the loop.

use std::collections::{BTreeMap, VecDeque};
use std::convert::Infallible;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::path::Path;

use super::link::{Link, Record};
use super::messages::{HandedRecord, Handover, Key, News};
use super::programs::Programs;
use crate::config::bytes::Bytes;
use crate::sys::{account, fd, process};

/// Tells a new binary that it is the keeper, and which descriptor has the handover.
const KEEPER_VARIABLE: &str = "HARNESS_KEEPER";
/// Raise it for anything that an earlier build could not read, even a new variant. An upgrade to
/// such a build is then refused, where it would have ended every program.
pub const HANDOVER_VERSION: u32 = 1;

/// What a keeper holds, besides its loop.
#[derive(Default)]
pub struct Holdings {
    pub programs: Programs,
    pub records: BTreeMap<Key, Record>,
    /// Signals for the loop, which may be between two lives.
    pub untold: VecDeque<News>,
    pub must_stop: bool,
}

/// Whether this build can take over from a keeper that writes this version. The loop's snapshot
/// names it, so that the check of a new binary covers the keeper too.
pub fn check_handover_version(version: u32) -> io::Result<()> {
    if (1..=HANDOVER_VERSION).contains(&version) {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "the keeper's is of version {version}, and this build reads up to {HANDOVER_VERSION}"
    )))
}

pub fn inherited_handover() -> Option<OwnedFd> {
    fd::inherited(account::variable(KEEPER_VARIABLE)?.to_str()?.parse().ok()?)
}

/// `binary` is the file at `path`, if the loop could open it.
pub fn exec(
    path: &Path,
    binary: Option<OwnedFd>,
    holdings: &Holdings,
    loop_pid: i32,
    link: &Link<OwnedFd>,
) -> io::Result<Infallible> {
    let hand = |(&key, record): (&Key, &Record)| HandedRecord {
        key,
        length: record.bytes.len(),
        fds: record.fds.iter().map(AsRawFd::as_raw_fd).collect(),
    };
    let handover = Handover {
        version: HANDOVER_VERSION,
        loop_pid,
        link: link.socket().as_raw_fd(),
        unsent: Bytes(link.unsent()),
        signals: holdings.untold.iter().cloned().collect(),
        must_stop: holdings.must_stop,
        runs: holdings.programs.hand_over(),
        records: holdings.records.iter().map(hand).collect(),
    };
    let mut file = BufWriter::new(fd::nameless_file(&std::env::temp_dir())?);
    serde_json::to_writer(&mut file, &handover)?;
    writeln!(file)?;
    for record in holdings.records.values() {
        file.write_all(&record.bytes)?;
    }
    let mut file = file.into_inner()?;
    file.rewind()?;

    let mut kept: Vec<RawFd> = vec![file.as_raw_fd(), handover.link];
    kept.extend(handover.runs.iter().filter_map(|run| run.report));
    kept.extend(handover.records.iter().flat_map(|record| &record.fds));
    process::exec_server(path, binary.as_ref(), (KEEPER_VARIABLE, file.as_raw_fd()), &kept)
}

/// Returns the loop's pid and link too.
pub fn read(file: OwnedFd) -> io::Result<(Holdings, i32, Link<OwnedFd>)> {
    let mut file = BufReader::new(File::from(file));
    let mut line = Vec::new();
    file.read_until(b'\n', &mut line)?;
    let handover: Handover = serde_json::from_slice(&line)?;
    let mut records = BTreeMap::new();
    for HandedRecord { key, length, fds } in handover.records {
        let mut bytes = vec![0; length];
        file.read_exact(&mut bytes)?;
        records.insert(
            key,
            Record { bytes, fds: fds.into_iter().filter_map(fd::inherited).collect() },
        );
    }
    let socket = fd::inherited(handover.link).ok_or(io::ErrorKind::NotConnected)?;
    let programs = Programs::take_over(handover.runs);
    let holdings = Holdings {
        programs,
        records,
        untold: handover.signals.into(),
        must_stop: handover.must_stop,
    };
    Ok((holdings, handover.loop_pid, Link::new(socket, Vec::new(), handover.unsent.0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Only its version is checked before the keeper's `exec`, so each must go on loading whole.
    #[test]
    fn the_sample_of_version_1_loads_whole() {
        let sample = include_str!("../../tests/samples/keeper-1").lines().next().unwrap();
        let handover: Handover = serde_json::from_str(sample).unwrap();
        let sample: serde_json::Value = serde_json::from_str(sample).unwrap();
        assert_eq!(serde_json::to_value(handover).unwrap(), sample);
    }
}
