//! The file of one kept session.
//!
//! It is the line `harness kept 1`, and then saves. A save is only ever appended, or written to a
//! new file that takes the old one's place, so whatever interrupts it leaves the one before whole.
//! The last whole save counts. It holds just the blocks of rows that no earlier one has, so its cost
//! follows the new output and not the length of history.
//!
//! A save is its body's length, a CRC-32 of that length, the body, and the body's CRC-32. The body is
//! pieces, each a key, a length and bytes. The first is the JSON of a `record::Session`, and the
//! others are blocks. Keys and lengths have 8 bytes; all numbers have the lowest byte first.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

use super::record::{Blocks, Session};
use crate::config::paths;
use crate::config::state::Unusable;
use crate::error::cause;

const HEADING: &str = "harness kept ";
pub(super) const VERSION: u64 = 1;
const PIECE_HEADER: usize = 16;
/// A file is written anew when it is this much longer than twice what still counts in it.
const SLACK_BYTES: u64 = 256 * 1024;

/// What a file holds, for the next save to build on.
#[derive(Clone)]
pub struct Contents {
    inode: u64,
    length: u64,
    /// Where each block of the last save is.
    blocks: HashMap<u64, Range<u64>>,
}

pub struct Save {
    pub session: Session,
    /// Those that the file does not have yet.
    pub blocks: Blocks,
    /// Nothing of earlier saves may stay on the disk.
    pub purges: bool,
}

pub struct Loaded {
    pub session: Session,
    pub blocks: Blocks,
    /// What is wrong with the saves after this one.
    pub damage: Option<String>,
}

impl Contents {
    pub fn has(&self, key: u64) -> bool {
        self.blocks.contains_key(&key)
    }

    /// Fails if someone else has changed the file.
    fn open(&self, path: &Path) -> io::Result<File> {
        let file = File::options().read(true).append(true).custom_flags(OPEN_FLAGS).open(path)?;
        let found = file.metadata()?;
        match (found.ino(), found.len()) == (self.inode, self.length) {
            true => Ok(file),
            false => Err(io::Error::other("it has been changed from outside")),
        }
    }
}

const OPEN_FLAGS: i32 = nix::libc::O_NOFOLLOW | nix::libc::O_NONBLOCK;

/// Returns once the save is on the disk. After a failure, the next must bring all its blocks.
pub fn write(path: &Path, old: Option<Contents>, save: Save) -> io::Result<Contents> {
    let json = serde_json::to_vec(&save.session)?;
    let file = old.as_ref().map(|old| old.open(path)).transpose()?;
    let mut places = old.as_ref().map(|old| old.blocks.clone()).unwrap_or_default();
    let mut pieces = vec![(0, Source::Bytes(&json))];
    let mut known = Vec::new();
    for key in save.session.keys() {
        match (places.remove(&key), &file, save.blocks.get(&key)) {
            (Some(place), Some(file), _) => known.push((key, Source::Earlier(file, place))),
            (.., Some(bytes)) => pieces.push((key, Source::Bytes(bytes))),
            _ => return Err(io::Error::other("some of its rows are missing")),
        }
    }
    let needed = 2 * (length_of(&pieces) + length_of(&known)) + SLACK_BYTES;
    match (old, &file) {
        (Some(mut contents), Some(file)) if !save.purges && contents.length < needed => {
            contents.blocks.retain(|key, _| !places.contains_key(key));
            let end = contents.length;
            // What a full disk has cut short would only take room.
            let written = append(file, &pieces, &mut contents).and_then(|()| file.sync_data());
            written.inspect_err(|_| _ = file.set_len(end))?;
            Ok(contents)
        }
        _ => {
            pieces.append(&mut known);
            replace(path, &pieces)
        }
    }
}

