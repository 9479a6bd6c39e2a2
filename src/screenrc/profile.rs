//! How settings change a session's profile, and what follows from it.

use super::order::{Place, Setting, Table};
use super::words::Word;
use crate::config::bytes::Bytes;
use crate::error::{Code, Error, Result};
use crate::limits::{BACKTICKS, SCREEN_BINDINGS, SCREEN_PROFILE_BYTES};
use crate::protocol::Profile;
use crate::session::StatusRows;

pub const USUAL_CAPTION: &str = "%4n %t";

fn put<K: PartialEq, V>(entries: &mut Vec<(K, V)>, key: K, value: V) {
    entries.retain(|(other, _)| *other != key);
    entries.push((key, value));
}

pub fn apply(profile: &mut Profile, setting: Setting) {
    match setting {
        Setting::Folder(folder) => {
            let from = profile.folder.take().unwrap_or_default();
            profile.folder = Some(Bytes::of(from.path().join(folder.path())));
        }
        Setting::Shell(shell) => profile.shell = Some(shell),
        Setting::ShellTitle(title) => profile.shell_title = Some(title),
        Setting::Term(term) => profile.term = Some(term),
        Setting::Scrollback(lines) => profile.scrollback = Some(lines),
        Setting::Variable(name, value) => put(&mut profile.variables, name, value),
        Setting::Logs(logs) => profile.logs = logs,
        Setting::LogFile(file) => profile.log_file = Some(file),
        Setting::HardcopyFolder(folder) => profile.hardcopy_folder = Some(folder),
        Setting::Register(name, text) => put(&mut profile.registers, name, text),
        Setting::Escape(prefix, meta) => profile.escape = Some((prefix, meta)),
        Setting::Bind { key, line, table } => match table {
            Table::AfterPrefix => put(&mut profile.bindings, key, line),
            Table::Always => put(&mut profile.direct_bindings, key, line),
            Table::Class(class) => put(&mut profile.class_bindings, (class, key), line),
        },
        Setting::MarkKeys(keys) => {
            for (key, meaning) in keys {
                put(&mut profile.mark_keys, key, meaning);
            }
        }
        Setting::AppendsHardcopies(appends) => profile.appends_hardcopies = appends,
        Setting::BufferFile(file) => profile.buffer_file = file,
        Setting::Monitors(monitors) => profile.monitors = monitors,
        Setting::WatchesSilence(watches) => profile.watches_silence = watches,
        Setting::SilenceWait(seconds) => profile.silence_wait_s = Some(seconds),
        Setting::ActivityMessage(format) => profile.activity_message = Some(format),
        Setting::BellMessage(format) => profile.bell_message = Some(format),
        Setting::MessageWait(seconds) => profile.message_wait_s = Some(seconds),
        Setting::DynamicTitles(are_dynamic) => profile.has_fixed_titles = !are_dynamic,
        Setting::Zombie(zombie) => profile.zombie = zombie,
        Setting::AutoDetach(detaches) => profile.quits_at_hangup = !detaches,
        Setting::Hardstatus(place, format) => {
            if let Some(place) = place {
                profile.has_hardstatus = place != Place::Nowhere;
                profile.is_hardstatus_first = place == Place::First;
            }
            profile.hardstatus = format.or(profile.hardstatus.take());
        }
        Setting::Caption(is_shown, format) => {
            profile.has_caption = is_shown.unwrap_or(profile.has_caption);
            profile.caption = format.or(profile.caption.take());
        }
        Setting::Rendition(rendition) => profile.rendition = Some(rendition),
        Setting::AlertRendition(alert, change) => put(&mut profile.alert_renditions, alert, change),
        Setting::AttributeColour(letter, change) => {
            put(&mut profile.attribute_colours, letter, change);
        }
        Setting::DefaultStatus(status) => profile.default_status = Some(status),
        Setting::Backtick(backtick) => {
            profile.backticks.retain(|other| other.id != backtick.id);
            profile.backticks.extend(Some(backtick).filter(|it| !it.argv.is_empty()));
        }
    }
}

/// How long a window must be quiet to count as silent.
pub fn silence_wait_s(profile: &Profile) -> u32 {
    profile.silence_wait_s.unwrap_or(30)
}

pub fn check_size(profile: &Profile) -> Result<()> {
    let bytes = serde_json::to_vec(profile).map_or(0, |json| json.len());
    let excess = if bytes > SCREEN_PROFILE_BYTES {
        format!("{} KiB of settings and registers", SCREEN_PROFILE_BYTES / 1024)
    } else if profile.backticks.len() > BACKTICKS {
        format!("{BACKTICKS} backticks")
    } else if profile.bindings.len() + profile.direct_bindings.len() + profile.class_bindings.len()
        > SCREEN_BINDINGS
    {
        format!("{SCREEN_BINDINGS} bindings")
    } else {
        return Ok(());
    };
    Err(Error::new(Code::BadRequest, format!("a session holds at most {excess}"))
        .next("leave some out; for a long text, use `readbuf` or `harness send`"))
}

/// The value of a variable in an environment of `NAME=value`, after `setenv` and `unsetenv`.
pub fn variable(profile: &Profile, environment: &[Bytes], name: &[u8]) -> Option<Word> {
    if let Some((_, value)) = profile.variables.iter().find(|(other, _)| other.0 == name) {
        return value.clone().map(|value| value.0);
    }
    environment.iter().find_map(|it| Some(it.0.strip_prefix(name)?.strip_prefix(b"=")?.into()))
}

/// The rows that its lines take. Regions have their captions within their own room.
pub fn status_rows(profile: &Profile, is_split: bool) -> StatusRows {
    StatusRows {
        count: usize::from(profile.has_hardstatus) + usize::from(profile.has_caption && !is_split),
        is_on_top: profile.has_hardstatus && profile.is_hardstatus_first,
    }
}
