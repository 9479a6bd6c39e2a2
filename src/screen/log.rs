//! A window's log: its name, and `log on` and `log off`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::client::Client;
use crate::config::{log_file, paths};
use crate::error::{Code, Error, Result};
use crate::protocol::Profile;
use crate::protocol::request::SetLog;
use crate::screenrc::{self, Facts, Listed, Time};
use crate::sys::{account, clock};

/// How long a log that is turned off has to take what is queued for it.
const PATIENCE: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(5);

pub fn path(profile: &Profile, session: &str, number: u32, title: String) -> Result<PathBuf> {
    let facts = Facts {
        windows: &[Listed { number, title, ..Listed::default() }],
        number,
        session,
        host: &account::host_name(),
        time: Time::of(clock::local()),
        ..Facts::default()
    };
    paths::absolute(&screenrc::log_file(
        profile,
        profile.folder.clone().unwrap_or_default().path(),
        &facts,
    ))
}

/// With no wish, it is turned the other way. One that is turned off is complete on return.
pub fn turn(client: &mut Client, name: &str, wish: Option<bool>, path: PathBuf) -> Result<()> {
    let request = |on| SetLog { name: name.into(), on };
    let is_logged = client.call(&request(None))?.is_logged;
    if wish == Some(is_logged) {
        return Ok(());
    }
    if !is_logged {
        let (file, _) = log_file::open_as_caller(&path)?;
        return client.call_passing(&request(Some(true)), &file).map(drop);
    }
    let deadline = Instant::now() + PATIENCE;
    while client.call(&request(Some(false)))?.is_logged {
        if Instant::now() > deadline {
            return Err(Error::new(Code::Timeout, "the log has not taken the last output")
                .next("it is closed when it has; check its file system or its reader"));
        }
        std::thread::sleep(PAUSE);
    }
    Ok(())
}
