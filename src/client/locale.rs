//! Whether the caller's programs will write UTF-8, which is all that the emulator keeps.

use std::process::Command;

use crate::sys::account;

/// What to tell a user whose locale has another encoding.
pub fn locale_warning() -> Option<String> {
    let set = |name| Some((name, account::variable(name)?.to_string_lossy().into_owned()));
    let (variable, locale) = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(set)?;
    let name = locale.split('@').next()?;
    let encoding = match name.split_once('.') {
        Some((_, encoding)) => encoding.into(),
        // These are ASCII, which is UTF-8 too.
        None if matches!(name, "C" | "POSIX") => return None,
        None if name.contains('_') => system_encoding()?,
        None => name.into(),
    };
    (!encoding.trim().replace('-', "").eq_ignore_ascii_case("utf8")).then(|| {
        format!(
            "{variable}={locale} is not a UTF-8 locale, and only UTF-8 is kept for a return; \
             set {variable} to one such as C.UTF-8"
        )
    })
}

/// Only the system knows what a name such as `de_DE` stands for.
fn system_encoding() -> Option<String> {
    String::from_utf8(Command::new("locale").arg("charmap").output().ok()?.stdout).ok()
}