enum Source<'a> {
    Bytes(&'a [u8]),
    Earlier(&'a File, Range<u64>),
}

fn length_of(pieces: &[(u64, Source)]) -> u64 {
    let length = |source: &Source| match source {
        Source::Bytes(bytes) => bytes.len() as u64,
        Source::Earlier(_, place) => place.end - place.start,
    };
    pieces.iter().map(|(_, source)| PIECE_HEADER as u64 + length(source)).sum()
}

fn append(file: &File, pieces: &[(u64, Source)], contents: &mut Contents) -> io::Result<()> {
    let mut out = BufWriter::new(file);
    let length = length_of(pieces).to_le_bytes();
    out.write_all(&length)?;
    out.write_all(&crc32fast::hash(&length).to_le_bytes())?;
    contents.length += 12;
    let (mut sum, mut copy) = (crc32fast::Hasher::new(), Vec::new());
    for (key, source) in pieces {
        let bytes = match source {
            Source::Bytes(bytes) => bytes,
            Source::Earlier(file, place) => {
                copy.resize((place.end - place.start) as usize, 0);
                file.read_exact_at(&mut copy, place.start)?;
                copy.as_slice()
            }
        };
        for part in [&key.to_le_bytes(), &(bytes.len() as u64).to_le_bytes(), bytes] {
            sum.update(part);
            out.write_all(part)?;
            contents.length += part.len() as u64;
        }
        contents.blocks.insert(*key, contents.length - bytes.len() as u64..contents.length);
    }
    out.write_all(&sum.finalize().to_le_bytes())?;
    contents.length += 4;
    out.flush()
}

fn replace(path: &Path, pieces: &[(u64, Source)]) -> io::Result<Contents> {
    paths::replace_private(path, |mut file| {
        let heading = format!("{HEADING}{VERSION}\n");
        file.write_all(heading.as_bytes())?;
        let (inode, length) = (file.metadata()?.ino(), heading.len() as u64);
        let mut contents = Contents { inode, length, blocks: HashMap::new() };
        append(file, pieces, &mut contents)?;
        Ok(contents)
    })
}

/// Returns once the removal is on the disk.
pub fn remove(path: &Path) -> io::Result<()> {
    // One is there only if a server was killed while it wrote.
    _ = fs::remove_file(paths::draft_of(path));
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.and_then(|()| File::open(path.parent().unwrap_or(path))?.sync_all()),
    }
}

pub fn read(path: &Path) -> Result<Loaded, Unusable> {
    let mut bytes = Vec::new();
    let opened = File::options().read(true).custom_flags(OPEN_FLAGS).open(path);
    let read = opened.and_then(|mut file| file.read_to_end(&mut bytes));
    read.map_err(|error| Unusable::Unreadable(cause(&error)))?;
    parse(&bytes)
}

fn parse(bytes: &[u8]) -> Result<Loaded, Unusable> {
    let corrupt = |why: &str| Unusable::Corrupt(why.into());
    let line_end = bytes.iter().position(|&byte| byte == b'\n').unwrap_or_default();
    let heading = String::from_utf8_lossy(&bytes[..line_end]);
    match heading.strip_prefix(HEADING).and_then(|number| number.parse().ok()) {
        Some(VERSION) => {}
        Some(newer @ 1..) => return Err(Unusable::Newer(newer)),
        _ => return Err(corrupt("it has no version")),
    }
    let (mut rest, mut pieces, mut damage) = (&bytes[line_end + 1..], HashMap::new(), None);
    loop {
        match next_save(&mut rest) {
            Ok(Some(save)) => pieces.extend(save),
            Ok(None) => break,
            Err(why) => {
                damage = Some(why);
                break;
            }
        }
    }
    let json = pieces.get(&0).ok_or_else(|| corrupt(damage.unwrap_or("it is cut short")))?;
    let session: Session = serde_json::from_slice(json).map_err(|it| corrupt(&it.to_string()))?;
    let blocks = session.keys().map(|key| Some((key, pieces.remove(&key)?.to_vec())));
    let blocks = blocks.collect::<Option<_>>().ok_or_else(|| corrupt("rows are missing"))?;
    Ok(Loaded { session, blocks, damage: damage.map(String::from) })
}

type Pieces<'a> = Vec<(u64, &'a [u8])>;

/// `None` at the end, and for a save that was interrupted, which is no damage.
fn next_save<'a>(rest: &mut &'a [u8]) -> Result<Option<Pieces<'a>>, &'static str> {
    let mut checked = |length: usize| {
        let (Some(bytes), Some(sum)) = (rest.split_off(..length), rest.split_off(..4)) else {
            return Ok(None);
        };
        let is_right = sum == crc32fast::hash(bytes).to_le_bytes();
        if is_right { Ok(Some(bytes)) } else { Err("a checksum is wrong") }
    };
    let Some(length) = checked(8)?.and_then(|mut bytes| number(&mut bytes)) else {
        return Ok(None);
    };
    let Some(mut body) = checked(length as usize)? else { return Ok(None) };
    let mut pieces = Vec::new();
    while !body.is_empty() {
        let header = number(&mut body).zip(number(&mut body));
        let piece =
            header.and_then(|(key, length)| Some((key, body.split_off(..length as usize)?)));
        pieces.push(piece.ok_or("a length is wrong")?);
    }
    Ok(Some(pieces))
}

fn number(bytes: &mut &[u8]) -> Option<u64> {
    Some(u64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?))
}
